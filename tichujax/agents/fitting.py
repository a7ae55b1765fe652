"""Giving each agent the states that it needs: with a history of its own length, or with none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
from jax import Array

from tichujax.agents import Agent
from tichujax.core import Env, State
from tichujax.core.history import history_of, state_for, with_history


def game_for(agent: Agent, env: Env) -> Env:
    """`env` with the history that the agent's own `env` has. Without one, it is left as it is."""
    own = getattr(agent, "env", None)
    return with_history(env, history_of(own)) if isinstance(own, Env) else env


def game_for_all(agents: Iterable[Agent], env: Env) -> Env:
    """`env` with the longest history that any of them needs."""
    return with_history(env, max((history_of(game_for(a, env)) for a in agents), default=0))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Fitted:
    """An agent for `env`, which also takes states with a longer history."""

    agent: Any
    env: Env = field(metadata={"static": True})

    def act(self, key: Array, state: State) -> Array:
        return self.agent.act(key, state_for(self.env, state))
