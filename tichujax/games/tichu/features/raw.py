"""The plain facts that the network `deep` reads besides the other features, as 337 flags."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games.tichu import cards
from tichujax.games.tichu.cards import ACE, NUM_RANKS
from tichujax.games.tichu.observation import gifts_received
from tichujax.games.tichu.state import TichuState, from_seat, of_seat

_RANKS = np.arange(NUM_RANKS, dtype=np.uint32)
_PLAIN = np.arange(2, ACE + 1)
_HAND_SIZES = np.array([5, 7, 8, 10, 11, 12, 13])  # the steps that the basic features leave out


def raw_features(state: TichuState) -> Array:
    """Return each seat's played ranks, the gifts, the wish, and the sizes of table and hands."""
    seat = state.mover
    once, twice, thrice, _ = (x[:, None] for x in cards.layers(from_seat(state.played, seat)))
    plain = _RANKS[_PLAIN]
    gifts = jnp.concatenate([of_seat(state.gifts, seat), gifts_received(state, seat)]).astype(
        jnp.int32
    )
    flags = [
        jnp.concatenate([once >> _RANKS, twice >> plain, thrice >> plain], -1) & 1,
        jnp.where(gifts < 0, -1, cards.rank_of(gifts))[:, None] == np.arange(NUM_RANKS),
        state.wish == _PLAIN,
        state.wished == _PLAIN,
        cards.size(state.table_cards) > np.arange(1, 10),
        from_seat(cards.size(state.hands), seat)[:, None] <= _HAND_SIZES,
    ]
    return jnp.concatenate([x.ravel().astype(jnp.int8) for x in flags])
