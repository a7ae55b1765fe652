"""Measuring agents, players and speed."""

from tichujax.arena.duplicate import evaluate
from tichujax.arena.results import Result, Stopped
from tichujax.arena.tournament import Standings, tournament

__all__ = ["Result", "Standings", "Stopped", "evaluate", "tournament"]
