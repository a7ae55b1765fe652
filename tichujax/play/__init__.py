"""People and agents: play a game with them, and see where an agent would have played otherwise."""

from tichujax.play.remarks import Remark, review
from tichujax.play.table import Table

__all__ = ["Remark", "Table", "review"]
