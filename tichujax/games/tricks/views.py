"""This module has the parts of observations and of networks' inputs that trick games share."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games.base import Field
from tichujax.games.flags import Flags, one_hot, spread
from tichujax.games.seats import from_seat, pick, seats_on
from tichujax.games.tricks.cards import Deck
from tichujax.games.tricks.state import TrickState, unseen

_WIDEST = 31  # the most flags that one word is given


def as_observation(words: Array, numbers: Array, fields: dict[str, Field]) -> Array:
    """Return an observation with these fields, from its packed flags and the numbers after them."""
    num_flags = sum(math.prod(field.shape) for field in fields.values()) - len(numbers)
    return jnp.concatenate([spread(words)[:num_flags], numbers])


def for_actions(feature: Array | np.ndarray, first: int, num_actions: int) -> Array:
    """Pad a feature of the actions from `first` on with zeros, to an int8[num_actions]."""
    return jnp.pad(feature.astype(jnp.int8), (first, num_actions - first - len(feature)))


def each(values: Array, width: int = 1) -> list[Flags]:
    """Return each of the values as a group of `width` flags."""
    return [(values[i], width) for i in range(len(values))]


def card_flag(card: Array, deck: Deck) -> list[Flags]:
    cards = len(deck.names)
    return [one_hot(card - at, min(_WIDEST, cards - at)) for at in range(0, cards, _WIDEST)]


def seat_flags(state: TrickState, seat: Array, *others: Array) -> list[Flags]:
    """Return each of the `others` as one-hot flags, counted from `seat`."""
    players = len(state.trick)
    return [one_hot(seats_on(seat, other, players), players) for other in others]


def table_fields(players: int, deck: Deck, pile: tuple[int, ...]) -> dict[str, Field]:
    """Return the first fields of a trick game's observation, all of which are flags."""
    return {
        "hand": Field(pile),
        "unseen": Field(pile),  # the other hands and any stock
        "played": Field((players, *pile)),  # in this round, with the open trick
        "trick": Field((players, len(deck.names))),  # each seat's card in the open trick
        "led": Field((deck.num_suits,)),  # the suit to follow, if any
        "voids": Field((players, deck.num_suits)),  # the suits that each seat has failed to follow
        "turn": Field((players,)),  # who is to act
        "leader": Field((players,)),  # who led to the open trick
        "winner": Field((players,)),  # who holds the open trick so far
    }


def table_flags(state: TrickState, seat: Array, deck: Deck) -> list[Flags]:
    """Return the flags of the `table_fields`, with seats counted from `seat`."""
    played, trick = from_seat(state.played, seat), from_seat(state.trick, seat)
    return [
        *deck.flags(pick(state.hands, seat)),
        *deck.flags(unseen(state, seat, deck)),
        *(part for other in range(len(played)) for part in deck.flags(played[other])),
        *(part for other in range(len(trick)) for part in card_flag(trick[other], deck)),
        one_hot(state.led, deck.num_suits),
        *each(from_seat(state.voids, seat), deck.num_suits),
        *seat_flags(state, seat, state.current_player, state.leader, state.winner),
    ]
