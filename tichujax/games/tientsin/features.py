"""Tientsin's networks get Tichu's features of the four seats that matter most, and a few of all."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.flags import as_vector
from tichujax.games.tichu import TichuState, cards
from tichujax.games.tichu.features import basic
from tichujax.games.tichu.observation import gifts_received, unseen
from tichujax.games.tichu.state import NOBODY, from_seat, of_seat

all_seats = as_vector(basic.public)


class FourSeats(TichuState):
    """This is the table as Tichu's features take it, with the mover in seat 0."""

    receivers = 2, 2


@kernel
def four_seats(state: TichuState) -> FourSeats:
    """Keep the mover, one of its two partners, and two of its three opponents in their order.

    The table's owner matters most, then a seat whose call is open, and then the shortest hand.
    """
    seat, sizes = state.mover, cards.size(state.hands)
    calling = (state.calls > 0) & (state.first_out == NOBODY)
    urgency = 64 * (state.table_owner == state.seats) + (sizes > 0) * (32 * calling + 16 - sizes)
    urgency = from_seat(urgency, seat)
    partner = jnp.where(urgency[4] > urgency[2], 4, 2)
    following = jnp.where((urgency[1] < urgency[3]) & (urgency[1] < urgency[5]), 3, 1)
    previous = jnp.where((urgency[5] < urgency[3]) & (following == 1), 3, 5)
    kept = [seat, *(state.seat_after(seat, on) for on in (following, partner, previous))]

    def rows(values: Array) -> Array:
        return jnp.stack([of_seat(values, each) for each in kept])

    def renumbered(other: Array) -> Array:
        """A seat that is left out is replaced by one of its team."""
        on = state.seats_on(seat, other)
        number = jnp.where(on & 1 == 0, 2 * (on > 0), jnp.where(on == previous, 3, 1))
        return jnp.where(other == NOBODY, NOBODY, number).astype(jnp.int8)

    gifts = jnp.full((4, 3), -1, jnp.int8)
    for giver, ids in (0, of_seat(state.gifts, seat)), (2, gifts_received(state, seat)):
        slot = np.outer(np.arange(4) == giver, np.arange(3) == 1)
        gifts = jnp.where(slot, of_seat(ids, partner - 1), gifts)
    fields = vars(state) | {"current_player": jnp.int32(0), "gifts": gifts}
    fields["face_down"] = jnp.broadcast_to(unseen(state, seat), (4, 2))
    fields |= {x: rows(fields[x]) for x in ("hands", "played", "calls", "points", "passed_on")}
    fields |= {x: renumbered(fields[x]) for x in ("table_owner", "first_out", "turn")}
    return FourSeats(**fields)
