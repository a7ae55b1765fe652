"""A hand split into plays, and how many of those can lose the lead."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute.ops import select
from tichujax.games.bits import count, keep_lowest, low_bits
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.cards import ACE, BLACK_JOKER, CHAINABLE, JOKERS, RED_JOKER, TWO, Cards

LOW = low_bits(cards.RANKS.index("J"))


class Plan(NamedTuple):
    plays: Array  # about how few empty the hand
    chains: Array  # how many of them are chains, of solos or of pairs
    chain_tops: Array  # the ranks at which the chains of solos end
    solos: Array  # the ranks that are left beside chains and bombs
    pairs: Array
    trios: Array


def levels_of(held: Cards) -> list[Array]:
    return [held[level].astype(jnp.int32) for level in range(4)]


def plan(hand: Sequence[Array]) -> Plan:
    """The best of four: no chain, the longest ones, those that spare trios, two that overlap."""
    in_bombs = hand[3] | cards.has_rocket(hand[0]) * JOKERS
    free, none = [ranks & ~in_bombs for ranks in hand[:3]], jnp.int32(0)
    longest, sparing = _in_runs(free[0], 5), _in_runs(free[0] & ~free[2], 5)
    choices = (
        (none, none),
        (_trimmed(longest, free[1]), none),
        (_trimmed(sparing, free[1]), none),
        (longest, _overlap(longest, free[1])),
    )
    best = reduce(_better, (_beside(free, *chains) for chains in choices))
    return best._replace(plays=best.plays + bombs(hand))


def bombs(hand: Sequence[Array]) -> Array:
    return count(hand[3]) + cards.has_rocket(hand[0])


def high_cards(hand: Sequence[Array]) -> Array:
    """An ace counts 1, a two 2, and the jokers 3 and 4."""
    aces, twos = (among(hand, 1 << rank) for rank in (ACE, TWO))
    return aces + 2 * twos + 3 * cards.has(hand[0], BLACK_JOKER) + 4 * cards.has(hand[0], RED_JOKER)


def among(hand: Sequence[Array], ranks: Array | int) -> Array:
    """How many of the cards have these ranks."""
    return sum(count((hand[n] & ranks) | (hand[n + 1] & ranks) << 16) for n in (0, 2))  # type: ignore[return-value]


def beaten_by(rivals: Sequence[Array], most_cards: Array) -> list[Array]:
    """The solos, pairs, trios and tops of chains that a hand of so many of these could beat."""
    best = [*rivals[:3], cards.runs(rivals[0], 5) << 4]
    return [below_top(r) * (most_cards >= n) for r, n in zip(best, (1, 2, 3, 5), strict=True)]


def burdens(plan: Plan, beaten: Sequence[Array]) -> Array:
    """How many of its plays can be beaten. Each trio takes one such solo or pair along."""
    loose = count((plan.solos & beaten[0]) | (plan.pairs & beaten[1])) - count(plan.trios)
    lone_trios = plan.trios & ~(plan.trios << 1) & ~(plan.trios >> 1)
    return jnp.maximum(loose, 0) + count(
        (lone_trios & beaten[2]) | (plan.chain_tops & beaten[3]) << 16
    )


def below_top(ranks: Array) -> Array:
    """All the ranks that the highest of these would beat."""
    return jnp.int32(2**31 - 1) >> jax.lax.clz(ranks)


def one_fewer(hand: Sequence[Array], ranks: Array) -> list[Array]:
    """Without one card of each of these ranks."""
    above: list[Any] = [*hand[1:], 0]
    return [(own & ~ranks) | (up & ranks) for own, up in zip(hand, above, strict=True)]


def _in_runs(ranks: Array, length: int) -> Array:
    starts = cards.runs(ranks, length)
    return reduce(or_, (starts << step for step in range(length)))


def _starts(ranks: Array) -> Array:
    return ranks & ~(ranks << 1)


def _tops(ranks: Array) -> Array:
    return ranks & ~(ranks >> 1)


def _trimmed(chains: Array, pairs: Array) -> Array:
    """A chain of six or more gives up an end that would break a pair."""
    for _ in range(2):
        chains &= ~(_tops(chains) & pairs & (cards.runs(chains, 6) << 5))
        chains &= ~(_starts(chains) & pairs & cards.runs(chains, 6))
    return chains


def _overlap(chains: Array, pairs: Array) -> Array:
    """The lowest stretch of pairs within a chain at which it can be cut into two."""
    doubled, fives = chains & pairs, cards.runs(chains, 5)
    first = keep_lowest(_starts(doubled) & (doubled >> 1) & fives)
    stretch = ((doubled + first) ^ doubled) & doubled  # the carry runs to its end
    return stretch * ((stretch & (fives << 4)) != 0)


def _beside(hand: Sequence[Array], chains: Array, overlap: Array) -> Plan:
    once, twice, trios = one_fewer(one_fewer(hand, chains), overlap)
    solos, pairs = once & ~twice, twice & ~trios
    steps = _in_runs(pairs, 3)
    pairs &= ~steps
    runs = count(_starts(chains) | _starts(steps) << 16) + (overlap != 0)
    bodies = count(trios & ~((trios << 1) & CHAINABLE))
    loose = jnp.maximum(count(solos | pairs) - count(trios), 0)
    return Plan(runs + bodies + loose, runs, _tops(chains), solos, pairs, trios)


def _better(first: Plan, second: Plan) -> Plan:
    def cost(plan: Plan) -> Array:
        return 3 * plan.plays + count(plan.solos & CHAINABLE)

    return select(cost(second) < cost(first), second, first)
