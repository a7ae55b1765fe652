"""Outside JAX, as in logs and typed moves, a set of cards is one integer with a bit for each id."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
from jax.typing import ArrayLike

from tichujax.core.notation import Deal
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import ACTIONS, Action, Kind
from tichujax.support.errors import TichujaxError

BY_MAHJONG = 4  # in a deal, the number of seats stands in place of the seat that leads

_SUIT_SHIFTS = [cards.card_id(suit, 0) for suit in range(4)]
_SUITS = [cards.NATURAL_RANKS << shift for shift in _SUIT_SHIFTS]
_RANK_OF_BIT = {1 << rank: rank for rank in range(cards.NUM_RANKS)}
_RANK_OF_BIT |= {1 << cards.card_id(s, rank): rank for rank in cards.NATURAL for s in range(4)}


def as_int(words: ArrayLike) -> int:
    """Convert a set of cards from its two 32-bit words."""
    low, high = np.asarray(words).tolist()
    return low | high << 32


def as_words(cards: int) -> np.ndarray:
    """Convert a set of cards to its two 32-bit words."""
    return np.array([cards & 0xFFFFFFFF, cards >> 32], np.uint32)


def card_bit(suit: int, rank: int) -> int:
    return 1 << cards.card_id(suit, rank)


def in_suit_runs(pile: int) -> int:
    """Return the cards that are part of five or more in a row in one suit."""
    return sum(cards.in_runs(pile >> shift) << shift for shift in _SUIT_SHIFTS)


def check_dealt_once(piles: Sequence[int], write_cards: Callable[[int], str]) -> None:
    """Refuse a card that is in more than one pile."""
    seen = 0
    for pile in piles:
        if twice := seen & pile:
            raise TichujaxError(f"{write_cards(twice & -twice)} is dealt twice")
        seen |= pile


def pack_deal(piles: Sequence[int], rest: Deal = (0, 0, 0, 0, 0, 0, BY_MAHJONG)) -> Deal:
    """Return a record's deal from the hands and the piles that lie face down."""
    return (*np.array(piles, "<u8").view("<u4").tolist(), *rest)


@cache
def plays_by_ranks() -> dict[tuple[int, ...], list[int]]:
    """Map the sorted ranks of some cards to the ids of the plays that take them."""
    plays: dict[tuple[int, ...], list[int]] = {}
    for number, action in enumerate(ACTIONS):
        if action.is_play:
            plays.setdefault(tuple(sorted(action.held)), []).append(number)
    return plays


def ranks_of(cards: int) -> tuple[int, ...]:
    ranks = []
    while cards:
        ranks.append(_RANK_OF_BIT[cards & -cards])
        cards &= cards - 1
    return tuple(sorted(ranks))


@lru_cache(maxsize=2**14)
def readings(cards: int, suit_bombs: bool) -> tuple[int, ...]:
    """Return the plays that these cards make, lowest first. With the Phoenix there can be two."""
    bomb = suit_bombs and cards.bit_count() >= 5 and any(cards & suit == cards for suit in _SUITS)
    plays = plays_by_ranks().get(ranks_of(cards), [])
    return tuple(play for play in plays if (ACTIONS[play].kind == Kind.SUIT_BOMB) == bomb)


def beats(play: Action, table: Action, table_rank: int) -> bool:
    if (play.kind, len(play.ranks)) == (table.kind, len(table.ranks)):
        return play.rank > table_rank
    return play.is_bomb and (not table.is_bomb or len(play.ranks) > len(table.ranks))
