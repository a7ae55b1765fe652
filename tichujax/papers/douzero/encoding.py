"""The inputs of DouZero's networks, in the order of the paper's tables."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.actions import PASS, play_of
from tichujax.games.doudizhu.cards import BLACK_JOKER, Cards
from tichujax.games.doudizhu.rules import DouDizhuState, is_lead, unseen

LANDLORD, DOWN, UP = range(3)  # The roles are also the seats. DOWN plays after the landlord.
CARD_BITS = 54
STATE_BITS = 319, 430, 430  # by role
MOVES = 15


def card_bits(held: Cards) -> Array:
    """Encode cards as int8[..., 54]: four thresholds on each rank's count, and then the jokers."""
    flags = cards.flags(held)
    by_rank = flags[..., :BLACK_JOKER].swapaxes(-1, -2).reshape(*held.shape[:-1], -1)
    return jnp.concatenate([by_rank, flags[..., 0, BLACK_JOKER:]], -1)


def action_bits(actions: Array) -> Array:
    """Encode the cards of each action. A pass has none, and neither has the padding value -1."""
    return card_bits(play_of(jnp.where(actions < 0, PASS, actions)).cards)


def state_bits(state: DouDizhuState) -> Array:
    """Encode the current player's view as int8[430]. The landlord's is padded with zeros."""
    seat = state.current_player
    mate = jnp.where(seat == DOWN, UP, DOWN)
    hands = card_bits(state.hands[seat]), card_bits(unseen(state, seat))
    played, last = card_bits(state.played), action_bits(state.last)
    to_beat = jnp.where(is_lead(state), 0, last[state.winner])

    def size(of: Array | int, most: int) -> Array:
        return jax.nn.one_hot(cards.size(state.hands[of]) - 1, most, dtype=jnp.int8)

    bombs = jax.nn.one_hot(state.bombs, 15, dtype=jnp.int8)
    padding = np.zeros(STATE_BITS[DOWN] - STATE_BITS[LANDLORD], np.int8)
    landlord = to_beat, played[UP], played[DOWN], size(UP, 17), size(DOWN, 17), bombs, padding
    peasant = played[LANDLORD], played[mate], to_beat, last[LANDLORD], last[mate]
    sizes = size(LANDLORD, 20), size(mate, 17)
    of_landlord = jnp.concatenate([*hands, *landlord])
    of_peasant = jnp.concatenate([*hands, *peasant, *sizes, bombs])
    return jnp.where(seat == LANDLORD, of_landlord, of_peasant)


def history_bits(moves: Array) -> Array:
    """Encode the last 15 actions as int8[5, 162], three to a row, with the newest last."""
    return action_bits(moves).reshape(MOVES // 3, 3 * CARD_BITS)
