"""People, players and agents at one table, and a second opinion on their play."""

from tichujax.play.coach import Coach, advise
from tichujax.play.loading import load_player
from tichujax.play.player import Player, SeatView
from tichujax.play.program import Program
from tichujax.play.remarks import Remark, review
from tichujax.play.table import Table

__all__ = [
    "Coach",
    "Player",
    "Program",
    "Remark",
    "SeatView",
    "Table",
    "advise",
    "load_player",
    "review",
]
