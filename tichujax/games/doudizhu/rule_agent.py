"""This module plays as RLCard's rule bot does, in the copy that DouZero is measured against.

That bot has no auction. This one bids by its high cards.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import lookup
from tichujax.games import bits
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.actions import BOMB, PAIR, PASS, ROCKET, SHAPES, SOLO, TRIO, Shape
from tichujax.games.doudizhu.cards import BLACK_JOKER, CHAINABLE, RED_JOKER, TWO, Cards
from tichujax.games.doudizhu.legal import LegalPlays
from tichujax.games.doudizhu.rules import DouDizhuState, Phase, are_partners, is_lead

_CHAIN, _TRIO_CHAIN = map(SHAPES.index, (Shape("chain", 1, 5), Shape("chain of trios", 3, 2)))
_WORTH_A_BID = np.array([7, 9, 11])  # the totals from which it bids 1, 2 and 3
_FACTORS = np.array([0x2545F491, 0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D], np.uint32)
_MIXERS = _FACTORS ** np.arange(1, 5, dtype=np.uint32)[:, None]


def rule_action(state: DouDizhuState, legal: LegalPlays) -> Array:
    """Lead the group of the lowest card, and follow with the lowest play of the same kind.

    It follows even over its partner. If it has no such play, it passes on its partner's play, and
    otherwise takes a pass or any bomb by chance.
    """
    shape = jnp.where(is_lead(state), _shape_to_lead(legal.hand), state.top_shape)
    first, stop = lookup(legal.firsts, shape), lookup(legal.firsts, shape + 1)
    passing = legal.count - 1
    by_chance = _pseudo_random(state, legal.hand) % legal.count
    is_partners = are_partners(state, state.current_player, state.winner)
    otherwise = jnp.where(is_partners, passing, by_chance)
    action = legal.at(jnp.where(first < stop, first, otherwise))
    return jnp.where(state.phase == Phase.BID, _bid(state, legal.hand), action)


def _shape_to_lead(hand: Cards) -> Array:
    """Return the shape of the lowest card's group, but no chain that leaves that rank a solo."""
    low = cards.lowest(hand[0])
    pair, trio, bomb = (cards.has(hand[level], low) for level in (1, 2, 3))

    def in_a_row(ranks: Array) -> Array:
        return cards.lowest(~((ranks & CHAINABLE) >> low))

    trios, chain, pairs = (in_a_row(hand[a] & ~hand[b]) for a, b in ((2, 3), (0, 2), (1, 2)))
    choices = (
        (bomb, BOMB),
        (trios >= 2, _TRIO_CHAIN + trios - 2),
        (trio, TRIO),
        ((chain >= 5) & (~pair | (pairs == chain)), _CHAIN + chain - 5),
        (pair & (chain < 5), PAIR),
        ((low == BLACK_JOKER) & cards.has_rocket(hand[0]), ROCKET),
    )
    return jnp.select([holds for holds, _ in choices], [shape for _, shape in choices], SOLO)


def _pseudo_random(state: DouDizhuState, hand: Cards) -> Array:
    """Hash what the seat knows into a number that looks random, since a rule agent has no key."""
    known = jnp.concatenate([state.played, hand[None]]).astype(jnp.uint32)
    mixed = (known * _MIXERS).sum(dtype=jnp.uint32)
    return (((mixed ^ (mixed >> 15)) * _MIXERS[0, 1]) >> 16).astype(jnp.int32)


def _bid(state: DouDizhuState, hand: Cards) -> Array:
    """Count 2 for each two, 3 and 4 for the jokers, and 4 for each bomb, and bid by the total."""
    held = cards.counts(hand)
    high = 2 * held[TWO] + 3 * held[BLACK_JOKER] + 4 * held[RED_JOKER]
    bid = (high + 4 * bits.count(hand[3]) >= _WORTH_A_BID).sum(dtype=jnp.int32)
    return PASS + jnp.where(bid > state.bid, bid, 0)
