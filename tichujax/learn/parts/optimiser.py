"""Muon for the matrices that a network labels so, and Adam for the rest."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.networks.contract import ADAM, FROZEN, MUON, labels_of
from tichujax.compute.devices import Devices
from tichujax.compute.ops import on_cpu

N = TypeVar("N")

_ADAM_SHARE = 0.2  # of the learning rate
_COEFFICIENTS = 3.4445, -4.7750, 2.0315  # Keller Jordan's, as in optax
_BETA = 0.9
_MOST_STACKED = 2**18  # numbers in a padded matrix
_HOLD, _FLOOR = 0.3, 0.05


def _optimiser(labels: Any) -> optax.GradientTransformation:
    muon = optax.GradientTransformation(optax.contrib.scale_by_muon().init, _momentum)
    adam = optax.chain(optax.scale_by_adam(b2=0.99), optax.scale(_ADAM_SHARE))
    return optax.partition({MUON: muon, ADAM: adam, FROZEN: optax.set_to_zero()}, lambda _: labels)


def _momentum(gradients: Any, state: Any, _: Any = None) -> tuple[Any, Any]:
    """Nesterov's. It is the first half of Muon, and `_orthogonal` the second."""
    count, mu = state.count + 1, optax.tree.update_moment(gradients, state.mu, _BETA, 1)
    shares = _BETA / (1 - _BETA ** (count + 1)), (1 - _BETA) / (1 - _BETA**count)
    ahead = jax.tree.map(lambda m, g: shares[0] * m + shares[1] * g, mu, gradients)
    return ahead, state._replace(count=count, mu=mu)


class Trainee(NamedTuple, Generic[N]):
    """A network with its optimiser's state."""

    network: N
    moments: Any


def trainee(network: N) -> Trainee[N]:
    return Trainee(network, _optimiser(labels_of(network)).init(network))


def descended(
    trainees: Sequence[Trainee], gradients: Sequence[Any], rates: Any, devices: Devices
) -> list[Trainee]:
    """Each after a step at its rate, down the mean of all devices' gradients."""
    networks = [trainee.network for trainee in trainees]
    labels = list(map(labels_of, networks))
    updates, moments = [], []
    for (network, old), own, gradient in zip(
        trainees, labels, devices.mean(gradients), strict=True
    ):
        update, new = _optimiser(own).update(gradient, old, network)
        updates.append(update)
        moments.append(new)

    leaves, tree = jax.tree.flatten(updates)
    matrices = [i for i, label in enumerate(jax.tree.leaves(labels)) if label == MUON]
    shared = _all_orthogonal([leaves[i] for i in matrices], devices)
    for i, matrix in zip(matrices, shared, strict=True):
        leaves[i] = matrix

    def moved(rate: Array, label: str, weights: Array, update: Array) -> Array:
        return weights if label == FROZEN else (weights - rate * update).astype(weights.dtype)

    parts = zip(rates, labels, networks, jax.tree.unflatten(tree, leaves), strict=True)
    networks = [jax.tree.map(partial(moved, rate), *rest) for rate, *rest in parts]
    return list(map(Trainee, networks, moments))


def _all_orthogonal(matrices: list[Array], devices: Devices) -> list[Array]:
    """An accelerator pays by the launch, so it gets small ones as one stack, padded with zeros."""
    shapes = [sorted(x.shape) for x in matrices]
    rows, columns = -(-np.max([(0, 0), *shapes], 0) // 8) * 8  # tensor cores take eights
    if on_cpu() or not 0 < rows * columns <= _MOST_STACKED:
        return devices.share_out(_orthogonal, matrices, [a * a * b for a, b in shapes])

    def padded(x: Array) -> Array:
        x = x.T if len(x) > x.shape[1] else x
        return jnp.pad(x, [(0, rows - len(x)), (0, columns - x.shape[1])])

    stack = jax.vmap(_orthogonal)(jnp.stack([*map(padded, matrices)]))
    found = [stack[i, :a, :b] for i, (a, b) in enumerate(shapes)]
    return [new if new.shape == x.shape else new.T for new, x in zip(found, matrices, strict=True)]


def _orthogonal(x: Array) -> Array:
    """Newton-Schulz steps toward the nearest matrix whose singular values are all 1."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    a, b, c = _COEFFICIENTS
    x /= jnp.linalg.norm(x) + 1e-8
    for _ in range(3):  # rather than five: on a CPU they would take a seventh of the time
        gram = x @ x.T
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return x


def gradients_of(loss: Callable[..., tuple[Array, Any]], networks: N, *args: Any) -> tuple[N, Any]:
    """Of the first thing that `loss` returns; and the second. An array of integers gets zeros."""
    found, more = jax.grad(loss, has_aux=True, allow_int=True)(networks, *args)

    def filled(gradient: Array, weights: Array) -> Array:
        return jnp.zeros_like(weights) if gradient.dtype == jax.dtypes.float0 else gradient

    return jax.tree.map(filled, found, networks), more


def following(behind: N, ahead: N, share: float) -> N:
    """Networks that have gone this share of the way to others. Arrays of integers stay."""

    def follow(old: Array, new: Array) -> Array:
        return old + share * (new - old) if jnp.issubdtype(old.dtype, jnp.floating) else old

    return jax.tree.map(follow, behind, ahead)


def decay(progress: ArrayLike) -> Array:
    """The share of the learning rate in use: all of it at first, then less and less."""
    return jnp.minimum(1.0, _FLOOR + (1 - jnp.asarray(progress)) / (1 - _HOLD))
