"""Evaluation: matches on duplicate deals, tournaments, the benchmark, outside bots and timing."""

from tichujax.arena.duplicate import breakdown, evaluate
from tichujax.arena.ladder import Scorecard, benchmark
from tichujax.arena.results import Breakdown, Result, Stopped
from tichujax.arena.tournament import Standings, tournament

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
