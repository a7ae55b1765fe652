"""The learners' losses, as pure functions of arrays. Each gives one value for each decision."""

from collections.abc import Mapping

import chex
import jax.numpy as jnp
from jax import Array


def clipped_surrogate_loss(
    log_prob: Array, old_log_prob: Array, advantage: Array, clip: float
) -> Array:
    """PPO's clipped objective (Schulman et al. 2017, eq. 7), negated. One value per decision."""
    chex.assert_equal_shape([log_prob, old_log_prob, advantage])
    ratio = jnp.exp(log_prob - old_log_prob)
    return -jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


def approx_kl(log_prob: Array, old_log_prob: Array) -> Array:
    """Estimate KL(old policy, new policy) from actions of the old one, as Schulman's k3 does."""
    chex.assert_equal_shape([log_prob, old_log_prob])
    log_ratio = log_prob - old_log_prob
    return jnp.exp(log_ratio) - 1 - log_ratio


def value_loss(value: Array, target: Array) -> Array:
    """Return the squared error of each decision's values, averaged over all axes but the first."""
    chex.assert_equal_shape([value, target])
    return jnp.mean((value - target) ** 2, axis=tuple(range(1, value.ndim)))


def cross_entropy_loss(log_probs: Array, target_probs: Array) -> Array:
    """Return the cross-entropy of a policy from a target distribution, along the last axis."""
    chex.assert_equal_shape([log_probs, target_probs])
    return -jnp.sum(target_probs * log_probs, axis=-1)


def weighted_means(terms: Mapping[str, Array], weight: Array) -> dict[str, Array]:
    """Average each term over a minibatch, with the importance weights of its decisions."""
    chex.assert_equal_shape([weight, *terms.values()])
    return {name: jnp.mean(weight * term) for name, term in terms.items()}
