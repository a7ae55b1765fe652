"""What an agent would do in a player's place."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.search import SearchAgent, Verdict, with_strong_search
from tichujax.compute.compiling import jit_method, key_from
from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.play.steps import legal_choice
from tichujax.support.errors import TichujaxError

_RUNNERS_UP = 2
_WORTH_A_MENTION = 0.01
_Z = 1.96  # standard errors in a 95% interval


class Opinion(NamedTuple):
    action: int
    probabilities: np.ndarray | None  # float32[num_actions], if the agent has them

    def rated(self, action: int, label: Callable[[int], str]) -> str:
        if self.probabilities is None:
            return label(action)
        return f"{label(action)} ({percent(self.probabilities[action])})"

    def spelled(self, label: Callable[[int], str]) -> str:
        """The agent's choice, and then the likeliest of the others."""
        others: list[int] = []
        if (chances := self.probabilities) is not None:
            likely = np.argsort(-chances)[: (chances >= _WORTH_A_MENTION).sum()].tolist()
            others = [action for action in likely if action != self.action][:_RUNNERS_UP]
        return ", ".join(self.rated(action, label) for action in (self.action, *others))


def percent(chance: float) -> str:
    return "<1%" if chance < 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


def check_resample(env: Env, purpose: str) -> None:
    if not env.supplies("resample"):
        raise TichujaxError(f"{purpose} needs resample(key, state, seat), which {env.id} lacks")


def opinion_of(agent: Agent, env: Env, state: State) -> Opinion:
    """The hidden cards are dealt anew first, so not even an agent that peeks can know them."""
    imagined, key = _imagine(env, state)
    action = legal_choice(
        inner_game(env), inner_state(imagined), agent.act(key, imagined), "the agent"
    )
    rate = getattr(agent, "probabilities", None)
    return Opinion(action, np.asarray(rate(imagined)) if callable(rate) else None)


class Weighed(NamedTuple):
    """A search's opinion, with the points that it expects of each move that it has tried."""

    verdict: Verdict
    decimals: int

    @property
    def action(self) -> int:
        return int(self.verdict.action)

    def spelled(self, label: Callable[[int], str]) -> str:
        """Its choice, and then the others from the best down, with 95% intervals."""
        actions, gaps = self.verdict.actions.tolist(), self.verdict.gaps
        tried = [place for place, action in enumerate(actions) if action >= 0]
        tried.sort(key=lambda place: (actions[place] != self.action, gaps[place]))
        return ", ".join(f"{label(actions[place])} ({self._worth(place)})" for place in tried)

    def _worth(self, place: int) -> str:
        def spelled(numbers: Any, errors: Any, sign: str = "") -> str:
            digits = f".{self.decimals}f"
            return f"{numbers[place]:{sign}z{digits}} ± {_Z * errors[place]:{digits}}"

        found = self.verdict
        points = f"{spelled(found.values, found.errors, '+')} points"
        behind = f": {spelled(found.gaps, found.gap_errors)} fewer"
        return points + behind * bool(found.gaps[place] > 0)


def weighed_by(agent: Agent, env: Env, state: State) -> Weighed:
    """An agent that does not search is given the search of `+search`."""
    search = agent if isinstance(agent, SearchAgent) else with_strong_search(agent, env)
    imagined, key = _imagine(env, state)
    return Weighed(jax.device_get(search.weigh(key, imagined)), max(env.decimals - 1, 0))


@jit_method
def _imagine(env: Env, state: State) -> tuple[State, jax.Array]:
    deal_key, action_key = jax.random.split(key_from(0))
    return env.resample(deal_key, state, state.current_player), action_key
