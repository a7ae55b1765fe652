"""Drawing minibatches from a rollout."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute.ops import lookup, places_among

T = TypeVar("T")

_LEAST_TICKETS, _MOST_TICKETS = 2, 16


def rows(rollout: T, picks: Array) -> T:
    """The picked decisions from arrays with two leading axes, numbered as `ravel` would."""
    return jax.tree.map(lambda x: lookup(jax.lax.collapse(x, 0, 2), picks), rollout)


def by_importance(
    key: Array, sizes: Array, usable: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Picks that favour large `sizes`, as from `by_tickets`."""
    tickets = _LEAST_TICKETS + jnp.round(7 * sizes / (sizes.mean() + 1e-12)).astype(jnp.int32)
    return by_tickets(key, jnp.clip(tickets, _LEAST_TICKETS, _MOST_TICKETS) * usable, shape)


def by_tickets(key: Array, tickets: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Picks in proportion to `tickets`, and the weights that make their mean unbiased again.

    Both are [minibatches, minibatch size]. The picks are evenly spaced among all tickets, so
    few decisions are picked twice. With no tickets at all, the weights are zero.
    """
    tickets = tickets.ravel()
    ends, count = jnp.cumsum(tickets), shape[0] * shape[1]
    drawn = ((jnp.arange(count) + jax.random.uniform(key)) * (ends[-1] / count)).astype(jnp.int32)
    picks = places_among(ends, jnp.minimum(drawn, ends[-1] - 1))
    weights = ends[-1] / jnp.maximum((tickets > 0).sum() * tickets[picks], 1)
    return picks.reshape(shape[::-1]).T, weights.reshape(shape[::-1]).T
