"""A distribution over a list of the legal actions, for games in which a dense mask is too wide."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks import distributions as one_choice
from tichujax.agents.networks.distributions import Policy


@dataclass(frozen=True)
class Listed(Policy):
    """From `env.legal_set(state).listed()`, and a logit for each place in that list."""

    actions: Array  # int32[..., n]: -1 in the padding, whose scores do not count
    scores: Array  # float32[..., n]
    num_actions: int

    calls: ClassVar[tuple[int, ...]] = ()  # type: ignore[misc]

    @property
    def output(self) -> "Listed":  # type: ignore[override]
        return self

    @property
    def logits(self) -> Array:
        """[..., n], like the list."""
        return one_choice.masked(self.scores, self.actions >= 0)

    def sample(self, *, seed: Array) -> Array:
        batch = self.actions.shape[:-1]
        luck = jax.random.uniform(seed, batch, jnp.float32)
        return self._action_at(one_choice.for_each(one_choice.draw, batch)(luck, self.logits))

    def mode(self) -> Array:
        return self._action_at(self.logits.argmax(-1))

    def log_prob(self, action: Array) -> Array:
        place, legal = self._place_of(action)
        return one_choice.masked(one_choice.log_softmax_at(self.logits, place), legal)

    @property
    def probs(self) -> Array:
        def spread(actions: Array, chances: Array) -> Array:
            return jnp.zeros(self.num_actions, jnp.float32).at[actions].add(chances)

        spread_each = one_choice.for_each(spread, self.actions.shape[:-1])
        return spread_each(self.actions, jax.nn.softmax(self.logits))

    def options(self) -> tuple[Array, Array]:
        return self.actions, self.logits

    def entropy(self) -> Array:
        return one_choice.entropy_of(self.logits)

    def kl_divergence(self, other: Any) -> Array:
        return one_choice.kl_between(self.logits, other.logits)

    def flattened(self, temperature: float | Array) -> Policy:
        return replace(self, scores=self.scores / temperature)

    def advantage(self, action: Array) -> Array:
        return one_choice.advantage_of(self.logits, self._place_of(action)[0])

    def _action_at(self, place: Array) -> Array:
        return jnp.take_along_axis(self.actions, place[..., None], axis=-1)[..., 0]

    def _place_of(self, action: Array) -> tuple[Array, Array]:
        """And whether it is in the list, which rises."""
        action = jnp.asarray(action, jnp.int32)
        lower = (self.actions >= 0) & (self.actions < action[..., None])
        place = jnp.minimum(lower.sum(-1, jnp.int32), self.actions.shape[-1] - 1)
        return place, self._action_at(place) == action
