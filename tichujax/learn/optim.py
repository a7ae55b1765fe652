"""The optimiser: Muon for the matrices that a network labels so, and Adam for its other weights."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import ADAM, FROZEN, MUON, labels_of
from tichujax.agents.networks.precision import mixed_dot
from tichujax.compute.devices import Devices
from tichujax.compute.kernel import apart
from tichujax.compute.ops import is_on, on_cpu

Params = TypeVar("Params")  # a network, or a tuple of networks
Aux = TypeVar("Aux")
Batch = TypeVar("Batch")

_ADAM_SHARE = 0.2  # of the learning rate
_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Keller Jordan's coefficients, as in optax
_MOST_STACKED = 2**18  # numbers in a padded matrix
_HOLD, _FLOOR = 0.3, 0.05


class TrainState(NamedTuple, Generic[Params]):
    params: Params
    opt_state: optax.OptState


def train_state(params: Params) -> TrainState[Params]:
    """Return the networks with a new optimiser state."""
    return TrainState(params, optimiser(_labels(params), Devices(1, alone=True)).init(params))


def apply_gradients(
    state: TrainState[Params],
    grads: Params,
    learning_rate: Any,
    devices: Devices,
    weight_decay: float = 0.0,
    precision: str = "float32",
) -> TrainState[Params]:
    """Average the gradients over devices, and apply one optimiser step to each network.

    `learning_rate` is one number, or a prefix of the parameters' pytree, such as one per network.
    The weight decay is decoupled, as in AdamW, and applies only to the matrices that Muon trains.
    """
    labels = _labels(state.params)
    transformation = optimiser(labels, devices, precision)
    updates, opt_state = transformation.update(devices.mean(grads), state.opt_state)

    def step(weights: Array, update: Array, rate: Array, label: str) -> Array:
        if is_on(weight_decay) and label == MUON:
            update += weight_decay * weights
        return weights if label == FROZEN else (weights - rate * update).astype(weights.dtype)

    rates = jax.tree.broadcast(learning_rate, state.params)
    return TrainState(jax.tree.map(step, state.params, updates, rates, labels), opt_state)


def optimiser(
    labels: Any, devices: Devices, precision: str = "float32"
) -> optax.GradientTransformation:
    """Return the transformation from gradients to updates, without the learning rate."""
    adam = optax.chain(optax.scale_by_adam(b2=0.99), optax.scale(_ADAM_SHARE))
    by_label = {MUON: _muon(devices, precision), ADAM: adam, FROZEN: optax.set_to_zero()}
    return optax.partition(by_label, lambda _: labels)


def grad(loss: Callable[..., tuple[Array, Aux]], params: Params, *args: Any) -> tuple[Params, Aux]:
    """Differentiate as `jax.grad` does with `has_aux`, but give zeros for arrays of integers."""
    grads, aux = jax.grad(loss, has_aux=True, allow_int=True)(params, *args)

    def filled(gradient: Array, weights: Array) -> Array:
        return jnp.zeros_like(weights) if gradient.dtype == jax.dtypes.float0 else gradient

    return jax.tree.map(filled, grads, params), aux


def fit(
    loss: Callable[[Params, Batch], Array],
    state: TrainState[Params],
    minibatches: Batch,
    step: Callable[[TrainState[Params], Params], TrainState[Params]],
) -> tuple[TrainState[Params], Array]:
    """Take a gradient step on each minibatch along the leading axis, and return each one's loss.

    `step(state, grads)` is `apply_gradients` or `apply_optax`, with its other arguments bound.
    """

    def gradient_step(state: TrainState[Params], batch: Batch) -> tuple[TrainState[Params], Array]:
        grads, value = grad(lambda params: (loss(params, batch),) * 2, state.params)
        return step(state, grads), value

    return jax.lax.scan(gradient_step, state, minibatches)


def apply_optax(
    state: TrainState[Params], grads: Params, optimiser: optax.GradientTransformation
) -> TrainState[Params]:
    """Apply one step of another optimiser, such as the one that a paper prescribes."""
    updates, opt_state = optimiser.update(grads, state.opt_state, state.params)  # type: ignore[arg-type]
    return TrainState(optax.apply_updates(state.params, updates), opt_state)  # type: ignore[arg-type]


def polyak_update(old: Params, new: Params, step_size: ArrayLike) -> Params:
    """Move the `old` weights this share of the way to the `new`. Arrays of integers stay."""

    def move(old: Array, new: Array) -> Array:
        return old + step_size * (new - old) if jnp.issubdtype(old.dtype, jnp.floating) else old

    return jax.tree.map(move, old, new)


def rate_schedule(progress: ArrayLike) -> Array:
    """Return the learning rate's factor: 1 for 35% of the run, then falling linearly."""
    return jnp.minimum(1.0, _FLOOR + (1 - jnp.asarray(progress)) / (1 - _HOLD))


def _labels(params: Params) -> Params:
    return jax.tree.map(labels_of, params, is_leaf=lambda x: isinstance(x, nnx.Module))


class MuonState(NamedTuple):
    count: Array  # type: ignore[assignment]
    mu: optax.Updates


def _muon(devices: Devices, precision: str) -> optax.GradientTransformation:
    """Muon (Jordan et al. 2024): Nesterov momentum, and then each matrix is orthogonalised.

    It computes what optax's does, but takes all matrices together, so that devices share the work.
    """

    def init(params: optax.Params) -> MuonState:
        return MuonState(jnp.zeros((), jnp.int32), optax.tree.zeros_like(params))

    def update(grads: optax.Updates, state: Any, _: Any = None) -> tuple[optax.Updates, MuonState]:
        count, mu = state.count + 1, optax.tree.update_moment(grads, state.mu, _MOMENTUM, 1)
        of_mu = _MOMENTUM / (1 - _MOMENTUM ** (count + 1))
        of_grad = (1 - _MOMENTUM) / (1 - _MOMENTUM**count)
        nesterov = jax.tree.map(lambda m, g: of_mu * m + of_grad * g, mu, grads)
        matrices, tree = jax.tree.flatten(nesterov)
        matrices = _orthogonalise_all(matrices, devices, precision)
        return jax.tree.unflatten(tree, matrices), MuonState(count, mu)

    return optax.GradientTransformation(init, update)


def _orthogonalise_all(matrices: list[Array], devices: Devices, precision: str) -> list[Array]:
    """An accelerator pays for each kernel launch, so it gets small matrices as one padded stack."""
    shapes, orthogonalise = [sorted(x.shape) for x in matrices], partial(_orthogonalise, precision)
    rows, columns = -(-np.max([(0, 0), *shapes], 0) // 8) * 8  # tensor cores take multiples of 8
    if on_cpu() or not 0 < rows * columns <= _MOST_STACKED:
        return devices.share_out(orthogonalise, matrices, [a * a * b for a, b in shapes])

    def padded(x: Array) -> Array:
        x = x.T if len(x) > x.shape[1] else x
        return jnp.pad(x, [(0, rows - len(x)), (0, columns - x.shape[1])])

    stack = jax.vmap(orthogonalise)(jnp.stack([*map(padded, matrices)]))
    found = [stack[i, :a, :b] for i, (a, b) in enumerate(shapes)]
    return [new if new.shape == x.shape else new.T for new, x in zip(found, matrices, strict=True)]


def _orthogonalise(precision: str, x: Array) -> Array:
    """Take Newton-Schulz steps toward the nearest matrix whose singular values are all 1."""
    if x.shape[0] > x.shape[1]:
        return apart(jnp.transpose, _orthogonalise(precision, apart(jnp.transpose, x)))

    def dot(left: Array, right: Array, axis: int) -> Array:
        dtype = jnp.bfloat16 if precision == "bfloat16" else x.dtype
        return mixed_dot(left.astype(dtype), right.astype(dtype), 1, axis)

    a, b, c = _NEWTON_SCHULZ
    x /= jnp.linalg.norm(x) + 1e-8
    for _ in range(5):
        gram = dot(x, x, 1)
        x = a * x + dot(b * gram + c * dot(gram, gram, 0), x, 0)
    return x
