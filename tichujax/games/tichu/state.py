"""This module has the state of a Tichu game, its first deal, and the arithmetic of seats.

A *seat* is the place of one hand, and a *player* decides for it. The two have the same number, but
for Threechu's dummy. Even seats play against odd ones.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import ClassVar, Self, TypeAlias, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import State
from tichujax.games.seats import NOBODY, from_seat, pick  # noqa: F401  (Tichu finds them here)
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import PASS, Kind
from tichujax.games.tichu.cards import Cards

Seats: TypeAlias = Array  # a set of seats: bit s stands for seat s
Seat = TypeVar("Seat", Array, int)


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
    """The state holds the whole game, hidden cards included. Arrays by seat start at seat 0.

    The class says how the table is laid out, so the states of Threechu and Tientsin are subclasses.
    """

    seats: ClassVar[np.ndarray] = np.arange(4)
    payouts: ClassVar[tuple[float, ...]] = 1, -1, 1, -1  # each player's share of team 0's lead
    first_cards: ClassVar[int] = 8  # on which Grand Tichu is called
    hand_sizes: ClassVar[tuple[int, ...]] = 14, 14, 14, 14
    grand_callers: ClassVar[range] = range(4)
    receivers: ClassVar[tuple[int, ...]] = 1, 2, 3  # how many seats on each of a seat's gifts goes

    phase: Array  # int8: a Phase

    hands: Cards  # [4]
    face_down: Cards  # [4]: on their way to each seat: the rest of the deal, then the gifts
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

    @classmethod
    def new_round(cls, hands: ArrayLike, face_down: ArrayLike, **more: Array) -> Self:
        """Return a round at its first decision, which is whether seat 0 calls Grand Tichu."""
        zero, n = jnp.int8(0), len(cls.seats)
        return cls(
            current_player=jnp.int32(0),
            rewards=jnp.zeros(len(cls.payouts), jnp.float32),
            terminated=jnp.bool_(False),
            illegal=jnp.bool_(False),
            phase=jnp.int8(Phase.GRAND_TICHU),
            hands=jnp.asarray(hands, jnp.uint32),
            face_down=jnp.asarray(face_down, jnp.uint32),
            played=jnp.zeros((n, 2), jnp.uint32),
            gifts=jnp.full((n, n - 1), -1, jnp.int8),
            calls=jnp.zeros(n, jnp.int8),
            points=jnp.zeros(n, jnp.int8),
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
            passed_on=jnp.zeros((n, Kind.FOUR_BOMB), jnp.int8),
            wished=zero,
            wished_at_most=jnp.full(n, 4, jnp.int8),
            mahjong_led=jnp.bool_(False),
            standing=jnp.zeros(2, jnp.int32),
            round=jnp.int16(0),
            key=jnp.zeros(2, jnp.uint32),
            **more,
        )

    @classmethod
    def deal_round(cls, key: Array) -> Self:
        first = np.full(len(cls.seats), cls.first_cards)
        piles = cards.deal(key, cards.DECK, np.append(first, cls.hand_sizes - first))
        return cls.new_round(piles[: len(first)], piles[len(first) :])

    # The arithmetic of seats

    def seat_after(self, seat: Array, steps: ArrayLike = 1) -> Array:
        return self._round_the_table(seat + steps)

    def seats_on(self, seat: Array, other: Array) -> Array:
        """Return how many seats after `seat` the other sits."""
        return self._round_the_table(other - seat)

    def first_from(self, seat: Array, among: Seats) -> Array:
        """Return the first seat that is `among` these, going round from `seat` itself."""
        among = among.astype(jnp.int32)
        seat = self._round_the_table(seat)
        ahead = (among | among << len(self.seats)) >> seat
        return self.seat_after(seat, cards.count((ahead & -ahead) - 1))

    def _round_the_table(self, number: Array) -> Array:
        """Reduce a number that is at most one turn off. A remainder would not vectorise."""
        if (n := len(self.seats)) == 4:
            return number & 3
        return jnp.where(number < 0, number + n, jnp.where(number >= n, number - n, number))

    def team(self, team: int) -> int:
        """Return the set of the seats of team 0 or 1."""
        return sum(1 << seat for seat in self.seats[team::2].tolist())

    def partners(self, seat: Array) -> Seats:
        return (self.team(0) << team_of(seat)) & ~only(seat)

    def giving_to(self, seat: Array) -> Array:
        """Return how many seats on the seat's next gift goes."""
        return pick(np.array(self.receivers), (of_seat(self.gifts, seat) >= 0).sum())

    # What else a variant may change. These methods take the arrays of JAX or of NumPy.

    @property
    def mover(self) -> Array:
        """The seat for which the current player decides."""
        return self.seat_in_play(self.current_player)

    def asking_seat(self, seat: ArrayLike, **changes: object) -> Self:
        """Return a changed copy in which this seat is the mover."""
        return self.replace(current_player=seat, **changes)

    def seat_in_play(self, player: Seat) -> Seat:
        return player

    def seats_of(self, player: Seat) -> list[Seat]:
        """Return the seats for which the player decides. A seat may be listed twice."""
        return [player]

    def open_to(self, player: Seat) -> list[Seat]:
        """Return the seats whose cards the player sees. A seat may be listed twice."""
        return [player]

    @classmethod
    def seat_names(cls, players: Sequence[str]) -> Sequence[str]:
        return players

    @property
    def binding_wish(self) -> Array:
        """The rank that the mover must play if it can, or 0."""
        return self.wish

    def heirs(self, last: Array) -> Array:
        """Return the team that scores each seat's tricks. The last one's go to the first out."""
        return jnp.where(last == self.seats, team_of(self.first_out), self.seats % 2)


def exchange_is_over(state: TichuState) -> Array:
    """Return whether the last seat has chosen its last gift."""
    return state.gifts[-1, state.receivers[-1] - 1] >= 0


def team_of(seat: Array) -> Array:
    return seat & 1


def are_opponents(seat: Array, other: Array) -> Array:
    return ((seat ^ other) & 1) == 1


def only(seat: Array) -> Seats:
    """Return the set that holds only this seat."""
    return 1 << seat


def seats_where(flags: Array) -> Seats:
    """Return the set of the seats whose flag is true."""
    return reduce(or_, (flags[seat].astype(jnp.int32) << seat for seat in range(len(flags))))


def still_in(state: TichuState) -> Seats:
    """Return the set of seats that have cards."""
    return seats_where(~cards.is_empty(state.hands))


def of_seat(values: Array, seat: ArrayLike) -> Array:
    """Return `values[seat]`, computed with selects because a `@kernel` cannot index."""
    if len(values) != 4:
        return pick(values, seat)
    seat = jnp.asarray(seat)
    even = seat & 1 == 0
    low, high = jnp.where(even, values[0], values[1]), jnp.where(even, values[2], values[3])
    return jnp.where(seat & 2 == 0, low, high)


def cards_for(state: TichuState, seat: Array, given: Cards) -> Cards:
    """Return cards for each seat: `given` at `seat`, and nothing elsewhere."""
    return jnp.where((seat == state.seats)[:, None], given, 0)
