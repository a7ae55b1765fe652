"""People, players and agents at one table, and a second opinion on their play."""

from tichujax.play.coach import Coach, advise
from tichujax.play.remarks import Remark, review
from tichujax.play.table import Table

__all__ = ["Coach", "Remark", "Table", "advise", "review"]
