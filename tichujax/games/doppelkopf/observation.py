"""What one seat knows, as one int8 vector. Seats are counted from the observer, to its left."""

import jax.numpy as jnp
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.core.env import Bounds
from tichujax.games.doppelkopf.cards import DECK, NUM_CARDS, Contract
from tichujax.games.doppelkopf.sides import known_sides
from tichujax.games.doppelkopf.state import NO_SIDE, DoppelkopfState, Phase
from tichujax.games.flags import one_hot
from tichujax.games.tricks import views
from tichujax.games.tricks.seats import from_seat

FIELDS = views.table_fields(4, DECK, (2, NUM_CARDS)) | {
    "declarer": (4,),
    "bride": (4,),
    "simple": (),
    "phase": (len(Phase),),
    "contract": (len(Contract),),
    "re": (4,),
    "kontra": (4,),
    "called": (4,),
    "late": (2,),
    # Numbers
    "calls": (2,),
    "delay": (),
    "tricks": (4,),
    "points": (4, 2),
    "trick_points": (),
    "extras": (4,),
    "foxes": (4, 4),
}
BOUNDS: Bounds = dict.fromkeys(FIELDS, (0, 1)) | {
    "calls": (0, 5),
    "delay": (0, 2),
    "tricks": (0, 12),
    "points": (0, (24, 9)),
    "trick_points": (0, 33),  # three Aces
    "extras": (0, 7),  # 240 points make at most six tricks of 40
    "foxes": (0, 2),
}


def observe(state: DoppelkopfState, seat: Array) -> Array:
    return views.as_observation(_encode(state, seat), FIELDS)


@kernel
def _encode(state: DoppelkopfState, seat: Array) -> views.Packed:
    by_seat = (*known_sides(state, seat), state.called != NO_SIDE)
    flags = [
        *views.table_flags(state, seat, DECK),
        views.seat_flag(state, seat, state.declarer),
        views.seat_flag(state, seat, state.bride),
        (state.simple, 1),
        one_hot(state.phase, len(Phase)),
        one_hot(state.contract, len(Contract)),
        *(flag for flags in by_seat for flag in views.each(from_seat(flags, seat))),
        *views.each(state.late),
    ]
    points, foxes = from_seat(state.points, seat), from_seat(state.foxes, seat)
    numbers = [
        state.calls,
        state.delay,
        from_seat(state.tricks, seat),
        jnp.stack([points // 10, points % 10], -1),
        state.trick_points,
        from_seat(state.extras, seat),
        *(from_seat(foxes[taker], seat) for taker in range(4)),
    ]
    return views.packed(flags, numbers, jnp.int8)
