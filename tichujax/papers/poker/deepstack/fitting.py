"""Fitting the network to solved situations."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from tichujax.learn import optim
from tichujax.papers.poker.deepstack.network import Network, new_network, predict
from tichujax.papers.poker.deepstack.situations import Situations

_MINIBATCH = 256
_RATE = 2e-3
_HUBER = 0.05  # in pots


class Fit(NamedTuple):
    network: Network
    optimiser: Any


def begin(key: Array, classes: int, hidden: tuple[int, ...]) -> Fit:
    network = new_network(key, classes, hidden)
    return Fit(network, _optimiser(1).init(network))


@partial(jax.jit, static_argnames=("count", "total"))
def fitted(fit: Fit, data: Situations, key: Array, count: int, total: int) -> Fit:
    """After `count` more of its `total` steps."""

    def minibatch_loss(network: Network, key: Array) -> Array:
        rows = jax.random.randint(key, (_MINIBATCH,), 0, len(data.depths))
        return loss(network, jax.tree.map(lambda x: x[rows], data))

    step = partial(optim.apply_optax, optimiser=_optimiser(total))
    keys = jax.random.split(key, count)
    return Fit(*optim.fit(minibatch_loss, optim.TrainState(*fit), keys, step)[0])


def loss(network: Network, data: Situations) -> Array:
    return optax.huber_loss(_errors(network, data), delta=_HUBER).mean() / _HUBER


@jax.jit
def mean_error(network: Network, data: Situations) -> Array:
    """In pots, with each class weighed by its range."""
    return (jnp.abs(_errors(network, data)) * data.ranges).sum(-1).mean()


def _errors(network: Network, data: Situations) -> Array:
    return predict(network, data.ranges, data.depths) - data.values


def _optimiser(steps: int) -> optax.GradientTransformation:
    return optax.adamw(optax.cosine_decay_schedule(_RATE, steps, 0.005), weight_decay=0.05)
