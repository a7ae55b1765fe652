"""Muon for the matrices that a network labels so, and Adam for the rest."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.networks.contract import ADAM, FROZEN, MUON, labels_of

N = TypeVar("N")

_ADAM_SHARE = 0.2  # of the learning rate
_HOLD, _FLOOR = 0.3, 0.05


def _optimiser(labels: Any) -> optax.GradientTransformation:
    muon = optax.contrib.scale_by_muon(
        ns_steps=3,  # rather than five: on a CPU they would take a seventh of the time
        beta=0.9,
        weight_dimension_numbers=lambda tree: jax.tree.map(
            lambda _: optax.contrib.MuonDimensionNumbers(), tree
        ),
    )
    adam = optax.chain(optax.scale_by_adam(b2=0.99), optax.scale(_ADAM_SHARE))
    return optax.partition({MUON: muon, ADAM: adam, FROZEN: optax.set_to_zero()}, lambda _: labels)


class Trainee(NamedTuple, Generic[N]):
    """A network with its optimiser's state."""

    network: N
    moments: Any

    def step(self, gradients: N, rate: ArrayLike) -> "Trainee[N]":
        labels = labels_of(self.network)
        updates, moments = _optimiser(labels).update(gradients, self.moments, self.network)

        def descend(label: str, weights: Array, update: Array) -> Array:
            return weights if label == FROZEN else (weights - rate * update).astype(weights.dtype)

        return Trainee(jax.tree.map(descend, labels, self.network, updates), moments)


def trainee(network: N) -> Trainee[N]:
    return Trainee(network, _optimiser(labels_of(network)).init(network))


def gradients_of(loss: Callable[..., tuple[Array, Any]], networks: N, *args: Any) -> tuple[N, Any]:
    """Of the first thing that `loss` returns; and the second. An array of integers gets zeros."""
    found, more = jax.grad(loss, has_aux=True, allow_int=True)(networks, *args)

    def filled(gradient: Array, weights: Array) -> Array:
        return jnp.zeros_like(weights) if gradient.dtype == jax.dtypes.float0 else gradient

    return jax.tree.map(filled, found, networks), more


def decay(progress: ArrayLike) -> Array:
    """The share of the learning rate in use: all of it at first, then less and less."""
    return jnp.minimum(1.0, _FLOOR + (1 - jnp.asarray(progress)) / (1 - _HOLD))
