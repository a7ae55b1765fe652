"""What each hand wins from a range at a showdown and at a fold, without pairing hands up.

A hand cannot meet one with which it shares a card. So each sum is taken over the whole range,
less the hands that hold its first card, less those that hold its second. After one sort, those
of a showdown are differences of one running sum.
"""

import math
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.games.holdem.cards import NUM_CARDS

_COLUMNS = 64  # for the 53 lists: a product is quicker with a round number


class Members(NamedTuple):
    """Of 53 lists: the hands that hold each card, and then all hands. A hand is in three."""

    of_lists: np.ndarray  # float32[hands, lists]: 1 or 0
    signed: np.ndarray  # float32[lists, hands]: likewise, but -1 in a card's list


class Ranking(NamedTuple):
    """Those lists end to end, each from weak to strong.

    They are cut into blocks, and a place is step * blocks + block.
    """

    order: np.ndarray  # int32[steps, blocks]: the hand at each place; the last ones are spare
    bounds: np.ndarray  # int32[2, 53]: the places where each list starts and stops
    ties: np.ndarray  # int32[3, 2, hands]: likewise for a hand's equals, in each of its lists
    lists: np.ndarray  # int32[3, hands]


def members_of(hands: np.ndarray) -> Members:
    """For int[hands, 2]."""
    members = np.eye(_COLUMNS, dtype=np.float32)[_lists_of(hands)].sum(0)
    return Members(members, np.where(np.arange(_COLUMNS) < NUM_CARDS, -members, members).T)


def ranking_of(hands: np.ndarray, strengths: np.ndarray) -> Ranking:
    """For int[hands, 2] and their strengths: the one sort that a board needs."""
    lists, every = _lists_of(hands), np.arange(NUM_CARDS + 1, dtype=np.int64)
    keys = lists * 2**32 + (strengths + 1)
    order, steps = keys.argsort(None), math.isqrt(keys.size) // 3 + 1
    blocks = keys.size // steps + 1

    def places(wanted: np.ndarray) -> np.ndarray:
        block, step = np.divmod(keys.ravel()[order].searchsorted(wanted), steps)
        return step * blocks + block

    tables = (
        np.resize(order % len(hands), (blocks, steps)).T,
        places(np.stack([every, every + 1]) * 2**32),
        places(np.stack([keys, keys + 1], 1)),
        lists,
    )
    return Ranking(*(np.ascontiguousarray(table, np.int32) for table in tables))


def met(members: Members, ranges: Array) -> Array:
    """float32[n, hands]: the weight in each of `ranges` that a hand can meet."""
    taken_twice = ranges  # the hand itself holds both of its cards
    return _product(_product(ranges, members.of_lists), members.signed) + taken_twice


def margins(ranking: Ranking, ranges: Array) -> Array:
    """float32[n, hands]: the weight in each of `ranges` that a hand beats, less what beats it."""
    before = _running_sums(_transposed(ranges), ranking.order)  # a look-up moves a whole row
    outer = apart(lambda: lookup(before, ranking.bounds[0]) + lookup(before, ranking.bounds[1]))

    def within(n: int) -> Array:
        first, past = (lookup(before, places) for places in ranking.ties[n])
        return first + past - lookup(outer, ranking.lists[n])

    return _transposed(apart(lambda: within(2) - within(0) - within(1)))


def _lists_of(hands: np.ndarray) -> np.ndarray:
    return np.vstack([hands.T, np.full(len(hands), NUM_CARDS)]).astype(np.int64)


def _product(left: Array | np.ndarray, right: Array | np.ndarray) -> Array:
    """On a CPU, one that is fused with its neighbours takes ten times as long."""
    return apart(lambda: jnp.matmul(left, right, precision="highest"))


def _transposed(x: Array) -> Array:
    """By way of flat arrays, since XLA would rather keep a transposed layout than transpose."""
    flat = apart(lambda flat: flat.reshape(x.shape).T.ravel(), x.ravel())
    return flat.reshape(x.shape[::-1])


def _running_sums(rows: Array, order: np.ndarray) -> Array:
    """For each place, the sum of the rows before it. On a CPU, `cumsum` takes ten times as long."""

    def totals() -> Array:
        return reduce(jnp.add, (lookup(rows, step) for step in order))

    def sums(starts: Array) -> Array:
        steps = (lookup(rows, step) for step in order[:-1])
        return jnp.concatenate(list(accumulate(steps, initial=starts)))

    return apart(sums, _product(np.tri(order.shape[1], k=-1, dtype=np.float32), apart(totals)))
