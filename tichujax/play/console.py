"""The exchange of lines with a person, in a terminal or under a notebook's cell."""

import os
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tichujax.core.dialogue import Dialogue
from tichujax.pictures import text
from tichujax.pictures.scene import Scene
from tichujax.support.errors import TichujaxError, printable

if TYPE_CHECKING:
    from tichujax.play.table import Table

_COMMANDS = """\
#3                the third move of the list
list              all your legal moves
hint              what the adviser would do
table             show the table again
quit              stop here"""
_SHORT_LIST = 16  # moves; a longer list is shown on request
_WIDTH = 78


class View(NamedTuple):
    """All that the person is shown before a move."""

    news: Sequence[str]
    scene: Scene
    moves: Sequence[str]

    def menu(self, whole: bool = False) -> str:
        if len(self.moves) > _SHORT_LIST and not whole:
            return f"  {len(self.moves)} legal moves; list shows them"
        entries = [f"#{n} {printable(move)}" for n, move in enumerate(self.moves, 1)]
        column = max(map(len, entries), default=0) + 3
        across = max(_WIDTH // column, 1)
        rows = (entries[first : first + across] for first in range(0, len(entries), across))
        return "\n".join("  " + "".join(e.ljust(column) for e in row).rstrip() for row in rows)

    def text(self, colour: bool = False) -> str:
        news = textwrap.indent("\n".join(map(printable, self.news)), "| ")
        return "\n\n".join(filter(None, [news, text.table(self.scene, colour), self.menu()]))


def converse(table: "Table", dialogue: Dialogue) -> None:
    _show(table)
    while not table.state.terminated:
        try:
            line = input(f"{dialogue.ask(table.state)} > ")
        except EOFError:
            print()
            return
        except UnicodeDecodeError:
            print("That line is not text in this terminal's encoding.")
            continue
        try:
            match line.strip().lower():
                case "quit" | "exit":
                    return
                case "help" | "?":
                    print(f"{dialogue.guide}\n{_COMMANDS}")
                case "list" | "moves":
                    print(table._view().menu(whole=True))
                case "hint":
                    print(f"Hint: {printable(table.hint())}")
                case "table":
                    _show(table)
                case _:
                    _show(table.play(line))
        except TichujaxError as refusal:
            if table.state.current_player != table.seat:  # an agent is at fault
                raise
            reason = printable(refusal)
            print(f"{reason[:1].upper()}{reason[1:]}.")


def _show(table: "Table") -> None:
    if _in_notebook():
        from IPython.display import clear_output, display

        clear_output(wait=True)
        display(table)
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(f"\n{table._view().text(colour and os.environ.get('TERM') != 'dumb')}\n")


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
