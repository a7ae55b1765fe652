"""People, players and agents at one table, and where an agent would have played otherwise."""

from tichujax.play.loading import load_player
from tichujax.play.player import Player, SeatView
from tichujax.play.program import Program
from tichujax.play.remarks import Remark, review
from tichujax.play.table import Table

__all__ = ["Player", "Program", "Remark", "SeatView", "Table", "load_player", "review"]
