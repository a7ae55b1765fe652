"""This module stores DouDizhu's cards, whose suits do not count.

A set of *ranks* is a word with a bit for each. `Cards` is an int16[4] of four such sets, called
*levels*: the ranks of which there are at least one, two, three and four cards.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.games import bits
from tichujax.games.bits import Ints, low_bits

Cards: TypeAlias = Array

RANKS = "3456789TJQKA2BR"
NUM_RANKS = len(RANKS)
ACE, TWO, BLACK_JOKER, RED_JOKER = map(RANKS.index, "A2BR")

ALL_RANKS = low_bits(NUM_RANKS)
CHAINABLE = low_bits(TWO)
JOKERS = (1 << BLACK_JOKER) | (1 << RED_JOKER)

COPIES = np.array([4] * 13 + [1, 1], np.int8)

_LEVELS, _BITS = np.arange(4, dtype=np.int16), np.arange(NUM_RANKS, dtype=np.int16)


# Text and NumPy's arrays


def from_counts(counts: ArrayLike) -> np.ndarray:
    """Return the cards from a [..., 15] of how many there are of each rank."""
    held = np.asarray(counts)[..., None, :] > _LEVELS[:, None]
    return held.astype(np.int16) @ (1 << _BITS)


def counts_in(text: str) -> np.ndarray | None:
    """Count the ranks in a text such as "3 3 10 j". Return None if it holds anything else."""
    letters = "".join(text.upper().replace("10", "T").replace(",", " ").split())
    if not set(letters) <= set(RANKS):
        return None
    return np.array([letters.count(rank) for rank in RANKS])


def spelled(cards: ArrayLike) -> str:
    held = flags(np.asarray(cards)).sum(0)
    return "".join(rank * count for rank, count in zip(RANKS, held, strict=True))


def readable(ranks: str) -> str:
    """Write ranks for a person, whose cards show 10 for T. Spaces then keep the numbers apart."""
    return " ".join(ranks).replace("T", "10") if "T" in ranks else ranks


DECK, NONE = from_counts(COPIES), from_counts(0 * COPIES)


# Sets of ranks


def has(ranks: Array, rank: Ints) -> Array:
    return ((ranks >> rank) & 1) != 0


def below(rank: Ints) -> Array:
    return (jnp.int32(1) << rank) - 1


def span(rank: Ints, length: Ints) -> Array:
    """Return the set of `length` ranks in a row, from `rank` up."""
    return below(length) << rank


def lowest(ranks: Array) -> Array:
    """Return the lowest rank of a set, or NUM_RANKS if it is empty."""
    return bits.position_of(bits.keep_lowest(ranks | (1 << NUM_RANKS)))


def runs(ranks: Array, length: int) -> Array:
    """Return the ranks at which `length` ranks in a row begin. A chain stops at the ace."""
    if length == 1:
        return ranks
    return reduce(and_, ((ranks & CHAINABLE) >> step for step in range(length)))


def has_rocket(ranks: Array) -> Array:
    return (ranks & JOKERS) == JOKERS


# Cards


def flags(cards: Any) -> Array:
    """Unpack cards into an int8[..., 4, 15] of zeros and ones."""
    return ((cards[..., None] >> _BITS) & 1).astype(np.int8)


def counts(cards: Cards) -> Array:
    """Return an int8[..., 15] of how many cards there are of each rank."""
    one, two, three, four = (flags(cards[..., level]) for level in range(4))
    return one + two + three + four


def size(cards: Cards) -> Array:
    return bits.count(cards).sum(-1)


def holds(hand: Cards, cards: Sequence[Any] | Array) -> Array:
    """Tell whether a hand holds the cards. Each level of `cards` may be an array of many."""
    return reduce(or_, (cards[level] & ~hand[level] for level in range(4))) == 0


def without(hand: Cards, cards: Cards) -> Cards:
    """Return the hand less the cards.

    More than n of a rank stay if, for some m, at most m go and there were more than n + m.
    """
    levels = (reduce(or_, (hand[n + m] & ~cards[m] for m in range(4 - n))) for n in range(4))
    return jnp.stack(list(levels))


def together(first: Cards, second: Cards) -> Cards:
    def more_than(n: int) -> Array:
        return reduce(or_, (first[m] & second[n - 1 - m] for m in range(n)), first[n] | second[n])

    return jnp.stack([more_than(n) for n in range(4)])


def deal(key: Array, cards: ArrayLike, sizes: ArrayLike) -> Cards:
    """Shuffle `cards`, in which each bit is one card, and deal a pile for each of the `sizes`."""
    levels = jnp.asarray(cards).astype(jnp.uint32)
    piles = bits.deal(key, levels[0::2] | (levels[1::2] << 16), sizes)
    drawn = [(piles[:, level // 2] >> (16 * (level % 2))).astype(jnp.int16) for level in range(4)]
    for low, high in ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2)):  # sorts each rank's four bits
        drawn[low], drawn[high] = drawn[low] | drawn[high], drawn[low] & drawn[high]
    return jnp.stack(drawn, -1)
