"""What is counted to describe how someone plays."""

import jax.numpy as jnp
from jax import Array

from tichujax.games.doppelkopf.actions import CALL, DECLARE
from tichujax.games.doppelkopf.cards import Contract, club_queens
from tichujax.games.doppelkopf.state import KONTRA, RE, DoppelkopfState
from tichujax.games.tricks.state import own_hand

EVENTS = ("wedding", "silent_wedding", "solo", "re", "kontra", "raise")


def events(before: DoppelkopfState, action: Array) -> Array:
    wedding = DECLARE + Contract.WEDDING
    return jnp.stack(
        [
            action == wedding,
            (action == DECLARE + Contract.NORMAL) & (club_queens(own_hand(before)) == 2),
            (wedding < action) & (action < CALL),
            action == CALL + RE,
            action == CALL + KONTRA,
            action > CALL + KONTRA,
        ]
    )
