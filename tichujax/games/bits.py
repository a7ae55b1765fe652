"""This module stores a set of up to 64 cards as bits.

`Cards` is a uint32[2], and a card's *id* is the number of its bit.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

Cards: TypeAlias = Array
Ints: TypeAlias = Array | np.ndarray | np.integer | int  # traced, or known on the host


def pack(ids: Iterable[int]) -> np.ndarray:
    """Return the set of the cards with these ids, as a NumPy array."""
    bits = sum(1 << card for card in ids)
    return np.array([bits & 0xFFFFFFFF, bits >> 32], np.uint32)


def bit(position: ArrayLike) -> Array:
    return jnp.uint32(1) << jnp.asarray(position, jnp.uint32)


def has(bits: ArrayLike, position: ArrayLike) -> Array:
    return (jnp.asarray(bits, jnp.uint32) & bit(position)) != 0


def below(position: ArrayLike) -> Array:
    """Return a word with all the bits below a position."""
    return bit(position) - 1


def low_bits(width: int) -> int:
    """Return a Python int whose lowest `width` bits are set."""
    return (1 << width) - 1


def keep_lowest(bits: Array) -> Array:
    """Clear all bits but the lowest that is set."""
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
    """Return the union of the sets along the first axis."""
    return jax.lax.reduce_or(piles, (0,))


def single(card: Array) -> Cards:
    """Return the set of the card with this id, or the empty set for -1."""
    word, place = card[..., None] >> 5, card & 31
    return jnp.where(word == np.arange(2), bit(place)[..., None], 0)


def id_of(cards: Cards) -> Array:
    """Return the id of the only card in a set."""
    return position_of(cards[..., 0] | cards[..., 1]) + 32 * (cards[..., 0] == 0)


def lowest(words: Array) -> Array:
    """Return the number of the lowest set bit, or 32 * len(words) if none is set."""
    number = jnp.int32(0)
    for i in reversed(range(len(words))):
        trailing_zeros = count(~words[i] & (words[i] - 1))
        number = jnp.where(words[i] == 0, number + 32, trailing_zeros)
    return number


def one_fewer(held: Sequence[Array], ranks: Ints) -> list[Array]:
    """Take one card of each of these ranks from `held`, the sets of ranks held once, twice, ..."""
    higher = [*held[1:], jnp.zeros_like(held[0])]
    return [(own & ~ranks) | (up & ranks) for own, up in zip(held, higher, strict=True)]


def deal(key: Array, deck: ArrayLike, sizes: ArrayLike) -> Cards:
    """Shuffle `deck`, and deal one pile for each of the `sizes`."""
    ids = np.arange(64, dtype=np.uint32)
    bits = np.uint32(1) << ids[:32]
    present = ((jnp.asarray(deck)[:, None] & bits) != 0).ravel()
    # A card's sort key is 25 random bits above its id, which breaks ties. Absent cards come last.
    keys = jnp.where(present, ((jax.random.bits(key, (64,)) >> 7) << 6) | ids, np.uint32(2**31))
    # Counting the lower keys orders the cards far quicker than a sort. It is done in halves,
    # since XLA stores all 64 × 64 comparisons for a sum over more than 32 rows.
    low, high = ((half[:, None] < keys).sum(0) for half in keys.reshape(2, 32))
    place = (low + high).reshape(2, 32)
    ends = jnp.cumsum(jnp.asarray(sizes))[:, None, None]
    dealt = (place < ends) & (place >= ends - jnp.asarray(sizes)[:, None, None])
    return jnp.where(dealt, bits, 0).sum(-1, jnp.uint32) & deck
