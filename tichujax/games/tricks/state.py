"""This module has the hands and the trick, and moves a card from one to the other."""

from typing import Any, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core import State
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.seats import NOBODY, left_of, pick, put
from tichujax.games.tricks.cards import NO_CARD, NO_SUIT, Deck


class TrickState(State):
    """The state of a trick game. Arrays by seat use absolute seats, and piles are canonical."""

    phase: Array  # int8: the game's Phase

    hands: Cards  # [seats]
    played: Cards  # [seats]: in this round, the open trick included
    unshown: Cards  # all that has not been face up: the hands and any stock
    voids: Array  # int8[seats]: a bit for each suit that a seat has failed to follow
    tricks: Array  # int8[seats]: how many each has taken

    trick: Array  # int8[seats]: each seat's card in the open trick, or NO_CARD
    last_trick: Array  # int8[seats]
    leader: Array  # int8: of the open trick
    led: Array  # int8: the suit to follow, or NO_SUIT
    top: Array  # int8: the card that holds the trick so far, or NO_CARD
    winner: Array  # int8: who played it, or NOBODY


T = TypeVar("T", bound=TrickState)


def initial_fields(
    hands: Cards, unshown: Cards | np.ndarray, leader: Array | int
) -> dict[str, Any]:
    """Return the fields of a `TrickState` before any move, except the phase."""
    players = len(hands)
    return {
        "current_player": jnp.int32(leader),
        "rewards": jnp.zeros(players, jnp.float32),
        "terminated": jnp.bool_(False),
        "illegal": jnp.bool_(False),
        "hands": hands,
        "played": jnp.zeros_like(hands),
        "unshown": jnp.asarray(unshown),
        "voids": jnp.zeros(players, jnp.int8),
        "tricks": jnp.zeros(players, jnp.int8),
        "trick": jnp.full(players, NO_CARD, jnp.int8),
        "last_trick": jnp.full(players, NO_CARD, jnp.int8),
        "leader": jnp.int8(leader),
        "led": jnp.int8(NO_SUIT),
        "top": jnp.int8(NO_CARD),
        "winner": jnp.int8(NOBODY),
    }


def own_hand(state: TrickState) -> Cards:
    return pick(state.hands, state.current_player)


def unseen(state: TrickState, seat: Array, deck: Deck) -> Cards:
    """Return the cards that `seat` has not seen: the other hands and any stock."""
    return deck.canonical(state.unshown & ~pick(state.hands, seat))


def is_void(voids: Array, suit: Array | np.ndarray | int) -> Array:
    return bits.has(voids, suit)


def yet_to_play(state: TrickState) -> Array:
    """Return a bool[seats] of who plays to this trick after the current player."""
    return (state.trick == NO_CARD) & (np.arange(len(state.trick)) != state.current_player)


def play_card(state: T, deck: Deck, card: Array, takes: Array, fails_to_follow: Array) -> T:
    """Put the current player's card on the trick, and pass the turn to the left."""
    seat = state.current_player
    void = jnp.where(fails_to_follow, bits.bit(state.led), 0).astype(jnp.int8)
    return state.replace(
        hands=put(state.hands, seat, deck.without(own_hand(state), card)),
        played=put(state.played, seat, deck.plus(pick(state.played, seat), card)),
        unshown=deck.without(state.unshown, card),
        voids=put(state.voids, seat, pick(state.voids, seat) | void),
        trick=put(state.trick, seat, card),
        top=jnp.where(takes, card, state.top),
        winner=jnp.where(takes, seat, state.winner),
        current_player=left_of(seat, len(state.trick)),
    )


def trick_is_full(state: TrickState) -> Array:
    return (state.trick != NO_CARD).all()


def all_are_played(state: TrickState) -> Array:
    return bits.is_empty(bits.union(state.hands))


def collect_trick(state: T) -> T:
    """Give the trick to its winner, who leads to the next."""
    return state.replace(
        tricks=state.tricks + (np.arange(len(state.tricks)) == state.winner),
        last_trick=state.trick,
        trick=jnp.full_like(state.trick, NO_CARD),
        current_player=state.winner,
        leader=state.winner,
        led=NO_SUIT,
        top=NO_CARD,
        winner=NOBODY,
    )
