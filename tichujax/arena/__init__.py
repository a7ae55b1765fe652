"""Measuring agents, players and speed."""

from tichujax.arena.details import Breakdown
from tichujax.arena.duplicate import breakdown, evaluate
from tichujax.arena.ladder.run import benchmark
from tichujax.arena.ladder.scores import Scorecard
from tichujax.arena.results import Result, Stopped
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
