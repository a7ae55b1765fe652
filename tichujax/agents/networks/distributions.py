"""A network's output as a distribution over the legal actions, for one decision or a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import lookup
from tichujax.support.errors import TichujaxError

_TINY = 1e-30
_BARRIER_WEIGHT = 0.5  # relative to the entropy bonus


class Policy(ABC):
    """A distribution with the methods of distrax's, and a few more that learners need."""

    output: Any  # what the network returned
    calls: tuple[int, ...]  # actions that are offered beside a seat's move

    @abstractmethod
    def sample(self, *, seed: Array) -> Array: ...

    @abstractmethod
    def mode(self) -> Array: ...

    @abstractmethod
    def log_prob(self, action: Array) -> Array: ...

    @property
    @abstractmethod
    def probs(self) -> Array:
        """The probability of each action, as float32[..., num_actions]."""

    def options(self) -> tuple[Array, Array]:
        """Return actions and their logits, both [..., n]. An action of -1 is padding."""
        possible = self.probs > 0
        actions = np.arange(possible.shape[-1], dtype=np.int32)
        return jnp.where(possible, actions, -1), masked(_log(self.probs), possible)

    def entropy(self) -> Array:
        return -jnp.sum(self.probs * _log(self.probs), -1)

    def kl_divergence(self, other: Self) -> Array:
        return jnp.sum(self.probs * (_log(self.probs) - _log(other.probs)), -1)

    def entropy_at(self, action: Array) -> Array:
        """Return the entropy, or a cheaper estimate of it from the sampled `action`."""
        return self.entropy()

    def kl_at(self, other: Self, action: Array) -> Array:
        """Return the KL divergence, or a cheaper estimate of it from the sampled `action`."""
        return self.kl_divergence(other)

    def distillation_loss(self, student: "Policy", action: Array) -> Array:
        """Return the KL divergence from this policy to a student's, given this one's `action`."""
        if type(student) is type(self):
            return self.kl_divergence(student)
        return Policy.kl_divergence(self, student)

    def penalty(self) -> Array | float:
        """Return a regulariser that a policy gradient adds to its loss."""
        return 0.0

    def flattened(self, temperature: float | Array) -> "Policy":
        """Return the policy with its logits divided by `temperature`."""
        raise TichujaxError(
            "--explore and --temperature cannot flatten a network's own distribution"
        )

    def log_barrier(self, legal: Array, gambles: tuple[int, ...]) -> Array | float:
        """Return a loss that grows without bound as the probability of a legal gamble vanishes.

        It keeps a learner exploring risky declarations, such as Doppelkopf's solos. Under an
        entropy bonus alone their odds fall exponentially with what they lose at first, so the
        play that makes them pay is never learned. Under a barrier they fall in inverse proportion.
        """
        total: Array | float = 0.0
        for action in gambles:
            offered = legal[..., action]
            total -= jnp.where(offered, self.log_prob(jnp.full(offered.shape, action)), 0)
        return _BARRIER_WEIGHT * total

    def advantage(self, action: Array) -> Array:
        """Return the action's logit less that of the best action. It is never above zero."""
        return self.log_prob(action) - self.log_prob(self.mode())

    def log_prob_of_known(self, action: Array, call_known: Array, move_known: Array) -> Array:
        """Return the log-probability of those parts of a decision that a log shows.

        The parts are whether a call was made and, if none was, the move.
        """
        whole, called = self.log_prob(action), jnp.isin(action, np.array(self.calls, int))
        probs = (jnp.exp(self.log_prob(jnp.full_like(action, call))) for call in self.calls)
        silent = jnp.log(jnp.maximum(1.0 - sum(probs), 1e-6))
        call = jnp.where(call_known, jnp.where(called, whole, silent), 0)
        return call + jnp.where(move_known & ~called, whole - silent, 0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Masked(Policy):
    """A softmax over the legal actions, from a logit for each action."""

    output: Any
    unmasked: Array
    legal: Array
    calls: tuple[int, ...] = field(metadata={"static": True})

    @property
    def logits(self) -> Array:
        return masked(self.unmasked.astype(jnp.float32), self.legal)

    def sample(self, *, seed: Array) -> Array:
        batch = self.legal.shape[:-1]
        return for_each(draw, batch)(jax.random.uniform(seed, batch, jnp.float32), self.logits)

    def mode(self) -> Array:
        return argmax(self.logits)

    def log_prob(self, action: Array) -> Array:
        return log_softmax_at(self.logits, action)

    @property
    def probs(self) -> Array:
        return jax.nn.softmax(self.logits)

    def entropy(self) -> Array:
        return entropy_of(self.logits)

    def kl_divergence(self, other: Self) -> Array:
        return kl_between(self.logits, other.logits)

    def flattened(self, temperature: float | Array) -> Policy:
        return replace(self, unmasked=self.unmasked / temperature)

    def advantage(self, action: Array) -> Array:
        return advantage_of(self.logits, action)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Foreign(Policy):
    """A wrapper for a network's own distribution, such as one of distrax's."""

    output: Any
    legal: Array
    calls: tuple[int, ...] = field(metadata={"static": True})

    def sample(self, *, seed: Array) -> Array:
        return jnp.asarray(self.output.sample(seed=seed), jnp.int32)

    def mode(self) -> Array:
        return jnp.asarray(self.output.mode(), jnp.int32)

    def log_prob(self, action: Array) -> Array:
        return self.output.log_prob(action)

    @property
    def probs(self) -> Array:
        actions = jnp.broadcast_to(jnp.arange(self.legal.shape[-1]), self.legal.shape)
        return jnp.where(self.legal, jnp.exp(jax.vmap(self.log_prob, -1, -1)(actions)), 0)

    def entropy(self) -> Array:
        return self.output.entropy()

    def kl_divergence(self, other: Self) -> Array:
        return self.output.kl_divergence(other.output)


def masked(logits: Array, legal: Array) -> Array:
    """Give illegal choices the lowest finite logit. Here and below, choices are the last axis."""
    return jnp.where(legal, logits, jnp.finfo(logits.dtype).min)


def log_softmax_at(logits: Array, index: Array) -> Array:
    shifted = _shifted(logits)
    return _at(shifted, index) - _log_total(shifted)


def argmax(logits: Array) -> Array:
    """Return the first highest choice. On a CPU, two maxima take a sixth of `jnp.argmax`'s time."""
    logits, count = jax.lax.stop_gradient(logits), logits.shape[-1]
    from_end = np.arange(count, 0, -1, dtype=np.float32)
    is_best = logits == logits.max(-1, keepdims=True)
    return count - jnp.where(is_best, from_end, 1).max(-1).astype(jnp.int32)


def advantage_of(logits: Array, index: Array) -> Array:
    """Return the logit at `index` less the highest logit."""
    return _at(logits, index) - _at(logits, argmax(logits))


def entropy_of(logits: Array) -> Array:
    shifted = _shifted(logits)
    weights = jnp.exp(shifted)
    mean = jnp.sum(weights * jnp.where(weights == 0, 0, shifted), -1) / weights.sum(-1)
    return _log_total(shifted) - mean


def kl_between(first: Array, second: Array) -> Array:
    logs = jax.nn.log_softmax(first)
    probs = jnp.exp(logs)
    return jnp.sum(probs * jnp.where(probs == 0, 0, logs - jax.nn.log_softmax(second)), -1)


def _shifted(logits: Array) -> Array:
    """Subtract the highest logit. Sampling, log-probability and entropy then share one `exp`."""
    return logits - jax.lax.stop_gradient(logits.max(-1, keepdims=True))


def _log_total(shifted: Array) -> Array:
    return jnp.log(jnp.exp(shifted).sum(-1))


def _at(logits: Array, index: Array) -> Array:
    index = jnp.asarray(index).astype(jnp.int32)
    return jnp.take_along_axis(logits, index[..., None], axis=-1)[..., 0]


def _log(probs: Array) -> Array:
    return jnp.log(jnp.maximum(probs, _TINY))


def for_each(function: Callable[..., Any], batch: tuple[int, ...]) -> Callable[..., Any]:
    """Return `function` vmapped over leading axes of the shape `batch`."""
    for _ in batch:
        function = jax.vmap(function)
    return function


def draw(uniform: Array, logits: Array) -> Array:
    """Sample a softmax with one uniform number: first a column of sixteen, and then its row."""
    weights = jnp.exp(_shifted(logits))
    grid = jnp.pad(weights, (0, -len(weights) % 16)).reshape(-1, 16)
    columns = grid.sum(0)
    column, rest = _find(uniform * columns.sum(), columns)
    return 16 * _find(rest, lookup(grid.T, column))[0] + column


def _find(point: Array, weights: Array) -> tuple[Array, Array]:
    """Lay the weights end to end. Return the nonzero one that covers `point`, and the offset."""
    index = np.arange(len(weights), dtype=np.int32)
    before = (index[:, None] < index).astype(np.float32)
    starts = jnp.matmul(weights, before, precision="highest")
    found = jnp.where((weights > 0) & (starts <= point), index, 0).max()
    return found, point - lookup(starts, found)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Listed(Policy):
    """A softmax over `env.legal_set(state).listed()`, for games whose mask is too wide."""

    actions: Array  # int32[..., n]: -1 in the padding, whose scores do not count
    scores: Array  # float32[..., n]
    num_actions: int = field(metadata={"static": True})

    calls: ClassVar[tuple[int, ...]] = ()  # type: ignore[misc]

    @property
    def output(self) -> "Listed":  # type: ignore[override]
        return self

    @property
    def logits(self) -> Array:
        """The masked logit of each place in the list, as [..., n]."""
        return masked(self.scores, self.actions >= 0)

    def sample(self, *, seed: Array) -> Array:
        batch = self.actions.shape[:-1]
        uniform = jax.random.uniform(seed, batch, jnp.float32)
        return self._action_at(for_each(draw, batch)(uniform, self.logits))

    def mode(self) -> Array:
        return self._action_at(argmax(self.logits))

    def log_prob(self, action: Array) -> Array:
        place, legal = self._place_of(action)
        return masked(log_softmax_at(self.logits, place), legal)

    @property
    def probs(self) -> Array:
        def spread(actions: Array, probs: Array) -> Array:
            return jnp.zeros(self.num_actions, jnp.float32).at[actions].add(probs)

        spread_each = for_each(spread, self.actions.shape[:-1])
        return spread_each(self.actions, jax.nn.softmax(self.logits))

    def options(self) -> tuple[Array, Array]:
        return self.actions, self.logits

    def entropy(self) -> Array:
        return entropy_of(self.logits)

    def kl_divergence(self, other: Self) -> Array:
        return kl_between(self.logits, other.logits)

    def flattened(self, temperature: float | Array) -> Policy:
        return replace(self, scores=self.scores / temperature)

    def advantage(self, action: Array) -> Array:
        return advantage_of(self.logits, self._place_of(action)[0])

    def _action_at(self, place: Array) -> Array:
        return jnp.take_along_axis(self.actions, place[..., None], axis=-1)[..., 0]

    def _place_of(self, action: Array) -> tuple[Array, Array]:
        """Return the action's place in the sorted list, and whether it is there."""
        action = jnp.asarray(action, jnp.int32)
        lower = (self.actions >= 0) & (self.actions < action[..., None])
        place = jnp.minimum(lower.sum(-1, jnp.int32), self.actions.shape[-1] - 1)
        return place, self._action_at(place) == action
