"""The contract of an agent, the two baselines, and what gives each agent the states it needs."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import numpy as np
from jax import Array

from tichujax.agents.memory import Memory
from tichujax.core import Env, State
from tichujax.core.history import history_of, state_for, with_history
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable


@runtime_checkable
class Agent(Protocol):
    """An agent is any object with a pure `act` that works under `jit` and `vmap`.

    An agent with memory also has `initial_memory(key)`, which returns a pytree. Its `act` takes the
    mover's memory as a third argument, and returns `(action, memory)`.
    """

    def act(self, key: Array, state: Any, *memory: Any, **_: Any) -> Any:
        """Return a legal action for `state.current_player`, using only what that seat knows."""


class Untraced(ABC):
    """An agent that runs in Python, as a re-solver does. It is asked one state at a time."""

    env: Env

    @abstractmethod
    def probabilities(self, state: State) -> np.ndarray:
        """Return the probability of each action, as float[num_actions]."""

    def act(self, key: Array, state: State) -> Array:
        cumulative = self.probabilities(state).cumsum()
        place = cumulative.searchsorted(float(jax.random.uniform(key)) * cumulative[-1], "right")
        return jax.device_put(np.int32(place))

    def varied(self, option: str) -> "Untraced":
        """Return the variant that a suffix of its name asks for, such as "+effort=2"."""
        raise TichujaxError(f"this {type(self).__name__} takes no +{option}")

    def refusal(self) -> TichujaxError:
        """Return the error to raise where this agent would have to be compiled."""
        return TichujaxError(
            f"{type(self).__name__} thinks in Python, so it cannot be compiled into jit, vmap, "
            "search or training; evaluate, a table and exploitability take it as it is"
        )


@serialisable
@jax.tree_util.register_static
@dataclass(frozen=True)
class RandomAgent:
    """The agent that picks uniformly among the legal actions, calls included."""

    env: Env

    def act(self, key: Array, state: State) -> Array:
        return self.env.random_action(key, state)


@serialisable
@jax.tree_util.register_static
@dataclass(frozen=True)
class RuleAgent:
    """The agent that plays the game's fixed `rule_action`."""

    env: Env

    def act(self, key: Array, state: State) -> Array:
        return self.env.rule_action(state)


class _Wrapper:
    """A wrapper of an agent, which has `initial_memory` if that agent has."""

    agent: Any

    @property
    def initial_memory(self) -> Callable[[Array], Memory]:
        return self.agent.initial_memory

    @property
    def skips_ended_games(self) -> bool:
        return self.agent.skips_ended_games


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class _Opaque(_Wrapper):
    """A wrapper for an agent that is no pytree. That may change, so each is compiled anew."""

    agent: Agent

    def act(self, key: Array, state: State, *memory: Memory) -> Array:
        return self.agent.act(key, state, *memory)

    @property
    def env(self) -> Env | None:
        return getattr(self.agent, "env", None)


def as_pytree(agent: Agent) -> Agent:
    """Return the agent in a form that can be passed to a jitted function."""
    if not isinstance(agent, Agent):
        raise TichujaxError(f"{agent!r} is not an agent: it has no act(key, state); see load_agent")
    if isinstance(agent, Untraced):
        raise agent.refusal()
    only_arrays = all(isinstance(leaf, Array | np.ndarray) for leaf in jax.tree.leaves(agent))
    return agent if only_arrays else _Opaque(agent)


def unwrapped(agent: Agent) -> Agent:
    """Return the agent that `as_pytree` or `Fitted` was given."""
    return unwrapped(agent.agent) if isinstance(agent, _Wrapper) else agent


def grouped(agents: Mapping[int, Agent]) -> tuple[tuple[int, ...], ...]:
    """Group the numbers of agents that differ only in their arrays' values, and can be stacked."""
    # The structures of two dataclasses can be equal in JAX 0.10, but their hashes are not.
    alike: dict[object, list[int]] = {}
    for number, agent in agents.items():
        leaves, structure = jax.tree.flatten(agent)
        alike.setdefault((structure, *map(jax.typeof, leaves)), []).append(number)
    return tuple(map(tuple, alike.values()))


class Objective(NamedTuple):
    """The return that a critic was trained to predict. By default it is the game's points."""

    reward: str | None = None  # the name of a run's own reward function; it is never imported
    discount: float = 1.0


def predicts_points(agent: object) -> bool:
    """Return whether the agent has a critic whose values are in the game's points."""
    has_critic = getattr(agent, "critic", None) is not None
    return has_critic and getattr(agent, "objective", Objective()) == Objective()


def history_needed(agent: object) -> int:
    """Return how many past moves the agent reads. It says so by a `WithHistory` as its `env`."""
    return history_of(getattr(agent, "env", None))


def as_taken_by(agent: Agent, state: State) -> State:
    """Return the state with the history that the agent's own `env` has, if it has an `env`."""
    env = getattr(agent, "env", None)
    return state_for(env, state) if isinstance(env, Env) else state


def game_for(agent: Agent, env: Env) -> Env:
    """Return `env` with the history of the agent's own `env`, or unchanged if it has none."""
    has_env = isinstance(getattr(agent, "env", None), Env)
    return with_history(env, history_needed(agent)) if has_env else env


def game_for_all(agents: Iterable[Agent], env: Env) -> Env:
    """Return `env` with the longest history that any of the agents needs."""
    return with_history(env, max((history_of(game_for(a, env)) for a in agents), default=0))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Fitted(_Wrapper):
    """A wrapper that cuts each state's history to that of `env` before its agent sees it."""

    agent: Agent
    env: Env = field(metadata={"static": True})

    def act(self, key: Array, state: State, *memory: Memory) -> Array:
        return self.agent.act(key, as_taken_by(self, state), *memory)


def with_sampling(agent: Agent) -> Agent:
    """Return a network agent that samples its policy, instead of taking the likeliest move."""
    given: Any = agent
    if not (dataclasses.is_dataclass(agent) and isinstance(getattr(agent, "sample", None), bool)):
        raise TichujaxError(f"only a network's agent can sample, not {type(agent).__name__}")
    return dataclasses.replace(given, sample=True)
