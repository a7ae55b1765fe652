"""Players, which are bots in plain Python or outside programs that speak JSON lines."""

from tichujax.arena.players.loading import load_player
from tichujax.arena.players.player import Player, SeatView
from tichujax.arena.players.program import Program

__all__ = ["Player", "Program", "SeatView", "load_player"]
