"""`tichujax solve` and `exploitability`: equilibria and exact best responses in small games."""

import importlib
import json
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from tyro.conf import Positional

from tichujax import available_envs, load_agent, make
from tichujax.agents import save_agent, table
from tichujax.agents.files import destination
from tichujax.cli.terminal import parse, say
from tichujax.solve import Report, Solver, best_response, exploitability, peer
from tichujax.solve.building import tree_of
from tichujax.solve.cfr import RULES
from tichujax.solve.response import SAMPLES
from tichujax.solve.solver import MOST_ITERATIONS
from tichujax.support.errors import printable
from tichujax.support.settings import Settings

_USUAL_ITERATIONS, _USUAL_SAMPLED = 1000, 1_000_000


@dataclass(frozen=True)
class SolveFlags(Settings):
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


def run_solve(argv: Sequence[str]) -> None:
    if _names_spots(argv):
        return importlib.import_module("tichujax.cli.spots").main(argv)
    flags = parse(SolveFlags, argv, "solve")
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


def _run(solver: Solver, flags: SolveFlags) -> None:
    if flags.target is not None:
        most = MOST_ITERATIONS if flags.iterations is None else flags.iterations
        solver.run_to(flags.target, most)
    else:
        usual = _USUAL_ITERATIONS if flags.method in RULES else _USUAL_SAMPLED
        solver.run(usual if flags.iterations is None else flags.iterations)


def _conclude(solver: Solver, flags: SolveFlags, seconds: float, with_peer: bool) -> None:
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


@dataclass(frozen=True)
class ExploitabilityFlags:
    """Compute exactly how much a best response gains against an agent, in a small game."""

    agent: Positional[str]
    """One of random, rule, a run's folder, a weights or strategy file, and module:name."""
    game: str = "leduc"
    """The game's id and options, such as kuhn:players=3."""
    samples: int = SAMPLES
    """How often to ask an agent without `probabilities` at each information set."""
    out: str | None = None
    """Save the best response in this file, which then names an agent."""
    json: bool = False
    """Print one JSON object."""


def run_exploitability(argv: Sequence[str]) -> None:
    flags = parse(ExploitabilityFlags, argv, "exploitability")
    env = make(flags.game)
    if flags.out is not None:
        destination(flags.out, table.FORMAT)
    tree_of(env)  # a game that is too large is refused before an agent is loaded
    agent: Any = load_agent(flags.agent, env)
    report = exploitability(agent, env, flags.samples)
    found = asdict(report) | {"agent": flags.agent, "game": env.full_id}
    lines = [f"{printable(flags.agent)} in {env.full_id}: {in_words(report)}"]
    if not report.exact:
        lines.append(f"an estimate, from {flags.samples:,} of its moves at each information set")
    if getattr(agent, "sample", None) is False:
        found["sampling"] = asdict(sampling := exploitability(replace(agent, sample=True), env))
        lines.append(f"with +sample, in place of its likeliest moves: {in_words(sampling)}")
    if flags.out is not None:
        save_agent(best_response(agent, env, flags.samples), flags.out)
        lines.append(f"saved the best response as {printable(flags.out)}")
    print(json.dumps(found) if flags.json else "\n".join(lines))


def in_words(report: Report) -> str:
    return (
        f"exploitability {report.exploitability:.6g}, NashConv {report.nash_conv:.6g}, "
        f"and the first seat's value {report.value:+.6f}"
    )
