"""Dealing anew all that one seat cannot see: the other hands, the stock and the later rounds."""

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.core.dealer import Piles
from tichujax.games.tricks.dealer import TrickDealer
from tichujax.games.tricks.redeal import redeal, unseen_by
from tichujax.games.tricks.seats import put
from tichujax.games.tricks.state import unseen
from tichujax.games.wizard.cards import CARDS, DECK, SUIT_CARDS, suit_of
from tichujax.games.wizard.state import WizardState

_MOST_UNSEEN = 58


@jax.jit
def resample(key: Array, state: WizardState, seat: Array) -> WizardState:
    cards_key, later_key = jax.random.split(key)
    hidden = unseen_by(state, seat, unseen(state, seat, DECK) & SUIT_CARDS)
    hands = DECK.tidy(redeal(cards_key, hidden, _MOST_UNSEEN))
    return state.replace(
        hands=put(hands, seat, state.hands[seat]), key=jax.random.bits(later_key, (2,), jnp.uint32)
    )


class WizardDealer(TrickDealer):
    deck = DECK

    def piles(self, state: WizardState, seat: Array) -> Piles:
        return self.by_voids(state, suit_of(CARDS))
