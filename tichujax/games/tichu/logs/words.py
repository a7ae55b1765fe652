"""The words of Brettspielwelt's logs."""

import re
from collections.abc import Sequence

from tichujax.core.notation import quote
from tichujax.games.tichu.cards import NATURAL, SUIT_NAMES, card_id
from tichujax.support.errors import TichujaxError

FIRST_EIGHT = "---------------Gr.Tichukarten------------------"
FOURTEEN = "---------------Startkarten------------------"
EXCHANGE = "Schupfen:"
PLAY = "---------------Rundenverlauf------------------"
RULES = "tichujax:"  # our own marker, before a game that is not one round under the full rules

RANKS = ("Hu", "Ma", *map(str, range(2, 11)), "B", "D", "K", "A", "Ph", "Dr")
CARDS = {RANKS[rank]: 1 << rank for rank in (16, 15)}  # from high to low
CARDS |= {SUIT_NAMES[s] + RANKS[r]: 1 << card_id(s, r) for r in NATURAL[::-1] for s in range(4)}
CARDS |= {RANKS[rank]: 1 << rank for rank in (1, 0)}

_HEADING = re.compile(r"--\s*(Gr\.\s*Tichukarten|Startkarten|Rundenverlauf)\s*--")


def is_heading(line: str) -> bool:
    """Whether the line is one that only a round has."""
    return bool(_HEADING.search(line))


def read_cards(names: Sequence[str]) -> int:
    try:
        cards = sum(map(CARDS.__getitem__, names))
    except KeyError as error:
        raise TichujaxError(f"{quote(error.args[0])} is not a card") from None
    if cards.bit_count() != len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise TichujaxError(f"the card {twice} is there twice")
    return cards


def write_cards(cards: int) -> str:
    return " ".join([name for name, bit in CARDS.items() if cards & bit])
