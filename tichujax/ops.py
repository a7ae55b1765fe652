"""Branching and table look-ups for fixed-shape code."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

T = TypeVar("T")


def select(condition: ArrayLike, new: T, old: T) -> T:
    """`new if condition else old` over pytrees, in the dtypes of `old`.

    A vector of conditions selects along each leaf's first axis.
    """
    condition = jnp.asarray(condition)

    def choose(a: Array, b: Array) -> Array:
        if a is b:
            return b
        wide = jnp.expand_dims(condition, range(condition.ndim, b.ndim))
        return jnp.where(wide, jnp.asarray(a).astype(b.dtype), b)

    return jax.tree.map(choose, new, old)


def lookup(table: np.ndarray | Array, *index: ArrayLike) -> Array:
    """`table[index]` for indices that are known to be in range, which skips the checks."""
    wide = tuple(jnp.asarray(i, jnp.int32) for i in index)
    return jnp.asarray(table).at[wide].get(mode="promise_in_bounds", wrap_negative_indices=False)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def rarely(
    condition: Array, make: Callable[[Any], T], argument: Any, otherwise: T, chunks: int = 64
) -> T:
    """`make(argument) if condition else otherwise`, for a costly `make` that is seldom needed.

    Under `vmap`, `lax.cond` runs both branches for the whole batch. This gathers the rows
    that need `make` and runs it on those alone, one of `chunks` at a time. An
    accelerator would have to wait for the host to decide on each chunk, so there all rows are made.
    """
    if not on_cpu():
        return select(condition, make(argument), otherwise)

    @jax.custom_batching.custom_vmap
    def single(condition: Array, argument: Any, otherwise: T) -> T:
        return jax.lax.cond(condition, lambda: make(argument), lambda: otherwise)

    @single.def_vmap
    def batched(size: int, is_batched: Any, *operands: Any) -> tuple[T, Any]:
        needed, arguments, result = jax.tree.map(
            lambda has_axis, x: x if has_axis else jnp.broadcast_to(x, (size, *x.shape)),
            tuple(is_batched),
            operands,
        )
        chunk = max(size // chunks, min(size, 4))
        place = jnp.where(needed, jnp.cumsum(needed) - 1, 2 * size)
        queue = jnp.full(size + chunk, size).at[place].set(jnp.arange(size), mode="drop")

        def fill(turn: Array, result: T) -> T:
            rows = jax.lax.dynamic_slice(queue, (turn * chunk,), (chunk,))  # padded with `size`
            made = jax.vmap(make)(jax.tree.map(lambda x: x.at[rows].get(mode="clip"), arguments))
            return jax.tree.map(lambda x, new: x.at[rows].set(new, mode="drop"), result, made)

        result = jax.lax.fori_loop(0, (needed.sum() + chunk - 1) // chunk, fill, result)
        return result, jax.tree.map(lambda _: True, result)

    return single(condition, argument, otherwise)
