"""This module counts the legal actions and finds the nth, without building the mask.

It keeps, for each shape, the ranks at which the hand has a legal body. The ways to give a body its
kickers are counted by formula and are never listed.
"""

import math
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute import ragged
from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.kernel import kernel, stored
from tichujax.compute.ops import lookup
from tichujax.core.actions import NO_ACTION, LegalSet
from tichujax.games import bits
from tichujax.games.bits import Ints
from tichujax.games.doudizhu import actions, cards, rules
from tichujax.games.doudizhu.actions import BIDDING, PASSING, ROCKET, SHAPES, Play, Shape
from tichujax.games.doudizhu.cards import BLACK_JOKER, CHAINABLE, NUM_RANKS, RED_JOKER, Cards
from tichujax.games.doudizhu.rules import DouDizhuState
from tichujax.games.seats import pick

# Counting kickers


class KickerWays(NamedTuple):
    """The number of ways to give kickers to any body of one shape that a hand holds.

    Each trio next to the body takes `lost` from `each`, since as kickers it would lengthen the
    chain.
    """

    each: Array | int
    lost: Array | int


def kicker_ways(hand: Cards, shape: Shape) -> KickerWays:
    solos, pairs, trios = (bits.count(hand[level]) - shape.length for level in range(3))
    if shape.kicker_width == 2:
        return KickerWays(_choose(pairs, shape.kickers), 0)

    def with_trios(trios: Array) -> Array:
        with_both_jokers = _multisets(solos - 2, pairs, trios, shape.kickers - 2)
        every = _multisets(solos, pairs, trios, shape.kickers)
        return every - cards.has_rocket(hand[0]) * with_both_jokers

    each = with_trios(trios)
    return KickerWays(each, each - with_trios(trios - 1) if shape.kickers >= 3 else 0)


def _choose(n: Array | int, k: int) -> Array | int:
    return math.prod(n - i for i in range(k)) // math.factorial(k)


def _multisets(solos: Array, pairs: Array, trios: Array, size: int) -> Array | int:
    """Count the ways to take `size` cards, where so many ranks can give one, two and three."""
    return sum(
        _choose(trios, thrice)
        * _choose(pairs - thrice, twice)
        * _choose(solos - thrice - twice, once)
        for thrice, twice in product(range(2), range(3))
        if (once := size - 3 * thrice - 2 * twice) >= 0
    )


def nth_kickers(hand: Cards, body: Array, wanted: Array, in_pairs: Array, index: Array) -> Cards:
    """Return choice number `index` of `wanted` kickers for a body. Lower cards come first."""
    lengthens = ((body << 1) | (body >> 1)) & CHAINABLE
    solos = jnp.stack([hand[0], hand[1], hand[2] & ~lengthens])
    spare = jnp.where(in_pairs, jnp.stack([hand[1], 0 * body, 0 * body]), solos) & ~body
    taken = [0 * body] * 3  # the ranks that give exactly one, two and three kickers
    for rank, higher in enumerate(_ways_above(spare)):
        undecided = jnp.bool_(True)
        for times in (3, 2, 1):
            rest = wanted - times
            possible = undecided & cards.has(spare[times - 1], rank) & (rest >= 0)
            # Four more are wanted only by a plane of five, which takes all of the hand.
            choices = possible * jnp.where(rest == 4, 1, (higher >> (8 * rest)) & 255)
            takes = index < choices
            taken[times - 1] |= takes * (1 << rank)
            wanted, index = wanted - takes * times, index - ~takes * choices
            undecided &= ~takes
    once, twice, thrice = taken
    return jnp.stack([once | twice | thrice, twice | thrice | in_pairs * once, thrice, 0 * body])


def _ways_above(spare: Array) -> list[Array]:
    """Return a word for each rank, whose byte k counts the ways to take k higher kickers.

    The bytes are a polynomial's coefficients, so one more rank is one multiplication.
    """

    def factor(rank: int) -> Array:
        return 1 + sum(cards.has(spare[level], rank) * (256 << 8 * level) for level in range(3))  # type: ignore[return-value]

    either_joker = factor(BLACK_JOKER) + factor(RED_JOKER) - 1
    words = [jnp.int32(1), factor(RED_JOKER), either_joker]
    while len(words) < NUM_RANKS:
        words.append(words[-1] * factor(NUM_RANKS - len(words)))
    return words[::-1]


# The legal set

MOST_LEGAL = 512  # `python -m tests.doudizhu_referees leads` tries every hand: none has more

_SIZES = np.array([shape[1:] for shape in SHAPES], np.int8)
_WITH_KICKERS = [number for number, shape in enumerate(SHAPES) if shape.kickers]


class LegalPlays(LegalSet):
    """The legal actions of a state, in rising order and in a compact form."""

    hand: Cards
    ranks: Array  # int16[shapes]: a bit for each rank at which a legal body begins
    firsts: Array  # int16[shapes]: how many legal actions come before those of the shape

    @jit_of_pytree
    def at(self, index: ArrayLike) -> Array:
        index = jnp.asarray(index, jnp.int32)
        found = jax.vmap(self._at)(jnp.clip(index, 0, self.count - 1).ravel())
        return jnp.where((index >= 0) & (index < self.count), found.reshape(index.shape), NO_ACTION)

    @jit_of_pytree
    def listed(self) -> Array:
        every = jnp.broadcast_to(jnp.arange(MOST_LEGAL), (*self.count.shape, MOST_LEGAL))
        return ragged.map_first(_pages, None, self, every, self.count, np.int32(NO_ACTION))

    def _at(self, index: Array) -> Array:
        shape = (self.firsts <= index).sum(dtype=jnp.int32) - 1
        ranks, first, sizes = (stored(lookup(x, shape)) for x in (self.ranks, self.firsts, _SIZES))
        return actions.action_of_hash(_nth_of_shape(self.hand, shape, sizes, ranks, index - first))


def _pages(_: None, legal: LegalPlays, indices: Array) -> Array:
    return jax.vmap(LegalPlays.at)(legal, indices)


def legal_plays(state: DouDizhuState) -> LegalPlays:
    lowest = rules.lowest_rank(state, np.arange(len(SHAPES), dtype=np.int8))
    hand = pick(state.hands, state.current_player)
    held, ways = _bodies_and_kickers(hand)
    ranks = held & ~cards.below(lowest).astype(jnp.int16)
    counts = _count_actions(hand, ranks, _SIZES[:, 1], ways).astype(jnp.float32)
    before = np.triu(np.ones((len(SHAPES), len(SHAPES) + 1), np.float32), 1)
    firsts = jnp.matmul(counts, before, precision="highest")  # far quicker than a running sum
    return LegalPlays(firsts[-1].astype(jnp.int32), hand, ranks, firsts[:-1].astype(jnp.int16))


def bodies(hand: Cards, shape: int) -> Array:
    """Return the ranks at which the hand has a body of this shape."""
    if shape == ROCKET:
        return cards.has_rocket(hand[0]) * (1 << BLACK_JOKER)
    if shape in (PASSING, BIDDING):
        return jnp.int32(bits.low_bits(1 if shape == PASSING else actions.HIGHEST_BID))
    return cards.runs(hand[SHAPES[shape].width - 1], SHAPES[shape].length)


@kernel
def _bodies_and_kickers(hand: Cards) -> tuple[Array, KickerWays]:
    """Return, for each shape, the hand's `bodies` and the ways to give each its kickers."""
    ways = [kicker_ways(hand, shape) if shape.kickers else (1, 0) for shape in SHAPES]
    held = [bodies(hand, shape) for shape in range(len(SHAPES))]
    each, lost = (jnp.array(column, jnp.uint8) for column in zip(*ways, strict=True))
    return jnp.array(held, jnp.int16), KickerWays(each, lost)


def _count_actions(hand: Cards, ranks: Array, length: Ints, ways: KickerWays) -> Array:
    """Count the actions that the bodies at these ranks make with their kickers."""
    trios = hand[2] & CHAINABLE
    neighbours = bits.count(ranks & (trios << 1)) + bits.count(ranks & (trios >> length))
    return bits.count(ranks) * ways.each - neighbours * ways.lost


@kernel
def _nth_of_shape(hand: Cards, shape: Array, sizes: Array, ranks: Array, index: Array) -> Array:
    """Return the hash of the legal action number `index` of one shape.

    Its rank is the highest with at most `index` actions below it, which a binary search finds.
    """
    width, length, wanted, kicker_width = (sizes[i].astype(jnp.int32) for i in range(4))
    ways = KickerWays(1, 0)
    for number in _WITH_KICKERS:
        own = zip(kicker_ways(hand, SHAPES[number]), ways, strict=True)
        ways = KickerWays(*(jnp.where(shape == number, *pair) for pair in own))

    rank, passed = jnp.int32(0), jnp.int32(0)
    for step in (8, 4, 2, 1):
        lower = _count_actions(hand, ranks & cards.below(rank + step), length, ways)
        rank, passed = rank + step * (lower <= index), jnp.where(lower <= index, lower, passed)
    body = cards.span(rank, length)
    extra = nth_kickers(hand, body, wanted, kicker_width == 2, index - passed)
    return actions.hash_of(Play(body * (np.arange(4) < width) | extra, shape, rank))
