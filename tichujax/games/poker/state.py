"""This module defines the state of a hand of poker in which each player has one card."""

import jax.numpy as jnp
from jax import Array

from tichujax.core import State

JACK = 11  # the lowest rank
RANKS, SUITS = "JQKA", "sh"
NO_MOVE, FOLDED, CALLED = -2, -1, 0  # in place of the chips of a raise


class PokerState(State):
    cards: Array  # int32[num_players, 2]: rank and suit
    board: Array  # int32[rounds - 1, 2]: dealt at once, and turned up for the second round
    round: Array  # int32
    paid: Array  # int32[num_players]: chips in the pot, the ante included
    folded: Array  # bool[num_players]
    waiting: Array  # bool[num_players]: has yet to act in this round, or to answer a raise
    moves: Array  # int32[rounds, turns]: the chips of a raise, or CALLED, FOLDED or NO_MOVE

    @property
    def shown(self) -> Array:
        """A bool[num_players] of the seats whose cards lie open at the showdown."""
        return self.terminated & ~self.illegal & ~self.folded & ((~self.folded).sum() > 1)


def best_hands(state: PokerState) -> Array:
    """Tell which unfolded seats would win: a pair with the board, or else the highest card."""
    ranks = state.cards[:, 0]
    pairs = (ranks[:, None] == state.board[:, 0]).any(1)
    strength = jnp.where(state.folded, 0, ranks + 100 * pairs)
    return strength == strength.max()


def to_call(state: PokerState) -> Array:
    return state.paid.max() - state.paid[state.current_player]


def card_name(rank: int, suit: int) -> str:
    return RANKS[rank - JACK] + SUITS[suit]
