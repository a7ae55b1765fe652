"""What one seat knows, as one int8 vector. Seats are counted from the observer, to its left."""

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.core.env import Bounds
from tichujax.games.flags import one_hot
from tichujax.games.tricks import views
from tichujax.games.tricks.seats import from_seat
from tichujax.games.wizard.cards import DECK, NUM_CARDS
from tichujax.games.wizard.state import Phase, WizardState


def fields(players: int) -> views.Fields:
    return views.table_fields(players, DECK, (60,)) | {
        "dealer": (players,),
        "phase": (len(Phase),),
        "turned": (NUM_CARDS,),
        "trump": (4,),
        # Numbers
        "round": (),
        "bids": (players,),
        "tricks": (players,),
        "standing": (players, 2),
    }


def bounds(players: int) -> Bounds:
    rounds = 60 // players
    tricks = sum(range(rounds + 1))  # of a whole game; each wins or loses at most 10
    return dict.fromkeys(fields(players), (0, 1)) | {
        "round": (1, rounds),
        "bids": (-1, rounds),
        "tricks": (0, rounds),
        "standing": ((-10 * tricks // 100, 0), ((20 * rounds + 10 * tricks) // 100, 99)),
    }


def observe(state: WizardState, seat: Array) -> Array:
    return views.as_observation(_encode(state, seat), fields(len(state.bids)))


@kernel
def _encode(state: WizardState, seat: Array) -> views.Packed:
    flags = [
        *views.table_flags(state, seat, DECK),
        views.seat_flag(state, seat, state.dealer),
        one_hot(state.phase, len(Phase)),
        *views.card_flag(state.turned, DECK),
        one_hot(state.trump, 4),
    ]
    standing = from_seat(state.standing, seat)
    numbers = [
        state.round,
        from_seat(state.bids, seat),
        from_seat(state.tricks, seat),
        jnp.stack([standing // 100, standing % 100], -1),
    ]
    return views.packed(flags, numbers, jnp.int8)
