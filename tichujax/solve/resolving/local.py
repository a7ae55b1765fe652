"""Local best response in heads-up hold'em (Lisý and Bowling, 2017).

It follows the agent's range, and makes the move that wins most if the hand is then called and
checked down. What it wins is a lower bound on the agent's exploitability.

A hand is scored as AIVAT would, with that same supposition as the expectation: the cards' terms
cancel, and each move adds the change that it was expected to make.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, history_needed
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, WithHistory
from tichujax.core.history import inner_game, inner_state, with_history
from tichujax.games.holdem import Holdem, cards
from tichujax.games.holdem.actions import CALL, FOLD, NAMES
from tichujax.games.holdem.cards import HANDS, NO_CARD, hand_index
from tichujax.games.holdem.strength import strengths_on
from tichujax.solve.asking import Asked, asked_with
from tichujax.solve.resolving.ranges import RangeAgent
from tichujax.solve.spots.spot import unblocked
from tichujax.support.errors import TichujaxError

RAISES = ("raise pot", "all-in")

_RUNOUTS = 128
_STREAM = 0x10CA1


class LocalResponse:
    """It considers folding, calling, and these `raises`. Before `street`, it only calls."""

    def __init__(
        self, env: Env, agent: Agent, raises: Sequence[str] = RAISES, street: int = 0
    ) -> None:
        if not isinstance(inner_game(env), Holdem) or env.num_players != 2:
            raise TichujaxError(f"local best response is for heads-up holdem, not {env.full_id}")
        if unknown := [name for name in raises if name not in NAMES[CALL + 1 :]]:
            raise TichujaxError(f"{unknown[0]!r} is no raise: take from {', '.join(NAMES[2:])}")
        self.env: Any = with_history(env, history_needed(agent))
        self.asked, self.street = Asked.of(agent, inner_game(env)), street
        self.raises = [NAMES.index(name) for name in raises]
        if not self.asked.is_exact:
            raise TichujaxError("the agent draws its moves, and has no probabilities(state)")

    def winnings(self, number: int, seed: int = 0) -> float:
        """In chips, in the hand of this number. It takes the two seats in turn."""
        dealer, seat = np.random.default_rng([_STREAM, seed, number]), number % 2
        deck, tickets = dealer.permutation(cards.NUM_CARDS), dealer.random(self.env.max_steps)
        state = inner_game(self.env).start(deck[:4].reshape(2, 2), deck[4:9])  # type: ignore[attr-defined]
        state = self.env.begin(state) if isinstance(self.env, WithHistory) else state
        own, theirs = deck[2 * seat :][:2], hand_index(*deck[2 - 2 * seat :][:2])
        weights, street, total = np.ones(len(HANDS)), -1, None
        for ticket in tickets:
            now = jax.device_get(inner_state(state))
            if now.terminated:
                break
            if now.betting.street != street:
                street, board = now.betting.street, np.asarray(now.open_board)
                weights = weights * unblocked([*own, *board])
                # One sample to choose by and one to score by, or its errors would be a gain.
                guess, margins = _margins(
                    own, board, dealer.integers(2**32, size=2, dtype=np.uint32)
                )
            worth = self._worth(state, seat, margins)
            before = np.average(margins, weights=weights) * now.betting.paid.max()
            total = before if total is None else total
            if now.current_player == seat:
                action = self._choice(state, seat, guess, weights)
                total += np.average(worth[action], weights=weights) - before
            else:
                chances = self._chances(state)
                total += np.average((chances.T * worth).sum(0), weights=weights) - before
                sums = chances[theirs].cumsum()
                action = sums.searchsorted(ticket * sums[-1], "right")
                weights = weights * chances[:, action]
            state = self.env.step(state, np.int32(action))
        return float(total or 0)

    def _choice(self, state: Any, seat: int, margins: np.ndarray, weights: np.ndarray) -> int:
        if inner_state(state).betting.street < self.street:
            return CALL
        legal, worth = self.env.legal_action_mask(state), self._worth(state, seat, margins)
        options = [action for action in (CALL, FOLD, *self.raises) if legal[action]]
        for action in options:
            if action > CALL:
                raised = self.env.step(state, np.int32(action))
                folds, won = (
                    self._chances(raised)[:, FOLD],
                    self._worth(raised, seat, margins)[FOLD],
                )
                worth[action] += folds * (won - worth[action])
        return max(options, key=lambda action: worth[action] @ weights)

    def _worth(self, state: Any, seat: int, margins: np.ndarray) -> np.ndarray:
        """float[num_actions, hands]: the seat's chips if that move is made, and then only calls."""
        state = inner_state(state)
        betting, totals = jax.device_get((state.betting, inner_game(self.env).raise_totals(state)))  # type: ignore[attr-defined]
        levels = betting.paid.max() + np.maximum(totals - betting.street_bets.max(), 0)
        worth = levels[:, None] * margins.astype(float)
        worth[FOLD] = betting.paid[betting.seat] * (-1 if betting.seat == seat else 1)
        return worth

    def _chances(self, state: Any) -> np.ndarray:
        """float[hands, num_actions]"""
        if isinstance(self.asked.agent, RangeAgent):
            return self.asked.agent.by_hand(state)
        return np.nan_to_num(_by_hand(self.env, self.asked, state))


@jit_method
def _by_hand(env: Env, asked: Asked, state: Any) -> Array:
    return asked_with(env, asked, state, jnp.asarray(HANDS))


def _margins(own: np.ndarray, board: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """float[seeds, hands]: how much likelier the own hand is to beat each than to lose to it."""
    return np.array([_sampled(None, own, board, seed) for seed in seeds])


@jit_method
def _sampled(_: None, own: Any, board: Any, seed: Any) -> Array:
    def runout(key: Array) -> Array:
        drawn = cards.draw(key, cards.flags(jnp.append(own, board)), 5)
        return strengths_on(jnp.where(board == NO_CARD, drawn, board))

    strengths = jax.lax.map(runout, jax.random.split(key_from(seed), _RUNOUTS))
    mine, possible = (
        strengths[:, own.max() * (own.max() - 1) // 2 + own.min(), None],
        strengths >= 0,
    )
    return (jnp.sign(mine - strengths) * possible).sum(0) / jnp.maximum(possible.sum(0), 1)
