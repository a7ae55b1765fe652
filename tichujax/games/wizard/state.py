"""This module defines Wizard's state, how a round is dealt, and how one is determinized."""

from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dealer import Piles
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.seats import put
from tichujax.games.tricks.cards import NO_SUIT
from tichujax.games.tricks.resample import TrickDealer, redeal, unseen_by
from tichujax.games.tricks.state import TrickState, initial_fields, unseen
from tichujax.games.wizard import cards
from tichujax.games.wizard.cards import CARDS, DECK, JESTER, SUIT_CARDS, WIZARD, suit_of

NO_BID = -1


class Phase(IntEnum):
    TRUMP = 0  # a wizard is turned up, so the dealer names a suit
    BID = 1
    PLAY = 2
    OVER = 3


class WizardState(TrickState):
    """The state of a game. After a led wizard `led` is SPECIAL, so no suit is to be followed."""

    round: Array  # int8: from 1, and so how many cards each seat is dealt
    dealer: Array  # int8
    turned: Array  # int8: the card that is turned up, or NO_CARD in the last round
    trump: Array  # int8: a suit, or NO_SUIT
    bids: Array  # int8[seats], or NO_BID

    standing: Array  # int32[seats]: the totals over the finished rounds
    rounds_done: Array  # int8: in this episode
    key: Array  # uint32[2]: deals the later rounds


class Deal(NamedTuple):
    hands: Cards  # [seats]
    turned: Array  # int8
    key: Array  # uint32[2]


def deal(key: Array, players: int, cards_each: Array | int) -> Deal:
    shuffle_key, later_key = jax.random.split(key)
    sizes = jnp.where(np.arange(players + 1) < players, cards_each, 1)
    piles = bits.deal(shuffle_key, DECK.full, sizes)
    turned = cards.lone_card(piles[players]).astype(jnp.int8)
    later = jax.random.bits(later_key, (2,), jnp.uint32)
    return Deal(DECK.canonical(piles[:players]), turned, later)


def new_round(deal: Deal) -> WizardState:
    """Start the round of a deal. Seat 0 bids first in round 1, and the deal moves left."""
    hands, turned, key = deal
    players, number = len(hands), bits.size(hands[0])
    dealer, leader = (number - 2) % players, (number - 1) % players
    state = WizardState(
        **initial_fields(hands, DECK.without(jnp.asarray(DECK.full), turned), leader),
        phase=jnp.where(turned == WIZARD, Phase.TRUMP, Phase.BID).astype(jnp.int8),
        round=number.astype(jnp.int8),
        dealer=dealer.astype(jnp.int8),
        turned=turned,
        trump=jnp.where(turned < JESTER, cards.suit_of(turned), NO_SUIT),
        bids=jnp.full(players, NO_BID, jnp.int8),
        standing=jnp.zeros(players, jnp.int32),
        rounds_done=jnp.int8(0),
        key=key,
    )
    return state.replace(current_player=jnp.where(turned == WIZARD, dealer, leader))


_MOST_UNSEEN = 58


@jax.jit
def resample(key: Array, state: WizardState, seat: Array) -> WizardState:
    """Deal anew all that `seat` cannot see: the other hands, the stock and the later rounds."""
    cards_key, later_key = jax.random.split(key)
    hidden = unseen_by(state, seat, unseen(state, seat, DECK) & SUIT_CARDS)
    hands = DECK.canonical(redeal(cards_key, hidden, _MOST_UNSEEN))
    later = jax.random.bits(later_key, (2,), jnp.uint32)
    return state.replace(hands=put(hands, seat, state.hands[seat]), key=later)


class WizardDealer(TrickDealer):
    deck = DECK

    def piles(self, state: WizardState, seat: Array) -> Piles:
        return self.by_voids(state, suit_of(CARDS))
