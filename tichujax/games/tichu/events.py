"""What is counted to describe how someone plays."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import Kind
from tichujax.games.tichu.state import NOBODY, Phase, TichuState, of_seat, still_in

EVENTS = (
    *(kind.name.lower() for kind in Kind if kind <= Kind.GRAND_TICHU),
    "tichu_won",
    "grand_tichu_won",
    "double_victory",
)

# For one player and one round, from 22 million rounds on Brettspielwelt as counted by the
# frohlfing/tichu project. A double victory counts for the player who completes it.
HUMAN_RATES = {
    "tichu": 0.139,
    "grand_tichu": 0.078,
    "tichu_won": 0.139 * 0.73,
    "grand_tichu_won": 0.078 * 0.62,
    "double_victory": 0.237 / 4,
}


@kernel
def events(before: TichuState, kind: Array, after: TichuState) -> Array:
    """bool[EVENTS] for the seat that moved. Only a pass in a trick counts as a pass."""
    counted = (kind != Kind.PASS) | (before.phase == Phase.FOLLOW)
    did = counted & (kind == np.arange(Kind.GRAND_TICHU + 1))
    went_first = (before.first_out == NOBODY) & (after.first_out != NOBODY)
    won = went_first & (of_seat(before.calls, before.current_player) == np.array([1, 2]))
    double = (after.round > before.round) & (cards.count(still_in(before)) == 3)
    return jnp.concatenate([did, won, double[None]])
