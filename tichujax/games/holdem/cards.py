"""This module defines the 52 cards, and ranks hands of up to seven without look-up tables.

A card is 4 * rank + suit, so 2c is 0 and As is 51. A set of ranks is a word of 13 bits.
"""

import re
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import jax_defaults
from tichujax.core.notation import quote
from tichujax.support.errors import TichujaxError

RANKS, SUITS = "23456789TJQKA", "cdhs"
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)
NUM_CARDS = len(NAMES)
NO_CARD = -1

HANDS = np.stack(np.tril_indices(NUM_CARDS, -1), 1)  # int[1326, 2]: the higher card first

STREETS = ("preflop", "flop", "turn", "river")
OPEN_CARDS = np.array([0, 3, 4, 5])  # how many cards of the board are open, by street

_BY_NAME = {name.lower(): card for card, name in enumerate(NAMES)}
_SYMBOLS = str.maketrans("♣♦♥♠", SUITS, ",\ufe0f")


def parse_cards(text: str | Iterable[str]) -> list[int]:
    """Return the cards in a text such as "AsKd" or "as 10d", or in a list such as ["A♠", "K♦"]."""
    words = text if isinstance(text, list | tuple) else [text]
    if not all(isinstance(word, str) for word in words):
        raise TichujaxError(f'cards are written like "AsKd", not {quote(text)}')
    names = re.findall(r"(?:10|\S)\S?", " ".join(map(str, words)).translate(_SYMBOLS))
    cards = [_BY_NAME.get(name.lower().replace("10", "t"), NO_CARD) for name in names]
    if NO_CARD in cards:
        raise TichujaxError(
            f"{quote(names[cards.index(NO_CARD)])} is no card: "
            f"write a rank from {RANKS} and a suit from {SUITS}"
        )
    return cards


def write_cards(cards: Iterable[int], gap: str = "") -> str:
    return gap.join(NAMES[card] for card in cards)


def check_distinct(cards: Iterable[int]) -> None:
    if twice := [card for card, count in Counter(cards).items() if count > 1]:
        raise TichujaxError(f"{NAMES[twice[0]]} is dealt twice")


def hand_index(first: int, second: int) -> int:
    """Return the row of two cards in `HANDS`."""
    high, low = max(first, second), min(first, second)
    return high * (high - 1) // 2 + low


def flags(cards: Array) -> Array:
    """Return a bool[52] of the given cards. `NO_CARD` sets no flag."""
    return (cards[:, None] == np.arange(NUM_CARDS)).any(0)


def draw(key: Array, taken: Array, count: int) -> Array:
    """Draw `count` different cards, none of which is flagged in the bool[52] `taken`."""
    left = NUM_CARDS - taken.sum() - np.arange(count)

    def take(free: Array, place: Array) -> tuple[Array, Array]:
        card = (jnp.cumsum(free) <= place).sum()
        return free & (np.arange(NUM_CARDS) != card), card.astype(jnp.int8)

    return jax.lax.scan(take, ~taken, jax.random.randint(key, (count,), 0, left))[1]


# Ranking hands

RANK_BITS = 13
ALL_RANKS = 2**RANK_BITS - 1


class Category(IntEnum):
    HIGH_CARD = 0
    PAIR = 1
    TWO_PAIR = 2
    THREE_OF_A_KIND = 3
    STRAIGHT = 4
    FLUSH = 5
    FULL_HOUSE = 6
    FOUR_OF_A_KIND = 7
    STRAIGHT_FLUSH = 8


@jax.jit
def hand_strength(cards: ArrayLike) -> Array:
    """Rank hands, from int[..., n] to int32[...]: the better hand has the greater number.

    A hand has up to seven different cards, and -1 stands for none. `strength >> 26` is the
    category, from 0 for a high card to 8 for a straight flush.
    """
    with jax_defaults():
        return _strength(*suits_of(jnp.asarray(cards)))


def category_of(strength: Array) -> Array:
    return strength >> (2 * RANK_BITS)


def main_ranks(strength: Array) -> Array:
    """Return the ranks that name a hand: its pairs, its three or four, or a straight's top."""
    return (strength >> RANK_BITS) & ALL_RANKS


def strengths_on(board: Array) -> Array:
    """Return the strength of each of the 1,326 `HANDS` on a board, or -1 if the board blocks it."""
    blocked = (HANDS[..., None] == board).any((1, 2))
    seven = jnp.concatenate([HANDS, jnp.broadcast_to(board, (len(HANDS), len(board)))], 1)
    return jnp.where(blocked, -1, hand_strength(seven))


def suits_of(cards: Array) -> list[Array]:
    """Return the set of ranks in each of the four suits."""
    columns = [cards[..., n].astype(jnp.int32) for n in range(cards.shape[-1])]
    # Two suits share a word, which halves the work.
    bits = [jnp.where(c == NO_CARD, 0, 1 << ((c >> 2) + 16 * (c & 1))) for c in columns]
    upper = reduce(or_, (jnp.where(c & 2, bit, 0) for c, bit in zip(columns, bits, strict=True)))
    lower = reduce(or_, (jnp.where(c & 2, 0, bit) for c, bit in zip(columns, bits, strict=True)))
    return [lower & ALL_RANKS, lower >> 16, upper & ALL_RANKS, upper >> 16]


def straight_tops(ranks: Array) -> Array:
    """Return the ranks at which a straight ends."""
    wide = (ranks << 1) | (ranks >> (RANK_BITS - 1))  # the ace once more, below the two
    return (wide & (wide << 1) & (wide << 2) & (wide << 3) & (wide << 4)) >> 1


def highest(ranks: Array) -> Array:
    """Keep only the highest rank of a set. That is what a float keeps without its mantissa."""
    exponent = ranks.astype(jnp.float32).view(jnp.int32) & 0x7F800000
    return exponent.view(jnp.float32).astype(jnp.int32)


def _strength(c: Array, d: Array, h: Array, s: Array) -> Array:
    """Pack a hand's category, its main ranks and its kickers into one word, from high to low."""
    ranks = c | d | h | s
    twice = (c & d) | (h & s) | ((c | d) & (h | s))  # at least twice
    thrice = (c & d & (h | s)) | (h & s & (c | d))
    four = c & d & h & s
    flush = reduce(or_, (jnp.where(jax.lax.population_count(x) >= 5, x, 0) for x in (c, d, h, s)))
    straight, straight_flush = straight_tops(ranks), straight_tops(flush)
    pair, three = highest(twice), highest(thrice)
    second_pair = highest(twice ^ pair)

    better: list[Any]
    category, main, rest, kickers = cast(Any, (Category.HIGH_CARD, 0, ranks, 5))
    for holds, *better in (
        (pair, Category.PAIR, pair, ranks, 3),
        (second_pair, Category.TWO_PAIR, pair | second_pair, ranks, 1),
        (three, Category.THREE_OF_A_KIND, three, ranks, 2),
        (straight, Category.STRAIGHT, highest(straight), 0, 0),
        (flush, Category.FLUSH, 0, flush, 5),
        (three * second_pair, Category.FULL_HOUSE, three, twice, 1),
        (four, Category.FOUR_OF_A_KIND, four, ranks, 1),
        (straight_flush, Category.STRAIGHT_FLUSH, highest(straight_flush), 0, 0),
    ):
        pairs = zip(better, (category, main, rest, kickers), strict=True)
        category, main, rest, kickers = (jnp.where(holds > 0, new, old) for new, old in pairs)
    unused = rest = rest & ~main
    for n in range(5):
        unused ^= jnp.where(n < kickers, highest(unused), 0)
    return ((category << (2 * RANK_BITS)) | (main << RANK_BITS) | (rest ^ unused)).astype(np.int32)
