"""The agent "heuristic-v1" is a frozen opponent in the benchmark, so its play must never change.

It gives a hand a *burden*: about ten for each lead that the hand still needs, less for the cards
that win leads back. An action's *merit* is the burden that it sheds, adjusted for who has called
and who is nearly out. The agent takes the legal action with the highest merit.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.kernel import apart
from tichujax.core import Env
from tichujax.core.history import inner_game, inner_state
from tichujax.games.bits import one_fewer
from tichujax.games.tichu import actions, cards
from tichujax.games.tichu.actions import IS_BOMB, IS_PLAY, KIND, LENGTH, PASS, RANK, TICHU, Kind
from tichujax.games.tichu.cards import ACE, DOG, DRAGON, JACK, KING, MAHJONG, PHOENIX, Cards
from tichujax.games.tichu.state import NOBODY, Phase, TichuState, from_seat, of_seat
from tichujax.support.serialisation import serialisable

_NEXT, _PARTNER, _PREVIOUS = 1, 2, 3
_DECISIVE = 1000  # outweighs all that a burden can
_SINGLE = KIND == Kind.SINGLE

# The heaviest burdens with which it calls Tichu, and keeps its best card in the exchange
_CALLS_UP_TO = 4
_KEEPS_ITS_BEST_UP_TO = 12

# What a trick is worth taking for, in burden
_ANY_TRICK, _FOR_A_CALL, _TO_STOP_A_SHORT_HAND = 6, 14, 16


class _Seen(NamedTuple):
    """The agent decides from these facts alone. Seats are counted from the mover."""

    burden: Array
    shed: Array  # [actions]: the burden that each takes off the hand
    finishes: Array  # bool[actions]: it leaves at most one play
    unbeatable: Array  # bool[actions]: by the unseen cards, bombs and long plays aside
    sizes: Array  # [4]
    racing: Array  # bool[4]: it has called, and nobody is out yet


@serialisable
@jax.tree_util.register_static
@dataclass(frozen=True)
class Heuristic:
    """This hand-written agent plans its hand, calls Tichu, and plays for its partner."""

    env: Env

    @jit_of_pytree
    def act(self, key: Array, state: TichuState) -> Array:
        state = inner_state(state)
        mask, seen = inner_game(self.env).legal_action_mask(state), _look(state)
        following = _follows(state, seen)
        by_phase = {
            Phase.GRAND_TICHU: _grand(state),
            Phase.EXCHANGE: _gifts(seen),
            Phase.LEAD: _leads(seen),
            Phase.FOLLOW: following,
            Phase.BOMB: following,
            Phase.WISH: _wishes(state),
            Phase.DRAGON_GIFT: _dragon_gifts(seen),
        }
        merit = jnp.select([state.phase == phase for phase in by_phase], [*by_phase.values()])
        allowed = mask & (KIND != Kind.TICHU)
        action = jnp.where(allowed, merit, -10 * _DECISIVE).argmax().astype(jnp.int32)
        calls = mask[TICHU] & jnp.asarray(IS_PLAY)[action] & _dares(state, seen)
        return jnp.where(calls, TICHU, action)


def _look(state: TichuState) -> _Seen:
    seat = state.current_player
    hand = of_seat(state.hands, seat)
    held = cards.layers(hand)
    burdens, plays = apart(_after_each_action, held)
    unseen = cards.layers(cards.union(state.hands | state.face_down) & ~hand)
    width = np.select([_SINGLE, KIND == Kind.PAIR, LENGTH > 5], [0, 1, 3], 2)
    highest = jnp.stack([31 - jax.lax.clz(ranks).astype(jnp.int32) for ranks in unseen])
    unbeatable = IS_BOMB | ((highest[width] <= RANK) & (RANK != PHOENIX))
    racing = (from_seat(state.calls, seat) > 0) & (state.first_out == NOBODY)
    sizes = from_seat(cards.size(state.hands), seat)
    return _Seen(burdens[PASS], burdens[PASS] - burdens, plays <= 1, unbeatable, sizes, racing)


# Planning a hand


@cache
def _taken() -> np.ndarray:
    """Return Ranks[4, actions]: the ranks of which an action takes at least 1, 2, 3 or 4 cards."""
    return np.array(cards.suits(actions.NEEDS))  # type: ignore[arg-type]


def _after_each_action(held: list[Array]) -> tuple[Array, Array]:
    """Return, for each action, the burden of the cards left and how many plays they need."""
    for taken in _taken():
        held = one_fewer(held, taken)
    has_dog, has_phoenix, has_dragon = (
        cards.has(held[0], card).astype(jnp.int32) for card in (DOG, PHOENIX, DRAGON)
    )
    plain = [(ranks & _between(MAHJONG, ACE)).astype(jnp.uint16) for ranks in held]
    free = plain[0] & ~plain[3]
    tops = free & (free << 1) & (free << 2) & (free << 3) & (free << 4)
    runs = tops | (tops >> 1) | (tops >> 2) | (tops >> 3) | (tops >> 4)
    straights = _count(runs & ~(runs << 1))
    burden, plays = _in_groups(plain)
    beside_runs, plays_beside = _in_groups(one_fewer(plain, runs))
    burden = jnp.minimum(burden, beside_runs + 3 * straights)
    plays = jnp.minimum(plays, plays_beside + straights)
    specials = 9 * has_dog - 14 * has_phoenix - 13 * has_dragon
    return burden + specials, plays + has_dog + has_phoenix + has_dragon


def _in_groups(layers: list[Array]) -> tuple[Array, Array]:
    """Return the burden and the number of plays of a hand that is played without straights."""
    once, twice, thrice, bombs = layers
    singles, pairs, trios = once & ~twice, twice & ~thrice, thrice & ~bombs
    low, middling, high = _between(MAHJONG, 6), _between(7, 10), _between(JACK, KING - 1)
    king, ace = 1 << KING, 1 << ACE
    weights = [
        *((singles, low, 12), (singles, middling, 10), (singles, high, 6), (singles, king, 1)),
        *((pairs, low, 10), (pairs, middling, 8), (pairs, high, 2), (pairs, king, -4)),
        *((trios, low, 6), (trios, middling, 3), (trios, high | king, -3)),
        *((once, ace, -8), (twice, ace, -8), (thrice, ace, -8), (bombs, ~0, -16)),
    ]
    burden = sum(
        weight * _count(groups & np.int16(ranks).view(np.uint16))
        for groups, ranks, weight in weights
    )

    def joined(pairs: Array) -> Array:
        """Count the pairs that can join other plays, in steps or else in full houses."""
        return jnp.maximum(_count(pairs & (pairs << 1)), jnp.minimum(_count(pairs), _count(trios)))

    return burden - 9 * joined(pairs & (low | middling)), _count(once) - joined(pairs)


def _between(lowest: int, highest: int) -> int:
    return cards.low_bits(highest + 1) & ~cards.low_bits(lowest)


def _count(ranks: Array) -> Array:
    return jax.lax.population_count(ranks).astype(jnp.int16)


# The merit of each action, by phase


def _grand(state: TichuState) -> Array:
    """Call Grand Tichu on four Aces, on two with the Phoenix or the Dragon, or on one with both."""
    hand: Cards = of_seat(state.hands, state.current_player)
    jokers = cards.count(cards.layers(hand)[0] >> PHOENIX)
    calls = from_seat(state.calls, state.current_player)
    strong = 2 * cards.copies(hand, ACE) + 3 * jokers >= 7
    return (KIND == Kind.GRAND_TICHU) * (strong & ~calls.any()).astype(jnp.int32)


def _dares(state: TichuState, seen: _Seen) -> Array:
    """Return whether to call Tichu before the first play."""
    is_open = (state.first_out == NOBODY) & ~seen.racing.any() & (seen.sizes.min() > 6)
    return is_open & (seen.burden <= _CALLS_UP_TO)


def _gifts(seen: _Seen) -> Array:
    """Give the partner the best card, unless this seat has called or is strong and it has not."""
    keeps_best = seen.racing[0] | (~seen.racing[_PARTNER] & (seen.burden <= _KEEPS_ITS_BEST_UP_TO))
    to_partner = seen.sizes[0] == 13
    dog_for_partner = (RANK == DOG) & (seen.racing[_PARTNER] | to_partner)
    worst = 2 * seen.shed - 3 * RANK - 100 * dog_for_partner
    return jnp.where(to_partner & ~keeps_best, RANK, worst)


def _leads(seen: _Seen) -> Array:
    """Lead long, low plays that let no opponent out, or low singles for a partner's last card."""
    rivals, partner = seen.sizes[np.array([_NEXT, _PREVIOUS])], seen.sizes[_PARTNER]
    lets_out = (rivals[:, None] == LENGTH).any(0) & (LENGTH <= 2) & ~seen.unbeatable
    merit = 2 * (seen.shed + LENGTH) - RANK - 40 * IS_BOMB
    merit += lets_out * (4 * RANK - jnp.where(_SINGLE, 120, 60))
    merit += (_SINGLE & (partner == 1) & (seen.sizes[_NEXT] != 1)) * (60 - 4 * RANK)
    merit += (RANK == DOG) * jnp.where(seen.racing[_PARTNER], 200, 10 - 40 * seen.racing[0])
    return merit + _going_out(seen)


def _follows(state: TichuState, seen: _Seen) -> Array:
    """Return each play's merit beside a pass at 0. Only low or final plays go over the partner."""
    owner = state.seats_on(state.current_player, state.table_owner)
    left = of_seat(seen.sizes, owner)
    urge = _ANY_TRICK + state.trick_points.astype(jnp.int32) // 5
    urge += _FOR_A_CALL * (seen.racing[0] | seen.racing[owner])
    urge += _TO_STOP_A_SHORT_HAND * ((left > 0) & (left <= 4))
    urge -= 8 * (seen.racing[_PARTNER] & (owner == _PREVIOUS))
    yields = seen.racing[_PARTNER] | (left <= 3) | (RANK > JACK) | IS_BOMB
    urge = jnp.where(owner == _PARTNER, -4 - 100 * yields, urge)
    blocks = (seen.sizes[_NEXT] == 1) & _SINGLE & (state.table_rank < KING)
    merit = 2 * (seen.shed + urge - 12 * IS_BOMB) - RANK // 2 + blocks * 6 * RANK
    return IS_PLAY * (merit + _going_out(seen))


def _going_out(seen: _Seen) -> Array:
    """Reward going out now or after one sure trick, but not ahead of a partner that has called."""
    at_once = seen.sizes[0] == LENGTH
    merit = _DECISIVE * (2 * at_once + (seen.finishes & seen.unbeatable))
    return jnp.where(seen.racing[_PARTNER] & ~seen.racing[0], -_DECISIVE * at_once, merit)


def _wishes(state: TichuState) -> Array:
    """Wish for the rank that was given to the next seat."""
    gift = of_seat(state.gifts, state.current_player)[0]
    return (jnp.where(gift < 0, 0, cards.rank_of(gift)) == RANK).astype(jnp.int32)


def _dragon_gifts(seen: _Seen) -> Array:
    """Give the trick to the opponent with more cards, who is likelier to be last and lose it."""
    return jnp.where(RANK == _NEXT, seen.sizes[_NEXT], seen.sizes[_PREVIOUS])
