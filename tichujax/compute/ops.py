"""Branching and table look-ups for fixed-shape code."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

T = TypeVar("T")

_LANES = 16  # of float32 in a CPU's widest vector
_MOST_ROWS = 2**16


def select(condition: ArrayLike, new: T, old: T) -> T:
    """Return `new if condition else old` over pytrees, in the dtypes of `old`.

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
    """Return `table[index]` without bounds checks. The indices must be in range."""
    wide = tuple(jnp.asarray(i, jnp.int32) for i in index)
    return jnp.asarray(table).at[wide].get(mode="promise_in_bounds", wrap_negative_indices=False)


def rows(tree: T, index: Any) -> T:
    """Index every leaf of a pytree along its leading axes."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def is_on(setting: ArrayLike) -> bool:
    """Tell whether a setting may be other than zero. One that a sweep maps over always may."""
    return isinstance(setting, Array) or bool(setting)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def places_among(ends: Array, points: Array) -> Array:
    """Return how many of the sorted `ends` are at most each point, unrolled on an accelerator."""
    return jnp.searchsorted(ends, points, "right", method="scan" if on_cpu() else "scan_unrolled")


def index_at(point: Array, weights: Array) -> Array:
    """Return which of a few weights, laid end to end, covers a point. A weight of 0 never does."""
    index, start = jnp.int32(0), jnp.zeros((), weights.dtype)
    for i in range(len(weights)):
        index = jnp.where((weights[i] > 0) & (start <= point), i, index)
        start += weights[i]
    return index


@jax.custom_vjp
def add_weighted(total: Array, weights: Array, vectors: list[Array]) -> Array:
    """Add k vectors of [..., n] to `total`, each times its entry of `weights`, [..., k]."""
    for i, vector in enumerate(vectors):
        total += weights[..., i, None] * vector
    return total


def _add_weighted_gradient(given: Any, grad: Array) -> tuple[Array, Array, list[Array | None]]:
    """On a CPU, a sum along a row would store each product first. A sum of its slices does not."""
    (_, weights, vectors), n = given, grad.shape[-1]
    lanes = min(_LANES, n) if on_cpu() else n

    def folded(vector: Array) -> Array:
        starts = *range(0, n - lanes, lanes), n - lanes
        *whole, last = (grad[..., i : i + lanes] * vector[..., i : i + lanes] for i in starts)
        last = jnp.where(np.arange(lanes) >= -n % lanes, last, 0)  # it overlaps the one before
        return sum(whole, last).sum(-1)

    sums = jnp.stack([*map(folded, vectors)], -1) if vectors else grad[..., :0]
    of_vectors = [
        (weights[..., i, None] * grad).astype(x.dtype)
        if jnp.issubdtype(x.dtype, jnp.inexact)
        else None
        for i, x in enumerate(vectors)
    ]
    return grad, sums, of_vectors


add_weighted.defvjp(lambda *args: (add_weighted(*args), args), _add_weighted_gradient)


def rarely(
    condition: Array,
    make: Callable[[Any], T],
    argument: Any,
    otherwise: T,
    chunks: int = 64,
    at_once: int | None = None,
    is_heavy: bool = False,
) -> T:
    """Return `make(argument) if condition else otherwise`, for a costly and seldom needed `make`.

    Under `vmap`, `lax.cond` runs both branches for the whole batch. This gathers the rows that need
    `make` and runs it on those alone: one of `chunks` at a time, or `at_once` rows. An accelerator
    has to wait for the host to decide on each chunk, so there all rows are computed, unless `make`
    `is_heavy`.
    """
    # JAX will not gather rows along a mesh's explicit axes.
    if not (on_cpu() or is_heavy) or jax.typeof(condition).sharding.mesh.explicit_axes:
        return select(condition, make(argument), otherwise)
    condition, argument, otherwise = varying_alike((condition, argument, otherwise))

    def make_varying(argument: Any) -> T:
        return varying_alike(make(argument), argument)

    @jax.custom_batching.custom_vmap
    def single(condition: Array, argument: Any, otherwise: T) -> T:
        return jax.lax.cond(condition, lambda: make_varying(argument), lambda: otherwise)

    @single.def_vmap
    def batched(size: int, is_batched: Any, needed: Array, argument: Any, result: T) -> Any:
        needed, result = _broadcast_batch(size, (is_batched[0], is_batched[2]), (needed, result))
        chunk = min(size, at_once or max(size // chunks, 4))
        place = jnp.where(needed, jnp.cumsum(needed) - 1, 2 * size)
        queue = jnp.full(size + chunk, size).at[place].set(jnp.arange(size), mode="drop")
        make_all = jax.vmap(make_varying, (_axes(is_batched[1]),), axis_size=chunk)

        def fill(turn: Array, result: T) -> T:
            rows = jax.lax.dynamic_slice(queue, (turn * chunk,), (chunk,))  # padded with `size`

            def gather(has_rows: bool, x: Array) -> Array:
                return x.at[rows].get(mode="clip") if has_rows else x

            made = make_all(jax.tree.map(gather, is_batched[1], argument))
            return jax.tree.map(lambda x, new: x.at[rows].set(new, mode="drop"), result, made)

        result = jax.lax.fori_loop(0, (needed.sum() + chunk - 1) // chunk, fill, result)
        return result, jax.tree.map(lambda _: True, result)

    return single(condition, argument, otherwise)


def bounded_while(
    goes_on: Callable[[T], Array], step: Callable[[T], T], start: T, most: int | None
) -> T:
    """Run a `lax.while_loop` that takes at most `most` steps, if that is known.

    An accelerator would wait for the host to decide on each step. So it takes all `most` of them,
    and discards those after the end.
    """
    if on_cpu() or most is None:
        return jax.lax.while_loop(goes_on, step, start)
    return jax.lax.fori_loop(0, most, lambda _, x: select(goes_on(x), step(x), x), start)


def map_rows(function: Callable[[Any, Any], T], shared: Any, rows: Any) -> T:
    """Return `function(shared, row)` for each row.

    Under `vmap` all rows form one flat batch, so that a `rarely` in `function` sees them all. An
    accelerator, which computes every row, takes a large batch in parts to bound its memory.
    """

    def plain(shared: Any, rows: Any) -> T:
        if on_cpu() or len(jax.tree.leaves(rows)[0]) <= _MOST_ROWS:
            return jax.vmap(function, (None, 0))(shared, rows)
        return jax.lax.map(lambda row: function(shared, row), rows, batch_size=_MOST_ROWS)

    return flat_under_vmap(plain)(shared, rows)


def flat_under_vmap(plain: Callable[[Any, Any], T]) -> Callable[[Any, Any], T]:
    """Wrap `plain(shared, rows)`, so that under `vmap` one call gets the rows of all batches."""
    mapped = jax.custom_batching.custom_vmap(plain)

    @mapped.def_vmap
    def batched(size: int, is_batched: Any, shared: Any, rows: Any) -> Any:
        rows = _broadcast_batch(size, is_batched[1], rows)
        if any(jax.tree.leaves(is_batched[0])):
            result = jax.vmap(plain, (_axes(is_batched[0]), 0))(shared, rows)
        else:
            flat = mapped(shared, jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), rows))
            result = jax.tree.map(lambda x: x.reshape(size, len(x) // size, *x.shape[1:]), flat)
        return result, jax.tree.map(lambda _: True, result)

    return mapped


def varying_alike(tree: T, *others: Any) -> T:
    """Under `shard_map`, mark all leaves as varying between devices if any of them or `others` is.

    Otherwise a loop would refuse a constant as its first carry. Elsewhere this changes nothing.
    """
    axes = frozenset().union(*map(_varies_along, jax.tree.leaves((tree, others))))

    def marked(x: Array) -> Array:
        missing = tuple(axes - _varies_along(x))
        return jax.lax.pcast(x, missing, to="varying") if missing else x

    return jax.tree.map(marked, tree) if axes else tree


def _varies_along(x: object) -> frozenset[str]:
    kind: Any = jax.typeof(x) if isinstance(x, jax.core.Tracer) else None
    manual = getattr(kind, "manual_axis_type", None)  # older JAX has `vma` in its place
    return manual.varying if manual else getattr(kind, "vma", frozenset())


def _axes(is_batched: Any) -> Any:
    return jax.tree.map(lambda has_axis: 0 if has_axis else None, is_batched)


def _broadcast_batch(size: int, is_batched: Any, tree: T) -> T:
    """Give the batch axis to each leaf that lacks it, inside a `custom_vmap` rule."""

    def spread(has_axis: bool, x: Array) -> Array:
        return x if has_axis else jnp.broadcast_to(x, (size, *x.shape))

    return jax.tree.map(spread, is_batched, tree)
