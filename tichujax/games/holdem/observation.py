"""What one seat knows, as one int32 vector. Seats are counted from the observer, to its left."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.env import Bounds
from tichujax.games.holdem import cards
from tichujax.games.holdem.betting import MOST_CHIPS
from tichujax.games.holdem.cards import NUM_CARDS, STREETS
from tichujax.games.holdem.state import HoldemState


def fields(players: int) -> dict[str, tuple[int, ...]]:
    return {
        "hand": (NUM_CARDS,),
        "board": (3, NUM_CARDS),  # the flop, the turn and the river
        "street": (len(STREETS),),
        "button": (players,),
        "to_act": (players,),
        "folded": (players,),
        "waiting": (players,),
        # Numbers
        "raises": (len(STREETS), players),
        "bets": (len(STREETS), players),
        "behind": (players,),
        "pot": (),
        "min_raise": (),
    }


def bounds(players: int) -> Bounds:
    chips = dict.fromkeys(("bets", "behind", "pot", "min_raise"), (0, players * MOST_CHIPS))
    return dict.fromkeys(fields(players), (0, 1)) | chips | {"raises": (0, 127)}


def from_seat(values: Array, seat: Array) -> Array:
    """The last axis, counted from `seat`."""
    players = values.shape[-1]
    return jnp.asarray(values)[..., (seat + np.arange(players)) % players]


def observe(state: HoldemState, seat: Array) -> Array:
    betting, board, seats = state.betting, state.open_board, np.arange(len(state.hands))
    by_seat = [
        seats == seats[-1],
        (seats == betting.seat) & ~state.terminated,
        betting.folded,
        betting.waiting,
        betting.raises,
        betting.bets,
        betting.behind,
    ]
    parts = [
        cards.flags(state.hands[seat]),
        *map(cards.flags, (board[:3], board[3:4], board[4:])),
        np.arange(len(STREETS)) == betting.street,
        *(from_seat(values, seat) for values in by_seat),
        betting.pot,
        jnp.maximum(betting.last_raise, betting.stakes.min_bet),
    ]
    return jnp.concatenate([part.ravel().astype(jnp.int32) for part in parts])
