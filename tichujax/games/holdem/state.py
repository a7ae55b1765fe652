"""This module defines the state of a hand of hold'em, its moves, and how one is determinized."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.state import State
from tichujax.games.holdem import betting as chips
from tichujax.games.holdem import cards
from tichujax.games.holdem.betting import Betting, Stakes
from tichujax.games.holdem.cards import NO_CARD, OPEN_CARDS, hand_strength

NO_MOVE, FOLDED, CALLED = -2, -1, 0  # in place of the chips that a raise adds to the call

_MUCKED = 2**30  # more than any hand's strength
_MOVES_A_SEAT = 12


class HoldemState(State):
    """The state of a hand. All cards are dealt at once, and the street says which are open."""

    hands: Array  # int8[seats, 2]
    board: Array  # int8[5]
    mucks: Array  # bool[seats]: will not show at a showdown, as a hand history may tell
    strengths: Array  # int32[seats]: at a showdown
    betting: Betting
    moves: Array  # int32[12 * seats]: the hand's first moves, and then NO_MOVE

    @property
    def open_board(self) -> Array:
        """The board as an int8[5], with NO_CARD for the cards to come."""
        count = OPEN_CARDS @ (np.arange(len(OPEN_CARDS)) == self.betting.street)
        hidden = (np.arange(5) >= count) & ~self.betting.showdown
        return self.board * ~hidden + np.int8(NO_CARD) * hidden

    @property
    def shown(self) -> Array:
        """A bool[seats] of the hands that all seats have seen."""
        return self.betting.showdown & ~self.betting.folded & ~self.mucks

    @property
    def muck_ranks(self) -> Array:
        """The int32[seats] that `new_hand` was given as `mucks`."""
        return jnp.maximum(-_MUCKED - self.strengths, self.mucks)

    def with_cards(self, hands: Array, board: Array) -> Self:
        """Return the state with the same betting and other cards."""
        hands, board = jnp.asarray(hands, jnp.int8), jnp.asarray(board, jnp.int8)
        seven = jnp.concatenate([hands, jnp.broadcast_to(board, (len(hands), 5))], 1)
        strengths = hand_strength(seven) - self.mucks * _MUCKED
        return self.replace(hands=hands, board=board, strengths=strengths)


def new_hand(hands: Array, board: Array, stakes: Stakes, mucks: Array) -> HoldemState:
    """Start a hand. `mucks` is 0 for a seat that will show at a showdown, and 1 for one that won't.

    A greater number marks a hand that is given up: it loses to every hand with a smaller one.
    """
    betting, nothing = chips.post_blinds(stakes), jnp.zeros(len(hands), jnp.int32)
    no, moves = jnp.bool_(False), jnp.full(_MOVES_A_SEAT * len(hands), NO_MOVE, jnp.int32)
    common = betting.seat, nothing, no, no
    state = HoldemState(*common, hands, board, mucks > 0, nothing, betting, moves)
    state = state.with_cards(hands, board)
    strengths = jnp.where(mucks > 1, -_MUCKED - mucks, state.strengths)
    return _with_betting(state.replace(strengths=strengths), betting)


def apply_move(state: HoldemState, folds: Array, total: Array) -> HoldemState:
    """Make a legal move: fold, or else raise to `total` for the street, or call if that is 0."""
    move = jnp.where(folds, FOLDED, jnp.maximum(total - state.betting.street_bets.max(), CALLED))
    due = np.arange(len(state.moves)) == (state.moves != NO_MOVE).sum()
    state = state.replace(moves=jnp.where(due, move, state.moves))
    return _with_betting(state, chips.act(state.betting, folds, total))


def _with_betting(state: HoldemState, betting: Betting) -> HoldemState:
    state = state.replace(betting=betting, current_player=betting.seat, terminated=betting.over)
    return state.replace(rewards=result(state).astype(jnp.float32))


def result(state: HoldemState) -> Array:
    """Return the chips that each seat has won, which are 0 until the hand is over."""
    return state.betting.over * chips.winnings(state.betting, state.strengths)


def resample(key: Array, state: HoldemState, seat: Array) -> HoldemState:
    """Deal anew the cards that `seat` has not seen, uniformly and without regard to the bets."""
    players = len(state.hands)
    seen = state.shown | (np.arange(players) == seat)
    known = jnp.append(jnp.where(seen[:, None], state.hands, NO_CARD), state.open_board)
    dealt = jax.lax.select(known == NO_CARD, cards.draw(key, cards.flags(known), len(known)), known)
    state = state.replace(mucks=state.mucks & state.betting.showdown & ~state.betting.folded)
    return state.with_cards(dealt[:-5].reshape(players, 2), dealt[-5:])
