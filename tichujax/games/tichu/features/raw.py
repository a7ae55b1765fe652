"""The plain facts that the network `deep` reads besides the other features, as 337 flags."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games.tichu import cards
from tichujax.games.tichu.cards import ACE, NUM_RANKS
from tichujax.games.tichu.features.naming import LAYERS, NATURALS, RANKS, SEATS, Named, each
from tichujax.games.tichu.observation import gifts_received
from tichujax.games.tichu.state import TichuState, from_seat, of_seat

_RANKS = np.arange(NUM_RANKS, dtype=np.uint32)
_PLAIN = np.arange(2, ACE + 1)
_HAND_SIZES = 5, 7, 8, 10, 11, 12, 13  # the steps that the basic features leave out


def raw_features(state: TichuState) -> Array:
    """Return each seat's played ranks, the gifts, the wish, and the sizes of table and hands."""
    return jnp.concatenate([x.ravel().astype(jnp.int8) for x in named_raw_features(state).values()])


def named_raw_features(state: TichuState) -> Named:
    seat, lengths = state.mover, range(1, 10)
    once, twice, thrice, _ = (x[:, None] for x in cards.layers(from_seat(state.played, seat)))
    plain = _RANKS[_PLAIN]
    played = jnp.concatenate([once >> _RANKS, twice >> plain, thrice >> plain], -1) & 1
    gifts = jnp.append(of_seat(state.gifts, seat), gifts_received(state, seat)).astype(jnp.int32)
    gift_ranks = jnp.where(gifts < 0, -1, cards.rank_of(gifts))[:, None] == np.arange(NUM_RANKS)
    length, sizes = cards.size(state.table_cards), from_seat(cards.size(state.hands), seat)
    return {
        each("{} has played {}", SEATS, sum(LAYERS[:3], ())): played,
        each("gift {} {} is {}", ("to", "from"), SEATS[1:], RANKS): gift_ranks,
        each("the open wish is {}", NATURALS): state.wish == _PLAIN,
        each("this round's wish was {}", NATURALS): state.wished == _PLAIN,
        each("table's play is longer than {}", lengths): length > np.array(lengths),
        each("{} has at most {} left", SEATS, _HAND_SIZES): sizes[:, None] <= np.array(_HAND_SIZES),
    }
