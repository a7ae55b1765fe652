"""`tichujax solve GAME`: an equilibrium of a small game."""

import importlib
import json
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tyro.conf import Positional

from tichujax import available_envs, make
from tichujax.agents import save_agent, table
from tichujax.agents.files import destination
from tichujax.cli.exploitability import in_words
from tichujax.cli.terminal import parse, say
from tichujax.solve import Solver, peer
from tichujax.solve.cfr import RULES
from tichujax.solve.solver import MOST_ITERATIONS
from tichujax.support.errors import printable
from tichujax.support.settings import Settings

_USUAL_ITERATIONS, _USUAL_SAMPLED = 1000, 1_000_000


@dataclass(frozen=True)
class Flags(Settings):
    """Find an equilibrium, and give its exact exploitability. Ctrl-C keeps the answer so far."""

    game: Positional[str]
    """The game's id and options, such as leduc or kuhn:players=3. Or a .json file of hold'em
    spots, which has its own flags: see `tichujax solve spots.json --help`."""
    method: str = "cfr+"
    """One of cfr, cfr+, linear and discounted; or external or outcome, which sample."""
    iterations: int | None = None
    """By default 1000, or a million if they sample, or as many as --target takes."""
    target: float | None = None
    """Stop once the exploitability is this low, in the game's points."""
    seed: int = 0
    """For the methods that sample."""
    out: str | None = None
    """Save the answer in this file, which then names an agent."""
    peer: bool = False
    """Also run OpenSpiel's C++ solver for as many iterations."""
    json: bool = False
    """Print one JSON object."""

    def __post_init__(self) -> None:
        if self.iterations is not None:
            self.require("iterations", at_least=0, at_most=MOST_ITERATIONS)


def main(argv: Sequence[str]) -> None:
    if _names_spots(argv):
        return importlib.import_module("tichujax.cli.spots").main(argv)
    flags = parse(Flags, argv, "solve")
    env = make(flags.game)
    if flags.out is not None:
        destination(flags.out, table.FORMAT)
    if flags.peer:
        peer.check_peer(env, flags.method)
    solver = Solver(env, flags.method, flags.seed)
    if sys.stderr.isatty():
        say(f"solving {solver.information_sets:,} information sets ...")
    solver.exploitability()  # compiles, before the clock starts
    began = time.process_time()
    try:
        _run(solver, flags)
    except KeyboardInterrupt:
        _conclude(solver, flags, time.process_time() - began, with_peer=False)
        raise
    _conclude(solver, flags, time.process_time() - began, flags.peer)


def _names_spots(argv: Sequence[str]) -> bool:
    """Whether a file of hold'em spots stands in place of a game."""
    words = [word for before, word in zip(["", *argv], argv, strict=False) if before != "--out"]
    named = any(word.lower().endswith(".json") and not word.startswith("-") for word in words)
    return named or any(os.path.isfile(word) and word not in available_envs() for word in argv[:1])


def _run(solver: Solver, flags: Flags) -> None:
    if flags.target is not None:
        most = MOST_ITERATIONS if flags.iterations is None else flags.iterations
        solver.run_to(flags.target, most)
    else:
        usual = _USUAL_ITERATIONS if flags.method in RULES else _USUAL_SAMPLED
        solver.run(usual if flags.iterations is None else flags.iterations)


def _conclude(solver: Solver, flags: Flags, seconds: float, with_peer: bool) -> None:
    report, count = solver.exploitability(), solver.iterations
    found: dict[str, Any] = asdict(report) | {
        "game": solver.env.full_id,
        "method": flags.method,
        "iterations": count,
        "information_sets": solver.information_sets,
        "cpu_seconds": seconds,
    }
    lines = [
        f"{found['game']} by {flags.method}: {count:,} iterations in {seconds:.3g} CPU-seconds",
        in_words(report),
    ]
    if flags.out is not None:
        save_agent(solver.agent(), flags.out)
        lines.append(f"saved {printable(flags.out)}")
    if with_peer:
        theirs = found["peer"] = peer.run_peer(solver.env, flags.method, count, flags.seed)
        lines.append(
            f"OpenSpiel: exploitability {theirs['exploitability']:.6g} in "
            f"{theirs['cpu_seconds']:.3g} CPU-seconds, "
            f"{theirs['cpu_seconds'] / max(seconds, 1e-9):.3g} times as long"
        )
    print(json.dumps(found) if flags.json else "\n".join(lines))
