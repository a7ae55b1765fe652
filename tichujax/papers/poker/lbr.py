"""Local best response in heads-up hold'em (Lisý and Bowling, 2017).

It follows the agent's range, and makes the move that wins most if the hand is then called and
checked down. What it wins is a lower bound on the agent's exploitability.

A hand is scored by AIVAT over both ranges, which expects a bet to be folded to or called, and then
only checks. The cards' terms cancel, and each move adds the change that it was expected to make.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, history_needed
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, WithHistory
from tichujax.core.history import inner_game, inner_state, with_history
from tichujax.games.holdem import Holdem
from tichujax.games.holdem.actions import CALL, FOLD, NAMES
from tichujax.games.holdem.cards import HANDS, NUM_CARDS
from tichujax.papers.poker.ranges import RangeAgent
from tichujax.papers.poker.variant import Board, variant_of
from tichujax.solve.response import Asked, asked_with
from tichujax.support.errors import TichujaxError

RAISES = ("raise pot", "all-in")

# Boards that are drawn while two or more cards are to come. A hand is scored by others than its
# moves are chosen by, or their errors would count as a gain.
_TO_SCORE, _TO_CHOOSE, _BEFORE_THE_FLOP = 16, 96, 1024
_STREAM = 0x10CA1


class _Street(NamedTuple):
    seat: int  # the response's
    margins: np.ndarray
    guess: Any  # the margins that it chooses by; None while it only calls


class LocalResponse:
    """It considers folding, calling, and these `raises`. Before `street`, it only calls."""

    def __init__(
        self, env: Env, agent: Agent, raises: Sequence[str] = RAISES, street: int = 0
    ) -> None:
        if not isinstance(game := inner_game(env), Holdem) or env.num_players != 2:
            raise TichujaxError(f"local best response is for heads-up holdem, not {env.full_id}")
        if unknown := [name for name in raises if name not in NAMES[CALL + 1 :]]:
            raise TichujaxError(f"{unknown[0]!r} is no raise: take from {', '.join(NAMES[2:])}")
        self.game, self.env = game, with_history(env, history_needed(agent))
        self.variant, self.asked, self.street = variant_of(game), Asked.of(agent, game), street
        self.raises = [NAMES.index(name) for name in raises]
        if not self.asked.is_exact:
            raise TichujaxError("the agent draws its moves, and has no probabilities(state)")

    def winnings(self, number: int, seed: int = 0) -> float:
        """In chips, in the hand of this number. It takes the two seats in turn."""
        dealer, random = (np.random.default_rng([_STREAM, seed, number, n]) for n in range(2))
        deck, seat = dealer.permutation(NUM_CARDS), number % 2
        state: Any = self.game.start(held := deck[:4].reshape(2, 2), deck[4:9])
        state = self.env.begin(state) if isinstance(self.env, WithHistory) else state
        ranges, board, total = np.ones((2, len(HANDS))), None, 0.0
        while not state.terminated:
            mover, cards = int(state.current_player), np.asarray(inner_state(state).open_board)
            is_first = board is None
            if board != (board := tuple(cards[cards >= 0].tolist())):
                ranges = ranges * self.variant.unblocked(board)
                margins = self._margins(board, _TO_SCORE, random)
                street = _Street(seat, margins, self._guess(board, margins, random))
            mine, theirs = ranges[mover], ranges[1 - mover]
            if mover == seat:
                chances = self._choices(state, street.guess, theirs)
            else:
                chances = self._chances(state)
            worth = self._worth(state, margins, theirs)
            after = mine @ (chances * worth)[:, : CALL + 1].sum(1)
            for size in range(CALL + 1, len(NAMES)):
                if (raising := mine * chances[:, size]).any():
                    after -= self._expected(street, self.env.step(state, size), theirs, raising)
            gain = after - (0 if is_first else self._expected(street, state, mine, theirs))
            total += (1 if mover == seat else -1) * gain / (mine @ self.variant.facing(theirs))
            sums = chances[self.variant.hand_with(held[mover])].cumsum()
            action = sums.searchsorted(dealer.random() * sums[-1], "right")
            ranges[mover] *= chances[:, action]
            state = self.env.step(state, np.int32(action))
        return float(total)

    def _expected(self, street: _Street, state: Any, mine: np.ndarray, theirs: np.ndarray) -> float:
        """The mover's chips, summed over both ranges, if what it does not fold is checked down."""
        worth = self._worth(state, street.margins, theirs)
        folds: np.ndarray = np.zeros(len(HANDS))
        if state.current_player != street.seat:
            folds = self._chances(state)[:, FOLD] if inner_state(state).betting.to_call else folds
        elif street.guess is not None and inner_state(state).betting.to_call:
            guessed = self._worth(state, street.guess, theirs)
            folds = 1.0 * (guessed[:, FOLD] > guessed[:, CALL])
        return float(mine @ (folds * worth[:, FOLD] + (1 - folds) * worth[:, CALL]))

    def _choices(self, state: Any, margins: Any, theirs: np.ndarray) -> np.ndarray:
        """float[hands, num_actions]: 1 for the move that each hand makes."""
        if margins is None:
            return np.eye(len(NAMES))[[CALL] * len(HANDS)]
        legal, worth = self.env.legal_action_mask(state), self._worth(state, margins, theirs)
        options = np.array([action for action in (CALL, FOLD, *self.raises) if legal[action]])
        for action in options[options > CALL]:
            folding = theirs * self._chances(self.env.step(state, np.int32(action)))[:, FOLD]
            won = int(inner_state(state).betting.paid.max()) * self.variant.facing(folding)
            worth[:, action] += won - self._worth(state, margins, folding)[:, action]
        return np.eye(len(NAMES))[options[worth[:, options].argmax(1)]]

    def _worth(self, state: Any, margins: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """float[hands, num_actions]: the mover's counterfactual chips, if only calls follow."""
        state = inner_state(state)
        betting, totals = jax.device_get((state.betting, self.game.raise_totals(state)))
        levels = betting.paid.max() + np.maximum(totals - betting.street_bets.max(), 0)
        worth = np.outer(margins @ theirs.astype(np.float32), levels).astype(float)
        worth[:, FOLD] = -betting.paid[betting.seat] * self.variant.facing(theirs)
        return worth

    def _chances(self, state: Any) -> np.ndarray:
        """The agent's, float[hands, num_actions]."""
        if isinstance(self.asked.agent, RangeAgent):
            return self.asked.agent.by_hand(state)
        return np.nan_to_num(_by_hand(self.env, self.asked, state))

    def _guess(self, board: Board, exact: np.ndarray, random: np.random.Generator) -> Any:
        if self.variant.open_cards.index(len(board)) < self.street:
            return None
        if len(board) > 3:
            return exact
        return self._margins(board, _TO_CHOOSE, random) if board else self._first_guess

    @cached_property
    def _first_guess(self) -> np.ndarray:
        return self._margins((), _BEFORE_THE_FLOP, np.random.default_rng(_STREAM))

    def _margins(self, board: Board, count: int, random: np.random.Generator) -> np.ndarray:
        """float32[hands, hands]: how much likelier the first is to win than to lose."""
        left, missing = self.variant.cards_after(board), 5 - len(board)
        rests = [[card] for card in left] if missing == 1 else [[]]
        if missing > 1:
            rests = [random.choice(left, missing, replace=False).tolist() for _ in range(count)]
        unblocked = math.comb(len(left) - 4, missing) / math.comb(len(left), missing)
        return self.variant.margins([(*board, *rest) for rest in rests]) / (unblocked * len(rests))


@jit_method
def _by_hand(env: Env, asked: Asked, state: Any) -> Array:
    return asked_with(env, asked, state, jnp.asarray(HANDS))
