"""Mapping a function over padded lists, at a cost that follows their true lengths.

The lists are cut into pages, and the pages that hold anything form one queue for the whole batch.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import flat_under_vmap, lookup, on_cpu, places_among, varying_alike

PAGE = 8

_CACHED = 256  # as many pages as a CPU works on at once


class _Lists(NamedTuple):
    rows: Any  # what belongs to each list
    items: Array  # [n, width]
    counts: Array  # [n]


class _Batch(NamedTuple):
    """A slice of the queue of pages. Pages past the queue's end belong to no list."""

    owners: Array  # [pages]: the list that each page belongs to
    places: Array  # [pages]: its index among the pages of all the padded lists
    used: Array  # bool[pages, PAGE]
    rows: Any
    items: Array  # [pages, PAGE]


def map_first(
    function: Callable[[Any, Any, Array], Array],
    shared: Any,
    rows: Any,
    items: Array,
    counts: Array,
    fill: Any,
) -> Array:
    """Return a value for the first `counts` of `items[..., width]`, and `fill` for the others.

    `function(shared, rows, pages)` gives the values of pages [n, PAGE], each of which has items or
    padding of one list, and comes with that list's row. `rows` has the leading axes of `counts`,
    and `shared` none. Both may be differentiated, but `function` must not close over traced values.
    """
    batch, width = counts.shape, items.shape[-1]
    items = jnp.pad(items, [(0, 0)] * len(batch) + [(0, -width % PAGE)])
    flat = jax.tree.map(lambda x: jax.lax.collapse(x, 0, len(batch)), _Lists(rows, items, counts))
    values = _mapped(function, fill, *varying_alike((shared, flat)))
    return values.reshape(items.shape)[..., :width]


def _through_queue(lists: _Lists, work: Callable[[_Batch, Any], Any], result: Any) -> Any:
    count, width = lists.items.shape
    at_once = min(count + 3, _CACHED) if on_cpu() else 2 * count + 2
    lengths = (lists.counts + PAGE - 1) // PAGE
    ends, pages = jnp.cumsum(lengths), lists.items.reshape(-1, PAGE)

    def turn(number: Array, result: Any) -> Any:
        queued = number * at_once + np.arange(at_once, dtype=np.int32)
        owners = jnp.minimum(places_among(ends, queued), count - 1)
        page = queued - lookup(ends - lengths, owners)
        places = jnp.where(queued < ends[-1], owners * (width // PAGE) + page, len(pages))
        used = PAGE * page[:, None] + np.arange(PAGE) < lookup(lists.counts, owners)[:, None]
        rows = jax.tree.map(lambda x: lookup(x, owners), lists.rows)
        return work(_Batch(owners, places, used, rows, pages.at[places].get(mode="clip")), result)

    turns = (ends[-1] + at_once - 1) // at_once
    return jax.lax.fori_loop(0, turns, turn, varying_alike(result, lists))


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _mapped(function: Callable[..., Array], fill: Any, shared: Any, lists: _Lists) -> Array:
    def plain(shared: Any, lists: _Lists) -> Array:
        def work(batch: _Batch, values: Array) -> Array:
            found = jnp.where(batch.used, function(shared, batch.rows, batch.items), fill)
            return values.at[batch.places].set(found.astype(fill.dtype), mode="drop")

        empty = jnp.full((lists.items.size // PAGE, PAGE), fill)
        return _through_queue(lists, work, empty).reshape(lists.items.shape)

    return flat_under_vmap(plain)(shared, lists)


def _forward(function: Any, fill: Any, shared: Any, lists: _Lists) -> tuple[Array, Any]:
    return _mapped(function, fill, shared, lists), (shared, lists)


def _backward(function: Any, _: np.generic, given: Any, cotangents: Array) -> tuple[Any, _Lists]:
    """Recompute each page to accumulate the gradients. Integer leaves get None for a gradient."""
    shared, lists = given

    def zeros(x: Array) -> Array | None:
        return jnp.zeros_like(x) if jnp.issubdtype(x.dtype, jnp.inexact) else None

    def added(add: Callable[[Array, Array], Array], sums: Any, new: Any) -> Any:
        return jax.tree.map(lambda x, s: None if s is None else add(s, x), new, sums)

    def work(batch: _Batch, sums: Any) -> Any:
        values, pull = jax.vjp(lambda *args: function(*args, batch.items), shared, batch.rows)
        own = cotangents.reshape(-1, PAGE).at[batch.places].get(mode="clip")
        of_shared, of_rows = pull(jnp.where(batch.used, own, 0).astype(values.dtype))
        by_list = added(lambda total, x: total.at[batch.owners].add(x), sums[1], of_rows)
        return added(jnp.add, sums[0], of_shared), by_list

    of_shared, of_rows = _through_queue(lists, work, jax.tree.map(zeros, (shared, lists.rows)))
    return of_shared, _Lists(of_rows, None, None)  # type: ignore[arg-type]


_mapped.defvjp(_forward, _backward)
