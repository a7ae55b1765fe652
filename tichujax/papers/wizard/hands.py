"""The features of a hand, which count its cards in eleven categories."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.tricks.cards import NO_SUIT
from tichujax.games.tricks.state import own_hand
from tichujax.games.wizard import cards
from tichujax.games.wizard.cards import ACE, CARDS, DECK, JACK, JESTER, KING, WIZARD
from tichujax.games.wizard.rules import WizardState

PLAYERS, ROUNDS = 4, 15
COPIES = np.array([bits.pack(places) for places in DECK.places])  # Cards, by card

_SUITED, _RANK = CARDS < JESTER, cards.rank_of(CARDS)
_PLAIN_BANDS, _TRUMP_BANDS = (5, JACK, KING, ACE), (5, JACK, KING)  # where each category starts
_CATEGORIES = 2 + len(_PLAIN_BANDS) + 1 + len(_TRUMP_BANDS) + 1
_SCALE = 3  # This brings a category's share of a hand to about unit size.
NUM_BID_FEATURES = _CATEGORIES + 2


def card_features(trump: Array) -> Array:
    """Return float32[cards, n]: each card's one-hot category, its plain rank and its trump rank."""
    bands = 2 + np.digitize(_RANK, _PLAIN_BANDS)
    plain = np.select([CARDS == JESTER, CARDS == WIZARD], [0, 1], bands)
    trumps = 3 + len(_PLAIN_BANDS) + np.digitize(_RANK, _TRUMP_BANDS)
    height, none, flags = _SUITED * _RANK / ACE, np.zeros(len(CARDS)), np.eye(_CATEGORIES)
    as_trump = np.column_stack([flags[trumps], none, height]).astype(np.float32)
    as_plain = np.column_stack([flags[plain], height, none]).astype(np.float32)
    return jnp.where((cards.suit_of(CARDS) == trump)[:, None], as_trump, as_plain)


def summary(hand: Cards, trump: Array) -> Array:
    """Return the sum of the features of the hand's cards."""
    return (bits.size(hand & COPIES)[:, None] * card_features(trump)).sum(0)


def bid_features(state: WizardState) -> Array:
    """Return float32[NUM_BID_FEATURES] for the current player's hand. Earlier bids are left out."""
    shares = summary(own_hand(state), state.trump)[:_CATEGORIES] / state.round
    setting = jnp.stack([2 * state.round / ROUNDS - 1, state.trump == NO_SUIT])
    return jnp.append(_SCALE * (shares - 1 / _CATEGORIES), setting).astype(jnp.float32)
