"""This module numbers the actions: RLCard's 27,472, and then the three bids.

An action has a *shape*, such as "a plane of three with solos". Its *body* is its main group or
chain, its *rank* is where the body begins, and its *kickers* are any cards that go along with the
body. The tables are made when they are first needed.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import stored
from tichujax.compute.ops import lookup
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.cards import BLACK_JOKER, COPIES, NUM_RANKS, RANKS, TWO, Cards


class Shape(NamedTuple):
    kind: str
    width: int  # cards of each rank of the body
    length: int = 1  # how many ranks the body has
    kickers: int = 0
    kicker_width: int = 1


SHAPES = (
    Shape("solo", 1),
    Shape("pair", 2),
    Shape("trio", 3),
    Shape("trio with a solo", 3, kickers=1),
    Shape("trio with a pair", 3, kickers=1, kicker_width=2),
    *(Shape("chain", 1, length) for length in range(5, 13)),
    *(Shape("chain of pairs", 2, length) for length in range(3, 11)),
    *(Shape("chain of trios", 3, length) for length in range(2, 7)),
    *(Shape("plane with solos", 3, length, length) for length in range(2, 6)),
    *(Shape("plane with pairs", 3, length, length, 2) for length in range(2, 5)),
    Shape("four with two solos", 4, kickers=2),
    Shape("four with two pairs", 4, kickers=2, kicker_width=2),
    Shape("bomb", 4),
    Shape("rocket", 1, 2),
    Shape("pass", 0),
    Shape("bid", 0),  # its rank is the bid less one
)
SOLO, PAIR, TRIO, TRIO_WITH_SOLO, TRIO_WITH_PAIR = range(5)
BOMB, ROCKET, PASSING, BIDDING = range(len(SHAPES) - 4, len(SHAPES))

PASS = 27_471
HIGHEST_BID = 3
NUM_ACTIONS = PASS + 1 + HIGHEST_BID  # a bid of n is PASS + n


class Play(NamedTuple):
    """An action as its cards, shape and rank. The fields may be arrays of many actions."""

    cards: Cards
    shape: Array  # int8: an index into SHAPES
    rank: Array  # int8


def is_bomb(shape: Array | np.ndarray) -> Array | np.ndarray:
    """Tell whether a shape is a bomb. The rocket is one, but four with kickers is not."""
    return (shape == BOMB) | (shape == ROCKET)


def play_of(action: Array) -> Play:
    """Look up the play of an action in range, or of each in an array."""
    return Play(*(stored(lookup(column, action)) for column in plays()))


@cache
def plays() -> Play:
    """Return the table of the plays of all actions, in NumPy's arrays."""
    bodies = [
        (_with_kickers(shape, rank), number, rank)
        for number, shape in enumerate(SHAPES)
        for rank in _ranks_of(number)
    ]
    counts, shapes, ranks = zip(*bodies, strict=True)
    columns = (np.repeat(np.array(x, np.int8), list(map(len, counts))) for x in (shapes, ranks))
    return Play(cards.from_counts(np.concatenate(counts)), *columns)  # type: ignore[arg-type]


@cache
def names() -> tuple[str, ...]:
    """Return all actions' names. A play is named by its ranks in rising order, as in 33344."""
    counts = cards.counts(plays().cards[:PASS])
    letters = np.tile(np.frombuffer(f"{RANKS} ".encode(), np.uint8), PASS)
    text = letters.repeat(np.pad(counts, ((0, 0), (0, 1)), constant_values=1).ravel())
    bids = (f"bid {bid}" for bid in range(1, HIGHEST_BID + 1))
    return (*text.tobytes().decode().split(), "pass", *bids)


@cache
def by_name() -> dict[str, int]:
    return {name: action for action, name in enumerate(names())}


def _ranks_of(number: int) -> range:
    specials = {ROCKET: range(BLACK_JOKER, 14), PASSING: range(1), BIDDING: range(3)}
    if special := specials.get(number):
        return special
    _, width, length, *_ = SHAPES[number]
    return range(TWO - length + 1 if length > 1 else int((width <= COPIES).sum()))


def _with_kickers(shape: Shape, rank: int) -> np.ndarray:
    """Return an int8[n, 15] that counts the cards of this body with each choice of kickers."""
    ranks = np.arange(NUM_RANKS)
    body = (ranks >= rank) & (ranks < rank + shape.length)
    lengthens = ((ranks == rank - 1) | (ranks == rank + shape.length)) & (ranks < TWO)
    most = np.minimum(COPIES, np.where(lengthens | (shape.kicker_width == 2), 2, 3)) * ~body
    kickers = _multisets(shape.kickers) * np.int8(shape.kicker_width)
    allowed = (kickers <= most).all(1) & (kickers[:, BLACK_JOKER:].sum(1) < 2)
    return kickers[allowed] + np.int8(shape.width) * body


@cache
def _multisets(size: int) -> np.ndarray:
    """Return an int8[n, 15] of all choices of `size` ranks with repeats, the lowest first."""
    chosen = np.array(list(combinations_with_replacement(range(NUM_RANKS), size)), np.int8)
    return (chosen[..., None] == np.arange(NUM_RANKS)).sum(1, np.int8)


# A hash table leads from a play back to its action.

_FACTORS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1, 0xD3A2646D], "u4")
_BUCKET_BITS = 15


def hash_of(play: Play) -> Array:
    """Return a uint32 hash of a play, which is different for every action."""
    parts = [*(play.cards[..., i] for i in range(4)), play.shape, play.rank]
    terms = (part.astype(np.uint32) * factor for part, factor in zip(parts, _FACTORS, strict=True))
    return sum(terms)  # type: ignore[return-value]


def action_of_hash(hashed: Array) -> Array:
    """Return the action whose play has this hash."""
    actions, hashes, starts, fullest = _hash_table()
    start = lookup(starts, hashed >> (32 - _BUCKET_BITS)).astype(jnp.int32)
    lower = sum(lookup(hashes, start + step) < hashed for step in range(fullest - 1))
    return lookup(actions, start + lower).astype(jnp.int32)


@cache
def _hash_table() -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return the actions and their hashes sorted by hash, each bucket's start, and the top size."""
    hashes = np.asarray(hash_of(plays()))
    sizes = np.bincount(hashes >> (32 - _BUCKET_BITS), minlength=2**_BUCKET_BITS)
    order, fullest = np.argsort(hashes).astype(np.int16), int(sizes.max())
    padded = np.pad(hashes[order], (0, fullest), constant_values=2**32 - 1)
    return np.pad(order, (0, 1)), padded, (np.cumsum(sizes) - sizes).astype(np.int16), fullest
