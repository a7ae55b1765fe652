"""Show a person the table and read their lines, in a terminal or under a notebook's cell."""

import os
import sys
import textwrap
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

import jax
import numpy as np
from rich.cells import cell_len, set_cell_size

from tichujax.core import Env, State
from tichujax.pictures import svg, text
from tichujax.pictures.scene import Scene
from tichujax.support.errors import printable

_SHORT_LIST = 16  # moves; a longer list is shown on request
_WIDTH = 78
COMMANDS = """\
#3                the third move of the list
list              all your legal moves
hint              what the adviser would do
weigh             a hint from search, with each move's worth in points
undo              take your last move back
tricks            this round so far, trick by trick
score             the score sheet
table             show the table again
quit              stop here"""


class Screen(NamedTuple):
    """All that a person is shown before a move, which renders as text or as HTML."""

    news: Sequence[str]
    scene: Scene
    moves: Sequence[str]
    knowledge: Sequence[str] = ()  # lines that stand in for a picture

    def menu(self, whole: bool = False) -> str:
        """Return the numbered legal moves, or only their count if the list is long."""
        if len(self.moves) > _SHORT_LIST and not whole:
            return f"  {len(self.moves)} legal moves; list shows them"
        entries = [f"#{n} {printable(move)}" for n, move in enumerate(self.moves, 1)]
        column = max(map(len, entries), default=0) + 3
        across = max(_WIDTH // column, 1)
        rows = (entries[first : first + across] for first in range(0, len(entries), across))
        return "\n".join("  " + "".join(e.ljust(column) for e in row).rstrip() for row in rows)

    def text(self, colour: bool = False) -> str:
        news = textwrap.indent(_joined(self.news), "| ")
        if self.knowledge:
            table = _joined([*self.knowledge, f"  {self.scene.status}"])
        else:
            table = text.table(self.scene, colour)
        return "\n\n".join(filter(None, [news, table, self.menu()]))

    def html(self) -> str:
        words = "\n\n".join(
            filter(None, [_joined(self.news), _joined(self.knowledge), self.menu()])
        )
        return (
            '<div style="display:flex;flex-wrap:wrap;gap:0 16px;align-items:flex-start">'
            f'{svg.single(self.scene)}<pre style="white-space:pre-wrap;margin:8px 0">'
            f"{escape(words)}</pre></div>"
        )


def observed(env: Env, state: State, seat: int) -> list[str]:
    """Return a seat's observation as lines of text, for a game without a picture."""
    observation = env.observe(jax.device_put(state), None if state.current_player == seat else seat)
    fields = env.split_observation(np.asarray(observation))  # type: ignore[arg-type]
    width, lines = max(map(len, fields)), []
    for name, field in fields.items():
        rows = np.atleast_2d(field)
        for n, row in enumerate(rows.reshape(-1, rows.shape[-1]).tolist() if rows.size else ()):
            title = f"  {'' if n else name:{width}}  "
            numbers = " ".join(f"{number:g}" for number in row)
            lines += textwrap.wrap(
                numbers, _WIDTH, initial_indent=title, subsequent_indent=" " * len(title)
            )
    return lines


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a table's lines, with its first column flush left and the others flush right."""
    first, *widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    lines = []
    for title, *cells in rows:
        padded = (" " * (3 + n - cell_len(x)) + x for x, n in zip(cells, widths, strict=True))
        lines.append((set_cell_size(title, first) + "".join(padded)).rstrip())
    return lines


def display() -> Callable[[Screen], None]:
    """Return the function that shows a screen: under a notebook's cell, or in the terminal."""
    ipython, shown = sys.modules.get("IPython"), None
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        return _print
    from IPython.display import display

    def show(screen: Screen) -> None:
        nonlocal shown
        if shown:  # It is blanked, since `clear_output` would lose the input box in Colab.
            shown.update({"text/plain": "", "text/html": ""}, raw=True)
        forms = {"text/plain": screen.text(), "text/html": screen.html()}
        shown = display(forms, raw=True, display_id=True)

    return show


def prompt(question: str) -> str:
    """Return the person's answer. The end of the input counts as "quit"."""
    while True:
        try:
            return input(f"{question} > ")
        except EOFError:
            print()
            return "quit"
        except UnicodeDecodeError:
            print("That line is not text in this terminal's encoding.")


def announce(work: str) -> None:
    print(f"{printable(work)} ...", flush=True)


def _print(screen: Screen) -> None:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\n{screen.text(colour and os.environ.get('TERM') != 'dumb')}\n")
