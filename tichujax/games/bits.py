"""Sets of cards as bits, for any deck of up to 64.

`Cards` is uint32[2]. A card's *id* is the number of its bit.
"""

from collections.abc import Iterable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

Cards: TypeAlias = Array
Ints: TypeAlias = Array | np.ndarray | np.integer | int  # traced, or known on the host


def pack(ids: Iterable[int]) -> np.ndarray:
    """The cards with these ids, made on the host."""
    bits = sum(1 << card for card in ids)
    return np.array([bits & 0xFFFFFFFF, bits >> 32], np.uint32)


def bit(position: ArrayLike) -> Array:
    return jnp.uint32(1) << jnp.asarray(position, jnp.uint32)


def has(bits: ArrayLike, position: ArrayLike) -> Array:
    return (jnp.asarray(bits, jnp.uint32) & bit(position)) != 0


def below(position: ArrayLike) -> Array:
    """All the bits below a position."""
    return bit(position) - 1


def low_bits(width: int) -> int:
    """`below`, made on the host."""
    return (1 << width) - 1


def keep_lowest(bits: Array) -> Array:
    """Only the lowest bit that is set."""
    return bits & -bits


def position_of(lone_bit: Array) -> Array:
    return count(lone_bit - 1)


def count(bits: Array) -> Array:
    return jax.lax.population_count(bits).astype(jnp.int32)


def size(cards: Cards) -> Array:
    return count(cards[..., 0]) + count(cards[..., 1])


def is_empty(cards: Cards) -> Array:
    return (cards[..., 0] | cards[..., 1]) == 0


def union(piles: Cards) -> Cards:
    """All the cards of the piles along the first axis."""
    return jax.lax.reduce_or(piles, (0,))


def single(card: Array) -> Cards:
    """The card with this id; no card for -1."""
    word, place = card[..., None] >> 5, card & 31
    return jnp.where(word == np.arange(2), bit(place)[..., None], 0)


def id_of(cards: Cards) -> Array:
    """The id of a lone card."""
    return position_of(cards[..., 0] | cards[..., 1]) + 32 * (cards[..., 0] == 0)


def lowest(words: Array) -> Array:
    """The number of the lowest set bit in some words; one past them all if there is none."""
    number = jnp.int32(0)
    for i in reversed(range(len(words))):
        trailing_zeros = count(~words[i] & (words[i] - 1))
        number = jnp.where(words[i] == 0, number + 32, trailing_zeros)
    return number


def deal(key: Array, deck: ArrayLike, sizes: ArrayLike) -> Cards:
    """Shuffle `deck` and deal one pile for each of the `sizes`."""
    ids = np.arange(64, dtype=np.uint32)
    bits = np.uint32(1) << ids[:32]
    present = ((jnp.asarray(deck)[:, None] & bits) != 0).ravel()
    # A lot is 25 random bits above the id, which breaks ties. Absent cards come after all of them.
    lots = jnp.where(present, ((jax.random.bits(key, (64,)) >> 7) << 6) | ids, np.uint32(2**31))
    # Counting the lower lots orders the cards far quicker than a sort.
    # By halves, since XLA stores all 64 × 64 comparisons for a sum over more than 32 rows.
    low, high = ((half[:, None] < lots).sum(0) for half in lots.reshape(2, 32))
    place = (low + high).reshape(2, 32)
    ends = jnp.cumsum(jnp.asarray(sizes))[:, None, None]
    dealt = (place < ends) & (place >= ends - jnp.asarray(sizes)[:, None, None])
    return jnp.where(dealt, bits, 0).sum(-1, jnp.uint32) & deck
