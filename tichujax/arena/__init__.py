"""Measuring agents, players and speed."""

from tichujax.arena.details import Breakdown
from tichujax.arena.duplicate import breakdown, evaluate
from tichujax.arena.results import Result, Stopped
from tichujax.arena.tournament import Standings, tournament

__all__ = ["Breakdown", "Result", "Standings", "Stopped", "breakdown", "evaluate", "tournament"]
