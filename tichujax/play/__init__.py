"""Play against agents in the terminal or a notebook, and review and coach games."""

from tichujax.play.coach import Coach, advise
from tichujax.play.remarks import Remark, review
from tichujax.play.table import Table

__all__ = ["Coach", "Remark", "Table", "advise", "review"]
