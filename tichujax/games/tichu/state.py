"""This module has the state of a Tichu game, its first deal, and the arithmetic of seats."""

from enum import IntEnum
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import State
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import PASS, Kind
from tichujax.games.tichu.cards import Cards

Seats: TypeAlias = Array  # a set of seats: bit s stands for seat s

SEATS = np.arange(4)
NOBODY = -1


class Phase(IntEnum):
    """The phase says which kind of decision the current player faces."""

    GRAND_TICHU = 0
    EXCHANGE = 1
    LEAD = 2
    FOLLOW = 3
    BOMB = 4  # out of turn
    WISH = 5
    DRAGON_GIFT = 6
    OVER = 7


class TichuState(State):
    """The state holds the whole game, hidden cards included. Arrays by seat start at seat 0."""

    phase: Array  # int8: a Phase

    hands: Cards  # [4]
    face_down: Cards  # [4]: on their way to each seat: the last six cards, then the gifts
    played: Cards  # [4]
    gifts: Array  # int8[giver, 3]: card ids for the next seat, the partner, the previous; or -1
    calls: Array  # int8[4]: 0, 1 for Tichu or 2 for Grand Tichu: the stake in hundreds
    points: Array  # int8[4]: in the tricks that each seat has taken
    first_out: Array  # int8: a seat, or NOBODY

    table: Array  # int16: the action on top of the trick; PASS if the table is empty
    table_cards: Cards  # that action's cards
    table_kind: Array  # int8: its Kind
    table_rank: Array  # int8: the rank to beat; a single Phoenix leaves it as it was
    table_owner: Array  # int8: who played it
    trick_points: Array  # int8
    turn: Array  # int8: whose ordinary turn is next; the table's owner once all have passed
    last_actor: Array  # int8: who last played or passed
    asking: Seats  # int8: yet to be asked for an out-of-turn bomb
    wish: Array  # int8: the rank that must be played, or 0

    # What play has shown to everyone
    passed_on: Array  # int8[4, 6]: by Kind, the lowest opposing play that a seat has passed on
    wished: Array  # int8: this round's wish, also once it is met
    wished_at_most: Array  # int8[4]: the most cards of that rank that each seat can hold
    mahjong_led: Array  # bool: the first lead has shown who got the Mah Jong

    standing: Array  # int32[2]: the teams' totals over the finished rounds
    round: Array  # int16: how many rounds are finished
    key: Array  # uint32[2]: deals a match's later rounds


def new_round(hands: ArrayLike, face_down: ArrayLike) -> TichuState:
    """Return a round at its first decision, which is whether seat 0 calls Grand Tichu."""
    zero = jnp.int8(0)
    return TichuState(
        current_player=jnp.int32(0),
        rewards=jnp.zeros(4, jnp.float32),
        terminated=jnp.bool_(False),
        illegal=jnp.bool_(False),
        phase=jnp.int8(Phase.GRAND_TICHU),
        hands=jnp.asarray(hands, jnp.uint32),
        face_down=jnp.asarray(face_down, jnp.uint32),
        played=jnp.zeros((4, 2), jnp.uint32),
        gifts=jnp.full((4, 3), -1, jnp.int8),
        calls=jnp.zeros(4, jnp.int8),
        points=jnp.zeros(4, jnp.int8),
        first_out=jnp.int8(NOBODY),
        table=jnp.int16(PASS),
        table_cards=jnp.zeros(2, jnp.uint32),
        table_kind=jnp.int8(Kind.PASS),
        table_rank=zero,
        table_owner=jnp.int8(NOBODY),
        trick_points=zero,
        turn=zero,
        last_actor=zero,
        asking=zero,
        wish=zero,
        passed_on=jnp.zeros((4, Kind.FOUR_BOMB), jnp.int8),
        wished=zero,
        wished_at_most=jnp.full(4, 4, jnp.int8),
        mahjong_led=jnp.bool_(False),
        standing=jnp.zeros(2, jnp.int32),
        round=jnp.int16(0),
        key=jnp.zeros(2, jnp.uint32),
    )


def deal_round(key: Array) -> TichuState:
    piles = cards.deal(key, cards.DECK, np.repeat([8, 6], 4))
    return new_round(piles[:4], piles[4:])


def exchange_is_over(state: TichuState) -> Array:
    """Return whether the last seat has chosen its last gift."""
    return state.gifts[3, 2] >= 0


def seat_after(seat: Array, steps: ArrayLike = 1) -> Array:
    return (seat + steps) & 3


def seats_on(seat: Array, other: Array) -> Array:
    """Return how many seats after `seat` the other sits, from 0 to 3."""
    return (other - seat) & 3


def team_of(seat: Array) -> Array:
    return seat & 1


def are_opponents(seat: Array, other: Array) -> Array:
    return ((seat ^ other) & 1) == 1


def only(seat: Array) -> Seats:
    """Return the set that holds only this seat."""
    return 1 << seat


def seats_where(flags: Array) -> Seats:
    """Return the set of seats whose flag in bool[4] is true."""
    a, b, c, d = (flags[seat].astype(jnp.int32) << seat for seat in range(4))
    return a | b | c | d


def first_from(seat: Array, among: Seats) -> Array:
    """Return the first seat that is `among` these, going round from `seat` itself."""
    among = among.astype(jnp.int32)
    ahead = (among | among << 4) >> (seat & 3)
    return (seat + cards.count((ahead & -ahead) - 1)) & 3


def still_in(state: TichuState) -> Seats:
    """Return the set of seats that have cards."""
    return seats_where(~cards.is_empty(state.hands))


def of_seat(values: Array, seat: ArrayLike) -> Array:
    """Return `values[seat]`, computed with selects because a `@kernel` cannot index."""
    seat = jnp.asarray(seat)
    even = seat & 1 == 0
    low, high = jnp.where(even, values[0], values[1]), jnp.where(even, values[2], values[3])
    return jnp.where(seat & 2 == 0, low, high)


def cards_for(seat: Array, given: Cards) -> Cards:
    """Return Cards[4] with `given` at `seat` and nothing elsewhere."""
    return jnp.where((seat == SEATS)[:, None], given, 0)


def from_seat(values: Array, seat: Array) -> Array:
    """Rotate an array by seat so that `seat` comes first."""
    values = jnp.where(seat & 1 == 0, values, jnp.roll(values, -1, axis=0))
    return jnp.where(seat & 2 == 0, values, jnp.roll(values, -2, axis=0))
