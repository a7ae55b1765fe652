"""The legal actions in a compact form: for each shape its ranks, and how many they make."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute import ragged
from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.kernel import kernel, stored
from tichujax.compute.ops import lookup
from tichujax.core.legal import NO_ACTION, LegalSet
from tichujax.games import bits
from tichujax.games.doudizhu import actions, cards, kickers, rules
from tichujax.games.doudizhu.actions import BIDDING, HIGHEST_BID, PASSING, ROCKET, SHAPES, Play
from tichujax.games.doudizhu.cards import BLACK_JOKER, CHAINABLE, Cards
from tichujax.games.doudizhu.state import DouDizhuState
from tichujax.games.tricks.seats import pick

MOST_LEGAL = 512  # `python -m tests.doudizhu_referees leads` tries every hand: none has more

_SIZES = np.array([shape[1:] for shape in SHAPES], np.int8)
_WITH_KICKERS = [number for number, shape in enumerate(SHAPES) if shape.kickers]


class LegalPlays(LegalSet):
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
        return ragged.map_first(_page, None, self, every, self.count, np.int32(NO_ACTION))

    def _at(self, index: Array) -> Array:
        shape = (self.firsts <= index).sum(dtype=jnp.int32) - 1
        ranks, first, sizes = (stored(lookup(x, shape)) for x in (self.ranks, self.firsts, _SIZES))
        return actions.action_with(_nth_of_shape(self.hand, shape, sizes, ranks, index - first))


def _page(_: None, legal: LegalPlays, indices: Array) -> Array:
    return legal.at(indices)


def legal_plays(state: DouDizhuState) -> LegalPlays:
    lowest = rules.lowest_rank(state, np.arange(len(SHAPES), dtype=np.int8))
    hand = pick(state.hands, state.current_player)
    held, ways = _held(hand)
    ranks = held & ~cards.below(lowest).astype(jnp.int16)
    counts = _tally(hand, ranks, _SIZES[:, 1], ways).astype(jnp.float32)
    before = np.triu(np.ones((len(SHAPES), len(SHAPES) + 1), np.float32), 1)
    firsts = jnp.matmul(counts, before, precision="highest")  # far quicker than a running sum
    return LegalPlays(firsts[-1].astype(jnp.int32), hand, ranks, firsts[:-1].astype(jnp.int16))


def bodies(hand: Cards, shape: int) -> Array:
    """The ranks at which the hand has a body of this shape."""
    if shape == ROCKET:
        return cards.has_rocket(hand[0]) * (1 << BLACK_JOKER)
    if shape in (PASSING, BIDDING):
        return jnp.int32(bits.low_bits(1 if shape == PASSING else HIGHEST_BID))
    return cards.runs(hand[SHAPES[shape].width - 1], SHAPES[shape].length)


@kernel
def _held(hand: Cards) -> tuple[Array, kickers.Ways]:
    """By shape: the `bodies`, and the ways to complete each."""
    ways = [kickers.ways(hand, shape) if shape.kickers else (1, 0) for shape in SHAPES]
    held = [bodies(hand, shape) for shape in range(len(SHAPES))]
    each, lost = (jnp.array(column, jnp.uint8) for column in zip(*ways, strict=True))
    return jnp.array(held, jnp.int16), kickers.Ways(each, lost)


def _tally(hand: Cards, ranks: Array, length: Any, ways: kickers.Ways) -> Array:
    """How many actions the bodies at these ranks make."""
    trios = hand[2] & CHAINABLE
    neighbours = bits.count(ranks & (trios << 1)) + bits.count(ranks & (trios >> length))
    return bits.count(ranks) * ways.each - neighbours * ways.lost


@kernel
def _nth_of_shape(hand: Cards, shape: Array, sizes: Array, ranks: Array, index: Array) -> Array:
    """Its fingerprint. The rank is the highest with at most `index` actions below it."""
    width, length, wanted, kicker_width = (sizes[i].astype(jnp.int32) for i in range(4))
    ways = kickers.Ways(1, 0)
    for number in _WITH_KICKERS:
        own = zip(kickers.ways(hand, SHAPES[number]), ways, strict=True)
        ways = kickers.Ways(*(jnp.where(shape == number, *pair) for pair in own))

    rank, passed = jnp.int32(0), jnp.int32(0)
    for step in (8, 4, 2, 1):
        lower = _tally(hand, ranks & cards.below(rank + step), length, ways)
        rank, passed = rank + step * (lower <= index), jnp.where(lower <= index, lower, passed)
    body = cards.span(rank, length)
    extra = kickers.nth(hand, body, wanted, kicker_width == 2, index - passed)
    return actions.fingerprint(Play(body * (np.arange(4) < width) | extra, shape, rank))
