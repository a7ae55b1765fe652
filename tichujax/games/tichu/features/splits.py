"""This module splits a hand into plays, and counts those that are likely to be beaten.

A hand is given by its `cards.layers`, in words of 16 or 32 bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import population_count as count

from tichujax.games.bits import one_fewer
from tichujax.games.tichu import cards
from tichujax.games.tichu.cards import DRAGON, PHOENIX, Cards, Ranks

PLAIN = cards.low_bits(PHOENIX)  # splits leave out the Phoenix and the Dragon


class Split(NamedTuple):
    """A split is one way to play a whole hand."""

    plays: Array  # an estimate of how many plays empty the hand
    straights: Array  # how many of those are straights
    groups: list[Ranks]  # the singles, pairs and trios beside the straights


def best_split(layers: Sequence[Ranks]) -> Split:
    """Return the split with fewer plays of two: one without straights, and one with them all."""

    def plays_for(once: Ranks, twice: Ranks, thrice: Ranks) -> Array:
        """Count a play for each rank, less the pairs that join steps or full houses."""
        pairs = twice & ~thrice
        steps, full_houses = count(pairs & (pairs << 1)), jnp.minimum(count(pairs), count(thrice))
        return count(once) - jnp.maximum(steps, full_houses)

    tops = straight_tops(layers[0])
    runs = tops | (tops >> 1) | (tops >> 2) | (tops >> 3) | (tops >> 4)
    straights, rest = count(runs & ~(runs << 1)), one_fewer(layers, runs)[:3]
    plain, with_straights = plays_for(*layers[:3]), straights + plays_for(*rest)
    better = with_straights <= plain
    once, twice, thrice = (jnp.where(better, *pair) for pair in zip(rest, layers, strict=False))
    groups = [once & ~twice, twice & ~thrice, thrice]
    return Split(jnp.minimum(plain, with_straights), jnp.where(better, straights, 0), groups)


def plain_layers(hand: Cards) -> list[Ranks]:
    return [ranks & PLAIN for ranks in cards.layers(hand)]


def straight_tops(ranks: Ranks) -> Ranks:
    """Return the ranks that end five in a row. The Mah Jong may start one, and the Dog may not."""
    ranks = (ranks >> 1) << 1
    return ranks & (ranks << 1) & (ranks << 2) & (ranks << 3) & (ranks << 4)


def below_top(ranks: Ranks) -> Ranks:
    """Return all the ranks below the highest of these, which must be given in 32 bits."""
    return jnp.uint32(2**31 - 1) >> jax.lax.clz(ranks)


def top(ranks: Ranks) -> Ranks:
    return ranks & ~below_top(ranks)


def losers(split: Split, beaten: Sequence[Ranks]) -> Array:
    """Count the plays that can lose the lead, given the `beaten` singles, pairs and trios."""
    singles, pairs, trios = (count(a & b) for a, b in zip(split.groups, beaten, strict=True))
    spare_pairs = pairs - jnp.minimum(pairs, count(split.groups[2]))  # the others fill full houses
    return singles + spare_pairs + trios


def in_bombs(hand: Cards) -> Ranks:
    a, b, c, d = (cards.in_runs(suit) for suit in cards.suits(hand))
    return a | b | c | d | cards.layers(hand)[3]


def in_16_bits(ranks: Ranks) -> Ranks:
    """Narrow a set of ranks to 16 bits, in which the Dragon shares the Phoenix's bit."""
    return (ranks | ((ranks >> DRAGON) << PHOENIX)).astype(jnp.uint16)
