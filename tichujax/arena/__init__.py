"""Evaluation: matches on duplicate deals, tournaments, the benchmark, outside bots and timing."""

from tichujax.arena.duplicate import Standings, breakdown, evaluate, tournament
from tichujax.arena.ladder import Scorecard, benchmark
from tichujax.arena.results import Breakdown, Result, Stopped

__all__ = [
    "Breakdown",
    "Result",
    "Scorecard",
    "Standings",
    "Stopped",
    "benchmark",
    "breakdown",
    "evaluate",
    "tournament",
]
