"""Mapping over padded lists gives what the dense computation gives, also under `vmap`."""

import jax
import numpy as np
import pytest

from tichujax.compute.ragged import map_first


@pytest.mark.parametrize("axis", [None, 0], ids=["one queue", "weights for each batch"])
def test_values_equal_the_dense_ones_under_vmap(axis):
    items = np.arange(2 * 3 * 11, dtype=np.int32).reshape(2, 3, 11)
    counts, offsets = np.int32([[0, 8, 11], [1, 9, 3]]), np.float32([1, 2, 3])
    scale = np.float32(2) if axis is None else np.float32([2, 5])

    def mapped(scale, items, counts):
        def function(weight, rows, pages):
            return weight * pages + rows[:, None]

        return map_first(function, scale, offsets, items, counts, np.float32(-1))

    found = jax.jit(jax.vmap(mapped, (axis, 0, 0)))(scale, items, counts)
    dense = np.reshape(scale, (-1, 1, 1)) * items + offsets[:, None]
    np.testing.assert_array_equal(found, np.where(np.arange(11) < counts[..., None], dense, -1))
