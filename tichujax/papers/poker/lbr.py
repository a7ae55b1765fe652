"""Local best response in heads-up hold'em (Lisý and Bowling 2017).

The responder tracks the agent's range, and makes the move that wins most if the hand is then called
and checked down. What it wins is a lower bound on the agent's exploitability.

Hands are scored by AIVAT over both ranges. Its value function assumes that a bet is folded to or
called, and that only checks follow. The cards' terms then cancel, and each move adds the change in
value that it was expected to make.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, history_needed
from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State, WithHistory
from tichujax.core.history import inner_game, inner_state, with_history
from tichujax.games.holdem import Holdem
from tichujax.games.holdem.actions import CALL, FOLD, NAMES
from tichujax.games.holdem.cards import HANDS, NUM_CARDS
from tichujax.papers.poker.aivat import policy_by_hand
from tichujax.papers.poker.ranges import RangeAgent
from tichujax.papers.poker.variant import Board, hand_with, variant_of
from tichujax.solve.response import AgentPolicy
from tichujax.support.errors import TichujaxError

RAISES = ("raise pot", "all-in")

# How many boards are sampled while two or more cards are to come. Moves are chosen on one sample
# and scored on another, or the sample's errors would count as a gain.
_TO_SCORE, _TO_CHOOSE, _BEFORE_THE_FLOP = 16, 96, 1024
_STREAM = 0x10CA1


class _Street(NamedTuple):
    seat: int  # the responder's
    margins: np.ndarray
    guess: np.ndarray | None  # the margins that it chooses by; None while it only calls


class LocalBestResponse:
    """A responder that considers folding, calling and these `raises`. Before `street` it calls."""

    def __init__(
        self, env: Env, agent: Agent, raises: Sequence[str] = RAISES, street: int = 0
    ) -> None:
        if not isinstance(game := inner_game(env), Holdem) or env.num_players != 2:
            raise TichujaxError(f"local best response is for heads-up holdem, not {env.full_id}")
        if unknown := [name for name in raises if name not in NAMES[CALL + 1 :]]:
            raise TichujaxError(f"{unknown[0]!r} is no raise: take from {', '.join(NAMES[2:])}")
        self.game, self.env = game, with_history(env, history_needed(agent))
        self.variant = variant_of(game)
        self.policy = AgentPolicy.of(agent, game)
        self.street = street
        self.raises = [NAMES.index(name) for name in raises]
        if not self.policy.is_exact:
            raise TichujaxError("the agent draws its moves, and has no probabilities(state)")

    def winnings(self, number: int, seed: int = 0) -> float:
        """Play one hand, and return the chips won. The hand's number decides the seat."""
        dealer, random = (np.random.default_rng([_STREAM, seed, number, n]) for n in range(2))
        deck, seat = dealer.permutation(NUM_CARDS), number % 2
        state: State = self.game.start(held := deck[:4].reshape(2, 2), deck[4:9])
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
                probs = self._choices(state, street.guess, theirs)
            else:
                probs = self._probs(state)
            values = self._action_values(state, margins, theirs)
            after = mine @ (probs * values)[:, : CALL + 1].sum(1)
            for size in range(CALL + 1, len(NAMES)):
                if (raising := mine * probs[:, size]).any():
                    after -= self._expected(street, self.env.step(state, size), theirs, raising)
            gain = after - (0 if is_first else self._expected(street, state, mine, theirs))
            sign = 1 if mover == seat else -1
            total += sign * gain / (mine @ self.variant.compatible_weight(theirs))
            sums = probs[hand_with(held[mover])].cumsum()
            action = sums.searchsorted(dealer.random() * sums[-1], "right")
            ranges[mover] *= probs[:, action]
            state = self.env.step(state, np.int32(action))
        return float(total)

    def _expected(
        self, street: _Street, state: State, mine: np.ndarray, theirs: np.ndarray
    ) -> float:
        """Return the mover's value over both ranges, if it folds or else checks down."""
        values = self._action_values(state, street.margins, theirs)
        folds: np.ndarray = np.zeros(len(HANDS))
        if state.current_player != street.seat:
            folds = self._probs(state)[:, FOLD] if inner_state(state).betting.to_call else folds
        elif street.guess is not None and inner_state(state).betting.to_call:
            guessed = self._action_values(state, street.guess, theirs)
            folds = 1.0 * (guessed[:, FOLD] > guessed[:, CALL])
        return float(mine @ (folds * values[:, FOLD] + (1 - folds) * values[:, CALL]))

    def _choices(self, state: State, margins: np.ndarray | None, theirs: np.ndarray) -> np.ndarray:
        """Return the responder's pure strategy, one-hot as [hands, num_actions]."""
        if margins is None:
            return np.eye(len(NAMES))[[CALL] * len(HANDS)]
        legal = self.env.legal_action_mask(state)
        values = self._action_values(state, margins, theirs)
        options = np.array([action for action in (CALL, FOLD, *self.raises) if legal[action]])
        for action in options[options > CALL]:
            folding = theirs * self._probs(self.env.step(state, np.int32(action)))[:, FOLD]
            pot_share = int(inner_state(state).betting.paid.max())
            won = pot_share * self.variant.compatible_weight(folding)
            values[:, action] += won - self._action_values(state, margins, folding)[:, action]
        return np.eye(len(NAMES))[options[values[:, options].argmax(1)]]

    def _action_values(self, state: State, margins: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Return the mover's counterfactual values, [hands, num_actions], if only calls follow."""
        state = inner_state(state)
        betting, totals = jax.device_get((state.betting, self.game.raise_totals(state)))
        levels = betting.paid.max() + np.maximum(totals - betting.street_bets.max(), 0)
        values = np.outer(margins @ theirs.astype(np.float32), levels).astype(float)
        values[:, FOLD] = -betting.paid[betting.seat] * self.variant.compatible_weight(theirs)
        return values

    def _probs(self, state: State) -> np.ndarray:
        """Return the agent's strategy, [hands, num_actions]."""
        if isinstance(self.policy.agent, RangeAgent):
            return self.policy.agent.by_hand(state)
        return np.nan_to_num(_by_hand(self.env, self.policy, state))

    def _guess(
        self, board: Board, exact: np.ndarray, random: np.random.Generator
    ) -> np.ndarray | None:
        """Return the margins by which the responder chooses, or None while it only calls."""
        if self.variant.open_cards.index(len(board)) < self.street:
            return None
        if len(board) > 3:
            return exact
        return self._margins(board, _TO_CHOOSE, random) if board else self._first_guess

    @cached_property
    def _first_guess(self) -> np.ndarray:
        return self._margins((), _BEFORE_THE_FLOP, np.random.default_rng(_STREAM))

    def _margins(self, board: Board, count: int, random: np.random.Generator) -> np.ndarray:
        """Return [hands, hands]: the first's probability of winning less that of losing."""
        left, missing = self.variant.cards_after(board), 5 - len(board)
        rests = [[card] for card in left] if missing == 1 else [[]]
        if missing > 1:
            rests = [random.choice(left, missing, replace=False).tolist() for _ in range(count)]
        unblocked = math.comb(len(left) - 4, missing) / math.comb(len(left), missing)
        return self.variant.margins([(*board, *rest) for rest in rests]) / (unblocked * len(rests))


@jit_method
def _by_hand(env: Env, policy: AgentPolicy, state: State) -> Array:
    return policy_by_hand(env, policy, state, jnp.asarray(HANDS))
