"""Ask an agent what it would do in a seat's place, for hints and reviews."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.memory import refuse_memory
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.play.steps import legal_choice
from tichujax.support.errors import TichujaxError

_RUNNERS_UP = 2
_WORTH_A_MENTION = 0.01


class Opinion(NamedTuple):
    """An agent's action, with its policy if it has one."""

    action: int
    probabilities: np.ndarray | None  # float32[num_actions], if the agent has them

    def rated(self, action: int, label: Callable[[int], str]) -> str:
        """Return the action's label with its probability."""
        if self.probabilities is None:
            return label(action)
        return f"{label(action)} ({percent(self.probabilities[action])})"

    def spelled(self, label: Callable[[int], str]) -> str:
        """Return the agent's choice in words, followed by the likeliest other actions."""
        others: list[int] = []
        if (chances := self.probabilities) is not None:
            likely = np.argsort(-chances)[: (chances >= _WORTH_A_MENTION).sum()].tolist()
            others = [action for action in likely if action != self.action][:_RUNNERS_UP]
        return ", ".join(self.rated(action, label) for action in (self.action, *others))


def percent(chance: float) -> str:
    return "<1%" if 0 < chance < 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


def check_resample(env: Env, purpose: str) -> None:
    """Refuse a game that cannot redeal its hidden cards. `purpose` names what needs that."""
    if not env.supplies("resample"):
        raise TichujaxError(f"{purpose} needs resample(key, state, seat), which {env.id} lacks")


def opinion_of(agent: Agent, env: Env, state: State) -> Opinion:
    """Ask the agent in a determinization, so that not even one that peeks sees hidden cards."""
    refuse_memory(agent, "a hint or a review asks about one position at a time")
    sampled, key = _determinize(env, state)
    action = legal_choice(
        inner_game(env), inner_state(sampled), agent.act(key, sampled), "the agent"
    )
    rate = getattr(agent, "probabilities", None)
    return Opinion(action, np.asarray(rate(sampled)) if callable(rate) else None)


@jit_method
def _determinize(env: Env, state: State) -> tuple[State, jax.Array]:
    deal_key, action_key = jax.random.split(key_from(0))
    return env.resample(deal_key, state, state.current_player), action_key
