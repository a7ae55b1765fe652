"""Mixed precision: the hidden layers multiply in bfloat16 and accumulate in float32.

The weights, the optimiser and all else stay in float32, so only the products are rounded.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import MUON, Network
from tichujax.compute.kernel import apart
from tichujax.compute.ops import on_cpu

T = TypeVar("T")

_NARROWEST = 32  # a layer with fewer inputs or outputs would gain nothing


def fastest_precision() -> str:
    """Return "bfloat16" if this hardware has instructions for it, and otherwise "float32"."""
    device, cpu_info = jax.local_devices()[0], Path("/proc/cpuinfo")
    if device.platform == "cpu":
        gains = cpu_info.exists() and "avx512_bf16" in cpu_info.read_text()
    else:  # an NVIDIA GPU needs compute capability 8, which a T4 lacks
        gains = not re.fullmatch(r"[0-7]\.\d+", str(getattr(device, "compute_capability", "")))
    return "bfloat16" if gains else "float32"


def with_precision(networks: T, precision: str) -> T:
    """Return copies whose hidden layers, those that Muon trains, multiply in this precision.

    `networks` is one network, or a pytree that holds some.
    """
    products: list[Callable[..., Array]] = [jax.lax.dot_general, _mixed]
    old, new = products if precision == "bfloat16" else products[::-1]

    def converted(network: Network) -> Network:
        if not (isinstance(network, nnx.Module) and hasattr(network, "optimiser_label")):
            return network
        network = jax.tree.map(lambda leaf: leaf, network)
        for path, layer in nnx.iter_graph(network):
            if isinstance(layer, nnx.Linear) and layer.dot_general is old:
                is_hidden = network.optimiser_label(".".join(map(str, (*path, "kernel")))) == MUON
                if is_hidden and min(layer.in_features, layer.out_features) >= _NARROWEST:
                    layer.dot_general = new
        return network

    return jax.tree.map(converted, networks, is_leaf=lambda x: isinstance(x, nnx.Module))


def _mixed(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
    """Stand in for `dot_general` in an `nnx.Linear`."""
    return _product(x.reshape(-1, x.shape[-1]), kernel).reshape(*x.shape[:-1], -1)


@jax.custom_vjp
def _product(x: Array, kernel: Array) -> Array:
    return _forward(x, kernel)[0]


def _forward(x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    x, kernel = x.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return mixed_dot(x, kernel, 1, 0), (x, kernel)


def _backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    (x, kernel), grad = saved, grad.astype(jnp.bfloat16)
    if not on_cpu():
        return mixed_dot(grad, kernel, 1, 1), mixed_dot(x, grad, 0, 0)
    # XLA's CPU compiler has no bfloat16 product that sums over the first operand's rows, and would
    # fold a plain transposition back into one.
    return mixed_dot(grad, kernel, 1, 1), mixed_dot(apart(jnp.transpose, x), grad, 1, 0)


_product.defvjp(_forward, _backward)


def mixed_dot(a: Array, b: Array, a_axis: int, b_axis: int) -> Array:
    """Multiply two matrices along these axes, and accumulate in float32."""
    axes = ((a_axis,), (b_axis,)), ((), ())
    return jax.lax.dot_general(a, b, axes, preferred_element_type=jnp.float32)
