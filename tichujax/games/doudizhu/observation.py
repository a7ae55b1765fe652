"""What one seat knows, as one int8 vector. Seats are counted from the observer."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.core.env import Bounds
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.actions import HIGHEST_BID, PASS, play_of
from tichujax.games.doudizhu.cards import COPIES, NUM_RANKS, Cards
from tichujax.games.doudizhu.state import (
    NOT_YET,
    SEATS,
    DouDizhuState,
    Phase,
    is_lead,
    shown,
    unseen,
)
from tichujax.games.tricks.seats import from_seat, pick, seats_on

_COUNTS = {
    "hand": (NUM_RANKS,),
    "unseen": (NUM_RANKS,),
    "shown": (NUM_RANKS,),
    "to_beat": (NUM_RANKS,),
    "played": (3, NUM_RANKS),
    "last": (3, NUM_RANKS),
}
_FLAGS = {"phase": (len(Phase),), "turn": (3,), "landlord": (3,), "winner": (3,)}
_NUMBERS = {"sizes": (3,), "bids": (3,), "plays": (3,), "let_go": (3, 3), "bombs": (), "passes": ()}

FIELDS: dict[str, tuple[int, ...]] = {**_COUNTS, **_FLAGS, **_NUMBERS}
BOUNDS: Bounds = {
    **dict.fromkeys(_COUNTS, (0, COPIES)),
    **dict.fromkeys(_FLAGS, (0, 1)),
    "sizes": (0, 20),
    "bids": (NOT_YET, HIGHEST_BID),
    "plays": (0, 20),
    "let_go": (0, NUM_RANKS),
    "bombs": (0, 13),
    "passes": (0, 3),
}


def observe(state: DouDizhuState, seat: Array) -> Array:
    piles, rest = _encode(state, seat, last_cards(state))
    return jnp.concatenate([cards.counts(piles).ravel(), rest])


def last_cards(state: DouDizhuState) -> Cards:
    """[seats]: of each one's latest play; none after a pass."""
    return play_of(jnp.where(state.last == NOT_YET, PASS, state.last)).cards


@kernel
def _encode(state: DouDizhuState, seat: Array, last: Cards) -> tuple[Cards, Array]:
    to_beat = jnp.where(is_lead(state), 0, pick(last, state.winner))
    single = jnp.stack([pick(state.hands, seat), unseen(state, seat), shown(state), to_beat])
    piles = jnp.concatenate([single, from_seat(state.played, seat), from_seat(last, seat)])
    seats = state.current_player, state.landlord, state.winner
    by_seat = cards.size(state.hands), state.bids, state.plays, state.let_go
    rest = [
        state.phase == np.arange(len(Phase)),
        *(seats_on(seat, other, 3) == SEATS for other in seats),
        *(from_seat(values, seat) for values in by_seat),
        state.bombs,
        state.passes,
    ]
    return piles, jnp.concatenate([part.ravel().astype(jnp.int8) for part in rest])
