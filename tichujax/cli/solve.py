"""`tichujax solve` and `exploitability`: equilibria and exact best responses in small games."""

import importlib
import json
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from typing import Any

from tyro.conf import Positional

from tichujax import Env, available_envs, load_agent, make
from tichujax.agents import save_agent, table
from tichujax.agents.files import destination
from tichujax.cli.terminal import parse, say
from tichujax.games.poker import Kuhn, Leduc
from tichujax.solve import Report, Solver, best_response, exploitability
from tichujax.solve.building import tree_of
from tichujax.solve.cfr import CFR_VARIANTS
from tichujax.solve.response import SAMPLES
from tichujax.solve.solver import MOST_ITERATIONS
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import Settings

_ITERATIONS, _SAMPLED_ITERATIONS = 1000, 1_000_000  # by default
_PEERS = {
    "cfr": "CFRSolver",
    "cfr+": "CFRPlusSolver",
    "external": "ExternalSamplingMCCFRSolver",
    "outcome": "OutcomeSamplingMCCFRSolver",
}


@dataclass(frozen=True)
class SolveFlags(Settings):
    """Find an equilibrium by counterfactual regret minimisation, and print its exploitability.

    Ctrl-C stops early, and still prints and saves the strategy so far.
    """

    game: Positional[str]
    """The game's id and options, such as leduc or kuhn:players=3. You may also name a .json file of
    hold'em spots, which has its own flags: see `tichujax solve spots.json --help`."""
    method: str = "cfr+"
    """The variant of CFR: cfr, cfr+, linear or discounted; or external or outcome, for Monte Carlo
    CFR with that sampling."""
    iterations: int | None = None
    """How many iterations to run. The default is 1000, a million for Monte Carlo CFR, or as many as
    --target needs."""
    target: float | None = None
    """Stop once the exploitability is at most this, in the game's points."""
    seed: int = 0
    """The seed of Monte Carlo CFR."""
    out: str | None = None
    """Save the strategy in this file, which you can then name as an agent."""
    peer: bool = False
    """Also run OpenSpiel's C++ solver for as many iterations, and compare the two."""
    json: bool = False
    """Print one JSON object instead of text."""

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
        _check_peer(env, flags.method)
    solver = Solver(env, flags.method, flags.seed)
    if sys.stderr.isatty():
        say(f"solving {solver.information_sets:,} information sets ...")
    solver.exploitability()  # This compiles before the clock starts.
    began = time.process_time()
    try:
        _run(solver, flags)
    except KeyboardInterrupt:
        _save_and_print(solver, flags, time.process_time() - began, with_peer=False)
        raise
    _save_and_print(solver, flags, time.process_time() - began, flags.peer)


def _names_spots(argv: Sequence[str]) -> bool:
    """Return whether the command line names a file of hold'em spots in place of a game."""
    words = [word for before, word in zip(["", *argv], argv, strict=False) if before != "--out"]
    named = any(word.lower().endswith(".json") and not word.startswith("-") for word in words)
    return named or any(os.path.isfile(word) and word not in available_envs() for word in argv[:1])


def _run(solver: Solver, flags: SolveFlags) -> None:
    if flags.target is not None:
        most = MOST_ITERATIONS if flags.iterations is None else flags.iterations
        solver.run_to(flags.target, most)
    else:
        default = _ITERATIONS if flags.method in CFR_VARIANTS else _SAMPLED_ITERATIONS
        solver.run(default if flags.iterations is None else flags.iterations)


def _save_and_print(solver: Solver, flags: SolveFlags, seconds: float, with_peer: bool) -> None:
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
        _in_words(report),
    ]
    if flags.out is not None:
        save_agent(solver.agent(), flags.out)
        lines.append(f"saved {printable(flags.out)}")
    if with_peer:
        theirs = found["peer"] = _run_peer(solver.env, flags.method, count, flags.seed)
        lines.append(
            f"OpenSpiel: exploitability {theirs['exploitability']:.6g} in "
            f"{theirs['cpu_seconds']:.3g} CPU-seconds, "
            f"{theirs['cpu_seconds'] / max(seconds, 1e-9):.3g} times as long"
        )
    print(json.dumps(found) if flags.json else "\n".join(lines))


def _check_peer(env: Env, method: str) -> None:
    """Refuse a game or a method for which OpenSpiel has no C++ solver."""
    if type(env) not in (Kuhn, Leduc) or method not in _PEERS:
        raise TichujaxError(f"OpenSpiel's C++ solves kuhn and leduc, by {', '.join(_PEERS)}")
    if not find_spec("pyspiel"):
        raise TichujaxError('OpenSpiel is an extra: in a clone, pip install ".[bench]"')


def _run_peer(env: Env, method: str, iterations: int, seed: int) -> dict[str, float]:
    """Run OpenSpiel's solver, and return its exploitability and its CPU time."""
    import pyspiel

    game = pyspiel.load_game(env.spec.peer, {"players": env.num_players})
    samples = method in ("external", "outcome")
    options = {"seed": seed % 2**31} if samples else {}
    solver = getattr(pyspiel, _PEERS[method])(game, **options)
    iterate = solver.run_iteration if samples else solver.evaluate_and_update_policy
    began = time.process_time()
    for _ in range(iterations):
        iterate()
    seconds = time.process_time() - began
    nash_conv = pyspiel.nash_conv(game, solver.average_policy(), True)
    return {"exploitability": nash_conv / env.num_players, "cpu_seconds": seconds}


@dataclass(frozen=True)
class ExploitabilityFlags:
    """Compute exactly how much a best response gains against an agent, in a small game.

    This walks the whole game tree. For a larger game, `tichujax exploit` estimates a lower bound by
    training PPO against the agent.
    """

    agent: Positional[str]
    """The agent to measure: random, rule, a run's folder, a weights or strategy file, or
    module:name."""
    game: str = "leduc"
    """The game's id and options, such as kuhn:players=3."""
    samples: int = SAMPLES
    """How many moves are sampled at each information set, if the agent does not report its
    probabilities."""
    out: str | None = None
    """Save the best response in this file, which you can then name as an agent."""
    json: bool = False
    """Print one JSON object instead of text."""


def run_exploitability(argv: Sequence[str]) -> None:
    flags = parse(ExploitabilityFlags, argv, "exploitability")
    env = make(flags.game)
    if flags.out is not None:
        destination(flags.out, table.FORMAT)
    tree_of(env)  # This refuses a game that is too large before the agent is loaded.
    agent: Any = load_agent(flags.agent, env)
    report = exploitability(agent, env, flags.samples)
    found = asdict(report) | {"agent": flags.agent, "game": env.full_id}
    lines = [f"{printable(flags.agent)} in {env.full_id}: {_in_words(report)}"]
    if not report.exact:
        lines.append(f"an estimate, from {flags.samples:,} of its moves at each information set")
    if getattr(agent, "sample", None) is False:
        found["sampling"] = asdict(sampling := exploitability(replace(agent, sample=True), env))
        lines.append(f"with +sample, in place of its likeliest moves: {_in_words(sampling)}")
    if flags.out is not None:
        save_agent(best_response(agent, env, flags.samples), flags.out)
        lines.append(f"saved the best response as {printable(flags.out)}")
    print(json.dumps(found) if flags.json else "\n".join(lines))


def _in_words(report: Report) -> str:
    return (
        f"exploitability {report.exploitability:.6g}, NashConv {report.nash_conv:.6g}, "
        f"and the first seat's value {report.value:+.6f}"
    )
