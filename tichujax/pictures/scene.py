"""The table as one viewer sees it, in plain data. A game describes it, and `pictures` draws it."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from tichujax.support.errors import TichujaxError, printable

_LONGEST_NAME = 20  # columns, of which a wide character takes two


class Card(NamedTuple):
    """A card as pictures show it."""

    name: str  # in text, as a person would type it
    rank: str  # in the corner; a word runs down the edge
    emblem: str  # a key of `pictures.cards.EMBLEMS`; any other gives a plain card


FACE_DOWN = Card("", "", "")
LAST_TRICK = "Last trick"  # the badge for cards in the middle that have been taken


class Seat(NamedTuple):
    """One seat at the table, with the cards and labels that the viewer sees."""

    name: str
    cards: tuple[Card, ...] = ()  # from left to right
    labels: tuple[str, ...] = ()  # small print, such as points
    badges: tuple[str, ...] = ()  # what must catch the eye, such as a call
    side: int | None = None  # seats of one side share a colour; None if the viewer cannot tell
    to_act: bool = False


class Pile(NamedTuple):
    """A group of cards in the middle of the table."""

    cards: tuple[Card, ...]
    label: str = ""


class Scene(NamedTuple):
    """A table that holds only what the viewer knows, so that no picture of it can leak."""

    seats: tuple[Seat, ...]  # by seat number, clockwise
    viewer: int | None = None  # None if all hands are open
    middle: tuple[Pile, ...] = ()
    badges: tuple[str, ...] = ()  # in the middle, such as a wish
    status: str = ""  # who is to do what, or how it ended
    notes: tuple[str, ...] = ()
    plays_for: int | None = None  # another seat whose cards the viewer plays now, such as a dummy


def seat_names(players: Sequence[str], count: int) -> tuple[str, ...]:
    """Return a short, printable name for each seat, with its number added if names repeat."""
    if isinstance(players, str) or len(players) not in (0, count):
        raise TichujaxError(f"players must name {count} seats, not {players!r}")
    names = [_shortened(printable(name).strip()) or "Seat" for name in players] or ["Seat"] * count
    return tuple(
        f"{name} {seat}" if name == "Seat" or names.count(name) > 1 else name
        for seat, name in enumerate(names)
    )


def _shortened(name: str) -> str:
    name = name[: 4 * _LONGEST_NAME]  # marks and joiners take no column
    if cell_len(name) <= _LONGEST_NAME:
        return name
    return set_cell_size(name, _LONGEST_NAME - 3).rstrip() + "..."


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 card" or "3 cards"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
