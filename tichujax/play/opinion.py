"""Ask an agent what it would do in a seat's place, for hints and reviews."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.agents import Agent
from tichujax.agents.memory import refuse_memory
from tichujax.agents.search import SearchAgent, Verdict, with_strong_search
from tichujax.arena.results import ci95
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
    return "<1%" if chance < 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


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


class Weighed(NamedTuple):
    """A search's opinion, with the points that it expects of each action that it has tried."""

    verdict: Verdict
    decimals: int

    @property
    def action(self) -> int:
        return int(self.verdict.action)

    def spelled(self, label: Callable[[int], str]) -> str:
        """Return the choice in words, and then the others from best to worst, with intervals."""
        actions, gaps = self.verdict.actions.tolist(), self.verdict.gaps
        tried = [place for place, action in enumerate(actions) if action >= 0]
        tried.sort(key=lambda place: (actions[place] != self.action, gaps[place]))
        return ", ".join(f"{label(actions[place])} ({self._worth(place)})" for place in tried)

    def _worth(self, place: int) -> str:
        def spelled(numbers: Any, errors: Any, sign: str = "") -> str:
            digits = f".{self.decimals}f"
            return f"{numbers[place]:{sign}z{digits}} ± {ci95(errors[place]):{digits}}"

        found = self.verdict
        points = f"{spelled(found.values, found.errors, '+')} points"
        if found.gaps[place] > 0:
            return f"{points}: {spelled(found.gaps, found.gap_errors)} fewer"
        return points


def weighed_by(agent: Agent, env: Env, state: State) -> Weighed:
    """Search a determinization. An agent that does not search gets that of `+search`."""
    search = agent if isinstance(agent, SearchAgent) else with_strong_search(agent, env)
    sampled, key = _determinize(env, state)
    return Weighed(jax.device_get(search.weigh(key, sampled)), max(env.decimals - 1, 0))


@jit_method
def _determinize(env: Env, state: State) -> tuple[State, jax.Array]:
    deal_key, action_key = jax.random.split(key_from(0))
    return env.resample(deal_key, state, state.current_player), action_key
