"""This module has all that Threechu changes in Tichu, by Fata Morgana's rules.

Player 1 is the soloist, and also decides for seat 3, the dummy. Players 0 and 2 are a team.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import kernel
from tichujax.core import compiled
from tichujax.core.spec import GameSpec
from tichujax.core.state import HIDDEN
from tichujax.games.flags import Features, as_vector, one_hot, pack_flags, spread
from tichujax.games.tichu import Phase, Tichu, TichuState, cards, observation
from tichujax.games.tichu.cards import NUM_RANKS, Cards
from tichujax.games.tichu.features import basic, raw, tactical
from tichujax.games.tichu.state import Seat, of_seat

SOLOIST, DUMMY = 1, 3
_PLAYERS = np.arange(3)


class ThreechuState(TichuState):
    """`current_player` and `rewards` count the three players, and other fields the four seats."""

    for_dummy: Array  # bool: whether the soloist is to decide for the dummy

    payouts = 0.5, -1, 0.5
    grand_callers = range(0, 4, 2)
    receivers = 1, 3

    @classmethod
    def new_round(cls, hands: ArrayLike, face_down: ArrayLike, **more: Array) -> Self:
        return super().new_round(hands, face_down, for_dummy=jnp.bool_(False))

    def asking_seat(self, seat: ArrayLike, **changes: object) -> Self:
        player = jnp.where(seat == DUMMY, SOLOIST, seat)
        return self.replace(current_player=player, for_dummy=seat == DUMMY, **changes)

    def seat_in_play(self, player: Seat) -> Seat:
        return _dummy_if(self.for_dummy & (player == SOLOIST), player)

    def seats_of(self, player: Seat) -> list[Seat]:
        return [player, _dummy_if(player == SOLOIST, player)]

    def open_to(self, player: Seat) -> list[Seat]:
        """The soloist sees the dummy once all is dealt, and the others after the exchange."""
        return [player, _dummy_if(self.phase + (player == SOLOIST) > Phase.EXCHANGE, player)]

    @classmethod
    def seat_names(cls, players: Sequence[str]) -> Sequence[str]:
        return *players, "Dummy"

    @property
    def binding_wish(self) -> Array:
        return jnp.where(self.for_dummy, 0, self.wish)


def _dummy_if(condition: Array | bool, seat: Seat) -> Seat:
    return cast(Seat, seat + condition * (DUMMY - seat))


# What a player knows beyond the seat in play

_MORE_FIELDS = {"open_hand": (56,), "dummy": (4,), "partner_gifts": (6, NUM_RANKS)}


def _open_hand(state: TichuState, player: Array) -> Cards:
    """Return the hand that the player sees besides the one in play, if there is one."""
    other = jnp.where(state.seat_in_play(player) == DUMMY, SOLOIST, DUMMY)
    return jnp.where(state.open_to(player)[1] == DUMMY, of_seat(state.hands, other), 0)


@kernel
def _more_flags(state: TichuState, player: Array) -> Array:
    seat, is_soloist = state.seat_in_play(player), player == SOLOIST
    gifts = observation.gift_flags(state, state.seat_after(seat, 2))
    flags = [*observation.card_flags(_open_hand(state, player)), one_hot(DUMMY - seat, 4)]
    return pack_flags(flags + [(jnp.where(is_soloist, bits, 0), size) for bits, size in gifts])


@as_vector
def _open_view(state: TichuState) -> Features:
    """Return where the dummy sits, and the open hand: as a partner's, or else as an opponent's."""
    hand, is_soloist = _open_hand(state, state.current_player), state.current_player == SOLOIST
    sides = (basic.by_rank(jnp.where(own, hand, 0), 3) for own in (is_soloist, ~is_soloist))
    flags = [one_hot(DUMMY - state.mover, 4), *(part for side in sides for part in side)]
    return flags, [jnp.where(is_soloist, 1, -1) * cards.size(hand) / 7]


def _seat_views(state: TichuState) -> tuple[Array, Array]:
    """Return the critic's features. Its rows are the players', so the dummy's join the table's."""
    table, rows = tactical.seat_views(state)
    seats = jnp.append((state.current_player + _PLAYERS) % 3, DUMMY)
    rows = rows[state.seats_on(state.mover, seats)]
    return jnp.concatenate([table, state.mover == state.seats, rows[3]]), rows[:3]


@dataclass(frozen=True)
class Threechu(Tichu):
    """An episode is one round. The options are Tichu's house rules."""

    id = family = "threechu"
    num_players = 3
    state_class = ThreechuState
    role_names = "team", "soloist"
    sums_seats = True
    spec = GameSpec(
        title="Threechu",
        network="tactical",
        extends="tichu",
        tactics=tactical.tactics,
        seat_features=_seat_views,
        raw_features=raw.raw_features,
        pretrained=Path(__file__).with_name("pretrained"),
        search=Tichu.spec.search,
    )

    def roles(self, state: TichuState) -> Array:
        return self.sides(state)

    def _encode(self, state: TichuState, player: Array) -> Array:
        more = spread(_more_flags(state, player))[: sum(map(np.prod, _MORE_FIELDS.values()))]
        return jnp.concatenate([observation.observe(state, state.seat_in_play(player)), more])

    @property
    def observation_fields(self) -> dict[str, tuple[int, ...]]:
        return super().observation_fields | _MORE_FIELDS

    @compiled
    def private_actions(self, state: TichuState, seat: Array) -> Array:
        own, dummys = (
            Tichu.private_actions(self, state, each) for each in (seat, jnp.int32(DUMMY))
        )
        return jnp.append(own, jnp.where(seat == SOLOIST, dummys, HIDDEN))

    @compiled
    def policy_view(self, state: TichuState) -> Array:
        return jnp.append(basic.policy_view(state), _open_view(state))

    @compiled
    def critic_view(self, state: TichuState) -> Array:
        return jnp.append(basic.critic_view(state), state.mover == state.seats)
