"""The replay buffer, and drawing minibatches by priority from it or from a rollout."""

from typing import Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute.ops import lookup, places_among
from tichujax.core import Env, State
from tichujax.learn.selfplay import Outcome

T = TypeVar("T")

_EXPLORED_PRIORITY = 3


class ReplayBuffer(NamedTuple, Generic[T]):
    """The latest decisions of each game. Its arrays are [games, time, ...], with the newest last.

    It keeps states and not the networks' inputs, which are far larger.
    """

    state: State  # before the decision
    action: T
    is_learner: Array  # False for another agent's decision, and where nothing is stored yet
    explored: Array  # whether the action was not the greedy one
    outcome: Outcome

    @property
    def priorities(self) -> Array:
        """Exploratory moves teach the most, so they are drawn more often than greedy ones."""
        return self.is_learner * jnp.where(self.explored, _EXPLORED_PRIORITY, 1)

    def add(self, steps: "ReplayBuffer[T]") -> "ReplayBuffer[T]":
        """Append a rollout, whose arrays are [time, games, ...], and drop as many old decisions."""

        def append(old: Array, new: Array) -> Array:
            return jnp.concatenate([old[:, len(new) :], new.swapaxes(0, 1)], axis=1)

        return jax.tree.map(append, self, steps)


def empty_buffer(game: Env, games: State, length: int) -> ReplayBuffer[Array]:
    """Return a buffer filled with valid states and actions that have no priority."""
    no = games.terminated
    outcome = Outcome(
        games.rewards, round_over=~no, wagers_decided=~no, wagers_won=games.rewards > 0
    )
    opaque = jax.lax.optimization_barrier(games)  # or XLA slowly folds the whole batch's masks
    legal = jax.vmap(game.legal_action_mask)(opaque).argmax(1).astype(jnp.int32)
    first = ReplayBuffer(games, legal, no, no, outcome)
    return jax.tree.map(lambda x: x[:, None].repeat(length, axis=1), first)


def sample(key: Array, priorities: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Draw flat indices in proportion to integer priorities, with importance weights.

    Both results have the `shape` [minibatches, minibatch size]. The sampling is systematic, so few
    decisions are drawn twice. The weights make a mean over the draws unbiased for the decisions
    whose priority is not zero. If all priorities are zero, so are the weights.
    """
    priorities = priorities.ravel()
    ends, count = jnp.cumsum(priorities), shape[0] * shape[1]
    drawn = ((jnp.arange(count) + jax.random.uniform(key)) * (ends[-1] / count)).astype(jnp.int32)
    index = places_among(ends, jnp.minimum(drawn, ends[-1] - 1))  # as `searchsorted`
    weight = ends[-1] / jnp.maximum((priorities > 0).sum() * priorities[index], 1)
    return index.reshape(shape[::-1]).T, weight.reshape(shape[::-1]).T


def take(tree: T, index: Array) -> T:
    """Gather decisions by flat index from arrays that have two leading axes."""
    return jax.tree.map(lambda x: lookup(jax.lax.collapse(x, 0, 2), index), tree)
