"""The paper's four function approximators, which learn a hand's share of the tricks online."""

from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.core import Struct


class Estimator(Struct):
    """An estimator maps a hand's features to its share of the tricks, and learns online."""

    @classmethod
    def new(cls, key: Array, inputs: int) -> Self:
        raise NotImplementedError

    def predict(self, x: Array) -> Array:
        raise NotImplementedError

    def learn(self, x: Array, y: Array) -> Self:
        raise NotImplementedError


class _DecayingRate(Estimator):
    """The learning rate decays, since otherwise the last few examples would decide the bids."""

    examples: Array  # float32: how many it has learned from

    initial_rate, halved_after = 0.15, 2000

    @property
    def rate(self) -> Array:
        return self.initial_rate / (1 + self.examples / self.halved_after)


class _ByGradient(_DecayingRate):
    """The output is logistic, and each example makes one gradient step on the cross-entropy."""

    def logit(self, x: Array) -> Array:
        raise NotImplementedError

    def predict(self, x: Array) -> Array:
        return jax.nn.sigmoid(self.logit(x))

    def learn(self, x: Array, y: Array) -> Self:
        logit, grads = jax.value_and_grad(lambda weights: weights.logit(x))(self)
        step = self.rate * (y - jax.nn.sigmoid(logit))
        moved = jax.tree.map(lambda weight, grad: weight + step * grad, self, grads)
        return moved.replace(examples=self.examples + 1)


class Logistic(_ByGradient):
    weights: Array  # [inputs + 1]

    @classmethod
    def new(cls, key: Array, inputs: int) -> Self:
        return cls(jnp.float32(0), jnp.zeros(inputs + 1, jnp.float32))

    def logit(self, x: Array) -> Array:
        return _affine(self.weights, x)


class Perceptron(_ByGradient):
    hidden: Array  # [units, inputs + 1]
    output: Array  # [units + 1]

    units = 16

    @classmethod
    def new(cls, key: Array, inputs: int) -> Self:
        hidden = jax.random.normal(key, (cls.units, inputs + 1), jnp.float32) / inputs**0.5
        return cls(jnp.float32(0), hidden, jnp.zeros(cls.units + 1, jnp.float32))

    def logit(self, x: Array) -> Array:
        return _affine(self.output, jnp.tanh(_affine(self.hidden, x)))


class RadialBasis(_DecayingRate):
    """An RBF network. As in the paper, only the output learns, over fixed random Gaussians."""

    centres: Array  # [units, inputs]
    widths: Array  # [units]
    output: Array  # [units + 1]

    units, initial_rate, halved_after = 64, 0.6, 500

    @classmethod
    def new(cls, key: Array, inputs: int) -> Self:
        centres_key, widths_key = jax.random.split(key)
        centres = 0.5 * jax.random.normal(centres_key, (cls.units, inputs), jnp.float32)
        widths = jax.random.uniform(widths_key, (cls.units,), jnp.float32, 1, 2)
        return cls(jnp.float32(0), centres, widths, jnp.zeros(cls.units + 1, jnp.float32))

    def _activations(self, x: Array) -> Array:
        return jnp.exp(-((x - self.centres) ** 2).sum(1) / (2 * self.widths**2))

    def predict(self, x: Array) -> Array:
        return _affine(self.output, self._activations(x))

    def learn(self, x: Array, y: Array) -> Self:
        """Take one step of normalised least mean squares."""
        active = jnp.append(self._activations(x), 1)
        step = self.rate * (y - self.predict(x)) / (active**2).sum()
        return self.replace(examples=self.examples + 1, output=self.output + step * active)


class NormalisedGaussian(Estimator):
    """An NGnet is a mixture of linear models with Gaussian gates, and learns by online EM."""

    seen: Array  # [units]: the discounted weight of each unit's examples
    centres: Array  # [units, inputs]
    variances: Array  # [units, inputs]
    models: Array  # [units, inputs + 1]
    doubts: Array  # [units, inputs + 1, inputs + 1]: the inverse of the inputs' second moments
    errors: Array  # [units]: mean squares

    units, memory = 8, 0.999
    least_variance, least_error = 0.2, 0.01  # These keep a unit from collapsing onto one hand.

    @classmethod
    def new(cls, key: Array, inputs: int) -> Self:
        centres = 0.3 * jax.random.normal(key, (cls.units, inputs), jnp.float32)
        ones = jnp.ones(cls.units, jnp.float32)
        models = jnp.zeros((cls.units, inputs + 1), jnp.float32)
        doubts = ones[:, None, None] * jnp.eye(inputs + 1, dtype=jnp.float32)
        return cls(10 * ones, centres, jnp.zeros_like(centres), models, doubts, ones / 10)

    def _log_gates(self, x: Array) -> Array:
        return _log_density(x - self.centres, self.variances + self.least_variance).sum(1)

    def predict(self, x: Array) -> Array:
        return (jax.nn.softmax(self._log_gates(x)) * _affine(self.models, x)).sum()

    def learn(self, x: Array, y: Array) -> Self:
        residuals, offsets = y - _affine(self.models, x), x - self.centres
        fit = _log_density(residuals, self.errors + self.least_error)
        shares = jax.nn.softmax(self._log_gates(x) + fit)
        seen = self.memory * self.seen + shares
        steps = shares / jnp.maximum(seen, 1)

        # Recursive least squares, with the example weighted by each unit's share of it.
        projected = _affine(self.doubts, x)
        gains = (shares / (1 + shares * _affine(projected, x)))[:, None] * projected
        return self.replace(
            seen=seen,
            centres=self.centres + steps[:, None] * offsets,
            variances=self.variances + steps[:, None] * (offsets**2 - self.variances),
            models=self.models + gains * residuals[:, None],
            doubts=self.doubts - gains[:, :, None] * projected[:, None, :],
            errors=self.errors + steps * (residuals**2 - self.errors),
        )


ESTIMATORS: dict[str, type[Estimator]] = {
    "LR": Logistic,
    "MLP": Perceptron,
    "RBF": RadialBasis,
    "NGnet": NormalisedGaussian,
}


def _affine(weights: Array, x: Array) -> Array:
    """Apply an affine map whose last weight is the bias."""
    return weights[..., :-1] @ x + weights[..., -1]


def _log_density(offset: Array, variance: Array) -> Array:
    return -(offset**2 / variance + jnp.log(variance)) / 2
