"""Muon for the hidden layers, Adam for the heads and biases."""

from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

N = TypeVar("N")

_ADAM_SHARE = 0.2  # of the learning rate
_HOLD, _FLOOR = 0.3, 0.05


def _labels(network: Any) -> Any:
    def label(path: Any, leaf: Array) -> str:
        hidden = leaf.ndim == 2 and "layers" in jax.tree_util.keystr(path)
        return "muon" if hidden else "adam"

    return jax.tree.map_with_path(label, network)


def _optimiser() -> optax.GradientTransformation:
    muon = optax.contrib.scale_by_muon(
        ns_steps=3,  # rather than five: on a CPU they would take a seventh of the time
        beta=0.9,
        weight_dimension_numbers=lambda tree: jax.tree.map(
            lambda _: optax.contrib.MuonDimensionNumbers(), tree
        ),
    )
    adam = optax.chain(optax.scale_by_adam(b2=0.99), optax.scale(_ADAM_SHARE))
    return optax.partition({"muon": muon, "adam": adam}, _labels)


class Trainee(NamedTuple, Generic[N]):
    """A network with its optimiser's state."""

    network: N
    moments: Any

    def step(self, gradients: N, rate: ArrayLike) -> "Trainee[N]":
        updates, moments = _optimiser().update(gradients, self.moments, self.network)
        return Trainee(jax.tree.map(lambda w, u: w - rate * u, self.network, updates), moments)


def trainee(network: N) -> Trainee[N]:
    return Trainee(network, _optimiser().init(network))


def decay(progress: ArrayLike) -> Array:
    """The share of the learning rate in use: all of it at first, then less and less."""
    return jnp.minimum(1.0, _FLOOR + (1 - jnp.asarray(progress)) / (1 - _HOLD))
