"""Brettspielwelt's logs use these German headings and card names."""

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

SEATS = {f"({seat})": seat for seat in range(4)}
CARD = "(?:[RGBS](?:10|[2-9BDKA])|Ma|Hu|Ph|Dr)"  # a pattern
SCORE = re.compile(r"Ergebnis\s*:\s*(-?[0-9]{1,5})\s*-\s*(-?[0-9]{1,5})(?![0-9])")
HEADING = re.compile(r"--\s*(Gr\.\s*Tichukarten|Startkarten|Rundenverlauf)\s*--")
RULES_MARKER = re.compile(
    rf"{RULES}\s*(?P<game>tichu(?:_simple|_match)?)"
    r"(?P<options>(?:\s+(?!round=)\w{1,30}=\w{1,30}){0,10})"
    r"(?:\s+round=(?P<round>[0-9]{1,5}))?\s*$"
)


def is_of_a_log(line: str) -> bool:
    """Return whether the line is one that only a .tch log has."""
    return ("--" in line or RULES in line) and bool(
        HEADING.search(line) or RULES_MARKER.search(line)
    )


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
