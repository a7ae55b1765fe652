"""Run OpenSpiel's C++ solvers, to time ours beside them."""

import time
from importlib.util import find_spec

from tichujax.core import Env
from tichujax.games.poker import Kuhn, Leduc
from tichujax.support.errors import TichujaxError

_SOLVERS = {
    "cfr": "CFRSolver",
    "cfr+": "CFRPlusSolver",
    "external": "ExternalSamplingMCCFRSolver",
    "outcome": "OutcomeSamplingMCCFRSolver",
}


def check_peer(env: Env, method: str) -> None:
    """Refuse a game or a method for which OpenSpiel has no C++ solver."""
    if type(env) not in (Kuhn, Leduc) or method not in _SOLVERS:
        raise TichujaxError(f"OpenSpiel's C++ solves kuhn and leduc, by {', '.join(_SOLVERS)}")
    if not find_spec("pyspiel"):
        raise TichujaxError('OpenSpiel is an extra: in a clone, pip install ".[bench]"')


def run_peer(env: Env, method: str, iterations: int, seed: int) -> dict[str, float]:
    """Run OpenSpiel's solver, and return its exploitability and its CPU time."""
    import pyspiel

    game = pyspiel.load_game(env.spec.peer, {"players": env.num_players})
    samples = method in ("external", "outcome")
    options = {"seed": seed % 2**31} if samples else {}
    solver = getattr(pyspiel, _SOLVERS[method])(game, **options)
    iterate = solver.run_iteration if samples else solver.evaluate_and_update_policy
    began = time.process_time()
    for _ in range(iterations):
        iterate()
    seconds = time.process_time() - began
    nash_conv = pyspiel.nash_conv(game, solver.average_policy(), True)
    return {"exploitability": nash_conv / env.num_players, "cpu_seconds": seconds}
