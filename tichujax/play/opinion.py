"""What an agent would do in a player's place."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.loading import weights_of
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

P = TypeVar("P")

_RUNNERS_UP = 2
_WORTH_A_MENTION = 0.01


class Opinion(NamedTuple):
    action: int
    probabilities: np.ndarray | None  # float32[num_actions], if the agent has them

    def rated(self, action: int, label: Callable[[int], str]) -> str:
        if self.probabilities is None:
            return label(action)
        chance = self.probabilities[action]
        shown = "<1%" if chance < 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"
        return f"{label(action)} ({shown})"

    def spelled(self, label: Callable[[int], str]) -> str:
        """The agent's choice, and then the likeliest of the others."""
        others: list[int] = []
        if (chances := self.probabilities) is not None:
            likely = np.argsort(-chances)[: (chances >= _WORTH_A_MENTION).sum()].tolist()
            others = [action for action in likely if action != self.action][:_RUNNERS_UP]
        return ", ".join(self.rated(action, label) for action in (self.action, *others))


def available(player: P, env: Env) -> P | str:
    """The player, or "rule" in place of a pretrained agent that the game does not have."""
    if isinstance(player, str) and player == "pretrained":
        try:
            weights_of(player, env)
        except TichujaxError:
            return "rule"
    return player


def stand_in_notice(env: Env) -> str:
    return f"{env.full_id} has no pretrained agent, so the rule agent stands in"


def opinion_of(agent: Agent, env: Env, state: State) -> Opinion:
    """The hidden cards are dealt anew first, so not even an agent that peeks can know them."""
    deal_key, action_key = jax.random.split(jax.random.key(0))
    imagined = env.resample(deal_key, state, state.current_player)
    action = legal_choice(env, imagined, agent.act(action_key, imagined), "the agent")
    rate = getattr(agent, "probabilities", None)
    return Opinion(action, np.asarray(rate(imagined)) if callable(rate) else None)


def legal_actions(env: Env, state: State) -> list[int]:
    return np.flatnonzero(np.asarray(env.legal_action_mask(state))).tolist()


def legal_choice(env: Env, state: State, action: Any, who: str) -> int:
    action = np.asarray(action)
    if action.shape or action.dtype.kind not in "iu" or action not in legal_actions(env, state):
        raise TichujaxError(f"{who} chose the action {action}, which is not legal here")
    return int(action)
