"""Choosing from a wide mask of legal actions without a wide softmax or sort.

XLA vectorises a reduction across rows but not one along a row, so a mask is first folded
into rows and reduced to a few columns.
"""

from functools import reduce
from operator import or_

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup

_COLUMNS = 64  # XLA splits a reduction over more than 32 rows, and that is slow


def sample(key: Array, mask: Array) -> Array:
    """Return a uniformly random index where `mask` is set, from one random number."""
    rows, rest = _fold(mask)
    column, n = draw(key, _sum_rows(rows) + jnp.pad(rest, (0, _COLUMNS - len(rest))))
    cells = lookup(rows.T, column) if len(rows) else jnp.zeros(1, bool)
    return _COLUMNS * jnp.minimum(_locate_alone(n, cells)[0], len(rows)) + column


def count(mask: Array) -> Array:
    """Return how many entries of the mask are set."""
    rows, rest = _fold(mask)
    return _sum_rows(rows).sum(dtype=jnp.int32) + rest.sum(dtype=jnp.int32)


def first(mask: Array, order: np.ndarray | None = None) -> Array:
    """Return the set index that comes first in the permutation `order`, or else the lowest."""
    order = np.arange(len(mask)) if order is None else order
    merit = (len(mask) - 1 - np.argsort(order)).astype(np.min_scalar_type(len(mask)))
    rows, rest = _fold(jnp.where(mask, merit, 0))
    best = jnp.maximum(rows.max(0, initial=0), rest.max(initial=0)).max()
    return lookup(order[::-1].astype(np.int32), best)


def packed(mask: Array) -> Array:
    """Pack a mask into uint8[n], where index `i` is bit `i // n` of byte `i % n`.

    Bit planes pack faster than neighbouring entries do.
    """
    width = packed_size(len(mask))
    planes = [mask[start : start + width] for start in range(0, len(mask), width)]
    padded = (jnp.pad(plane, (0, width - len(plane))).astype(jnp.uint8) for plane in planes)
    return reduce(or_, (plane << number for number, plane in enumerate(padded)))


def packed_size(size: int) -> int:
    """Return the bytes of a packed mask, rounded up to whole vectors of sixteen."""
    return -(-size // 128) * 16


def unpacked(bits: Array, size: int) -> Array:
    """Return the boolean mask of this size from its `packed` bits."""
    planes = [(bits >> number) & 1 for number in range(8)]
    return jnp.concatenate(planes, -1)[..., :size] != 0


def has(bits: Array, index: Array) -> Array:
    """Tell whether a `packed` mask is set at these indices, which must be in range."""
    plane, byte = jax.lax.div(index, len(bits)), jax.lax.rem(index, len(bits))
    return (lookup(bits, byte) >> plane.astype(jnp.uint8)) & 1 != 0


def _fold(values: Array) -> tuple[Array, Array]:
    """Split a vector into whole rows of `_COLUMNS` values, and the rest."""
    whole = len(values) // _COLUMNS * _COLUMNS
    return values[:whole].reshape(whole // _COLUMNS, _COLUMNS), values[whole:]


def _sum_rows(rows: Array) -> Array:
    return rows.sum(0, np.min_scalar_type(len(rows) + 1))


def draw(key: Array, counts: Array) -> tuple[Array, Array]:
    """Draw an item uniformly from bins of these sizes. Return its bin and its index in the bin."""
    return _draw(jax.random.uniform(key, dtype=jnp.float32), counts)


@kernel
def _draw(uniform: Array, counts: Array) -> tuple[Array, Array]:
    total = counts.sum(dtype=jnp.int32)
    return locate(jnp.minimum((uniform * total).astype(jnp.int32), total - 1), counts)


def locate(n: Array, counts: Array) -> tuple[Array, Array]:
    """Return the bin that holds item `n`, and the item's index within that bin."""
    index, end, start = jnp.int32(0), jnp.int32(0), jnp.int32(0)
    for i in range(len(counts)):
        end += counts[i]
        index += end <= n
        start = jnp.where(end <= n, end, start)
    return index, n - start


_locate_alone = kernel(locate)
