"""`tichujax solve SPOTS.json`: equilibria of hold'em on the turn and the river."""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from tyro.conf import Positional

from tichujax.cli.terminal import parse, say
from tichujax.core.notation import quote
from tichujax.records.writing import check_free, write_texts
from tichujax.solve.spots import Spot, SpotSolver, read_spots
from tichujax.solve.spots.solver import (
    DEFAULT_ITERATIONS,
    MOST_ITERATIONS,
    check_target,
    checked_size,
)
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import Settings
from tichujax.support.storage import expanded

_DEFAULT_TARGET = 0.001


@dataclass(frozen=True)
class Flags(Settings):
    """Solve heads-up hold'em from the turn or the river. Ctrl-C prints the strategy so far."""

    spots: Positional[str]
    """A JSON file that holds one spot or a list of them. A spot is written as {"board": "Kd Ts 7s
    4h 2s", "pot": 1000, "stack": 9500, "ranges": ["22+,ATs+", "TT+,KQo:0.5"], "bets": [0.5, 1],
    "raises": [1]}."""
    target: float | None = None
    """Stop once the exploitability is at most this share of the pot. The default is 0.001, unless
    --iterations is given."""
    iterations: int | None = None
    """How many iterations to run. With --target this is the limit, which is otherwise 20,000."""
    spot: str | None = None
    """Solve only the spot of this name. A spot without a name goes by its number, counted from
    1."""
    grid: bool = False
    """Show the strategy at the first decision, as a 13 x 13 grid of starting hands."""
    line: str | None = None
    """Show the grid after these moves instead, such as "check, bet 500, call, 7h"."""
    svg: str | None = None
    """Draw the grid of one spot into this new .svg file."""
    json: bool = False
    """Print a line of JSON for each spot instead of text."""

    def __post_init__(self) -> None:
        if self.iterations is not None:
            self.require("iterations", at_least=0, at_most=MOST_ITERATIONS)
        if self.target is not None:
            check_target(self.target)


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "solve")
    spots = _chosen(read_spots(flags.spots), flags.spot)
    for spot in spots:
        checked_size(spot)
    if flags.svg is not None:
        _check_picture(expanded(flags.svg), len(spots))
    for spot in spots:
        _solve(spot, flags)


def _chosen(spots: list[Spot], name: str | None) -> list[Spot]:
    if not (chosen := [spot for spot in spots if name in (None, spot.name)]):
        names = ", ".join(quote(spot.name) for spot in spots[:20])
        if len(spots) > 20:
            names += ", ..."
        raise TichujaxError(f"there is no spot {quote(name)}, only {names}")
    return chosen


def _check_picture(path: Path, spots: int) -> None:
    if path.suffix.lower() != ".svg":
        raise TichujaxError(f"{path}: the name of the picture must end in .svg")
    if spots > 1:
        raise TichujaxError(f"--svg draws one spot, and there are {spots}: choose with --spot")
    check_free(path)


def _solve(spot: Spot, flags: Flags) -> None:
    if sys.stderr.isatty():
        say(f"solving {spot.name} ...")
    solver = SpotSolver(spot)
    if flags.line is not None:
        solver.strategy(flags.line)  # This refuses an impossible line before solving.
    began = time.process_time()
    try:
        _run(solver, flags)
    except KeyboardInterrupt:
        _print_and_draw(solver, flags, time.process_time() - began)
        raise
    _print_and_draw(solver, flags, time.process_time() - began)


def _run(solver: SpotSolver, flags: Flags) -> None:
    if flags.target is None and flags.iterations is not None:
        solver.run(flags.iterations)
        return
    most = DEFAULT_ITERATIONS if flags.iterations is None else flags.iterations
    target = flags.target or _DEFAULT_TARGET
    solver.run_to(target, most)
    if solver.iterations == most and solver.report().exploitability > target * solver.spot.pot:
        say(f"note: spot {quote(solver.spot.name)} is short of the target: give more --iterations")


def _print_and_draw(solver: SpotSolver, flags: Flags, seconds: float) -> None:
    spot, report = solver.spot, solver.report()
    grid = solver.grid(flags.line or "") if flags.grid or flags.line is not None else None
    if flags.json:
        found: dict[str, Any] = {"name": spot.name, **asdict(report)}
        found |= {"iterations": solver.iterations, "decisions": solver.decisions}
        if grid is not None:
            found |= {"player": grid.player, "overall": grid.overall, "strategy": grid.hands}
        print(json.dumps(found | {"cpu_seconds": seconds}), flush=True)
    else:
        print(
            f"{printable(spot.name)}: value {report.value:+.6g}, exploitability "
            f"{report.exploitability:.4g} chips ({report.exploitability / spot.pot:.3%} of the "
            f"pot); {solver.iterations:,} iterations in {seconds:.3g} CPU-seconds",
            flush=True,
        )
        if grid is not None:
            Console(soft_wrap=True).print(grid)
    if flags.svg is not None:
        write_texts(expanded(flags.svg), [solver.grid(flags.line or "").svg()])
