"""This module has Wizard's state, its legal actions and their effects, and its determinization.

The handlers of all phases run at every step, and `select` keeps the result of one.
"""

from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import select
from tichujax.core.dealer import Piles
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.flags import pack_flags
from tichujax.games.seats import from_seat, left_of, pick, put
from tichujax.games.tricks import state as tricks
from tichujax.games.tricks.cards import NO_CARD, NO_SUIT
from tichujax.games.tricks.resample import TrickDealer, redeal, unseen_by
from tichujax.games.tricks.state import TrickState, initial_fields, own_hand, unseen
from tichujax.games.wizard import cards
from tichujax.games.wizard.cards import BID, DECK, JESTER, NAME_TRUMP, SPECIAL, SUIT_CARDS, WIZARD

NO_BID = -1
EXACT_BID = 20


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


# Moves


@kernel
def legal_actions(state: WizardState) -> Array:
    """Return the legal mask as a uint32[3]. A finished game offers only a bid of 0."""
    phase = state.phase
    plays = jnp.where(phase == Phase.PLAY, playable(own_hand(state), state.led), 0)
    suits = jnp.where(phase == Phase.TRUMP, bits.low_bits(4), 0)
    bids = jnp.where(phase == Phase.BID, bits.below(state.round + 1), phase == Phase.OVER)
    return pack_flags([*cards.kinds(plays), (suits, 4), (bids, cards.NUM_BIDS)])


def must_follow(led: Array) -> Array:
    return (led != NO_SUIT) & (led != SPECIAL)


def playable(hand: Cards, led: Array) -> Cards:
    """Return the cards that follow suit, if any do. Wizards and jesters may always be played."""
    following = hand & pick(SUIT_CARDS, led)
    bound = must_follow(led) & ~bits.is_empty(following)
    return jnp.where(bound, following | (hand & SUIT_CARDS[SPECIAL]), hand)


def apply(state: WizardState, action: Array) -> WizardState:
    """Return the state after an action. The last card of a round scores it and ends the episode."""
    before = state = state.replace(rewards=jnp.zeros_like(state.rewards))
    state = select(before.phase == Phase.TRUMP, _name_trump(before, action - NAME_TRUMP), state)
    state = select(before.phase == Phase.BID, _bid(before, action - BID), state)
    state = select(before.phase == Phase.PLAY, _play(before, action), state)
    state = select(tricks.trick_is_full(state), tricks.collect_trick(state), state)
    return select(tricks.all_are_played(state), _score(state), state)


def _name_trump(state: WizardState, suit: Array) -> WizardState:
    return state.replace(trump=suit, phase=Phase.BID, current_player=state.leader)


def _bid(state: WizardState, tricks: Array) -> WizardState:
    seat = state.current_player
    return state.replace(
        bids=put(state.bids, seat, tricks),
        phase=jnp.where(seat == state.dealer, Phase.PLAY, Phase.BID),
        current_player=left_of(seat, len(state.bids)),
    )


def _play(state: WizardState, card: Array) -> WizardState:
    """Play a card. The first card of a trick that is no jester sets the suit."""
    suit = cards.suit_of(card)
    fails_to_follow = must_follow(state.led) & (suit != state.led) & (suit != SPECIAL)
    takes = cards.takes(card, state.top, state.trump)
    state = tricks.play_card(state, DECK, card, takes, fails_to_follow)
    return state.replace(led=jnp.where((state.led == NO_SUIT) & (card != JESTER), suit, state.led))


def _score(state: WizardState) -> WizardState:
    bids, tricks = state.bids.astype(jnp.int32), state.tricks.astype(jnp.int32)
    points = jnp.where(tricks == bids, EXACT_BID + 10 * tricks, -10 * jnp.abs(tricks - bids))
    return state.replace(
        phase=Phase.OVER,
        terminated=True,
        rewards=points,
        standing=state.standing + points,
        rounds_done=state.rounds_done + 1,
    )


def next_round(state: WizardState, deal: Deal) -> WizardState:
    """Start the next round of a whole game, and carry over the rewards and totals."""
    return new_round(deal).replace(
        rewards=state.rewards, standing=state.standing, rounds_done=state.rounds_done
    )


# Events

EVENTS = ("zero_bid", "exact_bid", "too_many_tricks", "too_few_tricks")


@kernel
def events(before: WizardState, action: Array) -> Array:
    """Return a flag for each of the `EVENTS`.

    A bid is judged at its bidder's last card, since the cards after that are forced.
    """
    seat = before.current_player
    judged = (before.phase == Phase.PLAY) & (bits.size(own_hand(before)) == 1)
    over = pick(before.tricks - before.bids, seat) + _takes_last_trick(before)
    return jnp.stack([action == BID, *(judged & x for x in (over == 0, over > 0, over < 0))])


def _takes_last_trick(state: WizardState) -> Array:
    hands = from_seat(state.hands, state.current_player)
    own, *later = (cards.lone_card(hands[seat]) for seat in range(len(hands)))
    takes = cards.takes(own, state.top, state.trump)
    for card in later:
        takes &= (card == NO_CARD) | ~cards.takes(card, own, state.trump)
    return takes


# Determinization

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
        return self.by_voids(state, cards.suit_of(cards.CARDS))
