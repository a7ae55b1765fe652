"""The contract of an agent, and the two baselines."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import numpy as np
from jax import Array

from tichujax.core import Env, State
from tichujax.core.history import history_of, state_for, with_history
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable


@runtime_checkable
class Agent(Protocol):
    """Any object with a pure `act` that works under `jit` and `vmap`."""

    def act(self, key: Array, state: Any) -> Array:
        """A legal action for `state.current_player`, chosen from what that seat knows."""


class Untraced(ABC):
    """An agent that thinks in Python, as a re-solver does. It is asked one state at a time."""

    env: Env

    @abstractmethod
    def probabilities(self, state: Any) -> np.ndarray:
        """float[num_actions]"""

    def act(self, key: Array, state: Any) -> Array:
        chances = self.probabilities(state).cumsum()
        place = chances.searchsorted(float(jax.random.uniform(key)) * chances[-1], "right")
        return jax.device_put(np.int32(place))

    def varied(self, option: str) -> "Untraced":
        """As after the name's plus sign: "blueprint", or "effort=2"."""
        raise TichujaxError(f"this {type(self).__name__} takes no +{option}")

    def refusal(self) -> TichujaxError:
        return TichujaxError(
            f"{type(self).__name__} thinks in Python, so it cannot be compiled into jit, vmap, "
            "search or training; evaluate, a table and exploitability take it as it is"
        )


@serialisable
@jax.tree_util.register_static
@dataclass(frozen=True)
class RandomAgent:
    """Picks uniformly among the legal actions, calls included."""

    env: Env

    def act(self, key: Array, state: State) -> Array:
        return self.env.random_action(key, state)


@serialisable
@jax.tree_util.register_static
@dataclass(frozen=True)
class RuleAgent:
    """The game's fixed rule agent."""

    env: Env

    def act(self, key: Array, state: State) -> Array:
        return self.env.rule_action(state)


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class _Opaque:
    """An agent that is no pytree. It may have changed, so it is compiled anew each time."""

    agent: Agent

    def act(self, key: Array, state: State) -> Array:
        return self.agent.act(key, state)

    @property
    def env(self) -> Any:
        return getattr(self.agent, "env", None)


def as_pytree(agent: Agent) -> Agent:
    """The agent in a form that can be passed to a jitted function."""
    if not isinstance(agent, Agent):
        raise TichujaxError(f"{agent!r} is not an agent: it has no act(key, state); see load_agent")
    if isinstance(agent, Untraced):
        raise agent.refusal()
    only_arrays = all(isinstance(leaf, Array | np.ndarray) for leaf in jax.tree.leaves(agent))
    return agent if only_arrays else _Opaque(agent)


def unwrapped(agent: Agent) -> Agent:
    """The reverse of `as_pytree`."""
    return agent.agent if isinstance(agent, _Opaque) else agent


class Objective(NamedTuple):
    """The return that a critic was trained to predict. By default it is the game's points."""

    reward: str | None = None  # the name of a run's own reward function; it is never imported
    discount: float = 1.0


def predicts_points(agent: object) -> bool:
    """Return whether the agent has a critic whose values are in the game's points."""
    has_critic = getattr(agent, "critic", None) is not None
    return has_critic and getattr(agent, "objective", Objective()) == Objective()


def history_needed(agent: object) -> int:
    """How many moves it must be shown. An agent says so by having a `WithHistory` as its `env`."""
    return history_of(getattr(agent, "env", None))


def as_taken_by(agent: Agent, state: Any) -> Any:
    """The state for the agent's own `env`, if it has one."""
    env = getattr(agent, "env", None)
    return state_for(env, state) if isinstance(env, Env) else state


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


def with_sampling(agent: Agent) -> Agent:
    """A network's agent that draws each move by its probability, rather than take the likeliest."""
    given: Any = agent
    if not (dataclasses.is_dataclass(agent) and isinstance(getattr(agent, "sample", None), bool)):
        raise TichujaxError(f"only a network's agent can sample, not {type(agent).__name__}")
    return dataclasses.replace(given, sample=True)
