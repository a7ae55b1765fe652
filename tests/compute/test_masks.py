"""Drawing from, counting and searching a mask."""

from functools import partial

import jax
import numpy as np
import pytest

from tests.playing import is_even, quick_jit
from tichujax.compute import masks

DRAWS = 8192


@pytest.fixture(scope="module", params=[1, 5, 64, 67, 1367])
def width(request):
    """Less than a row, whole rows only, and rows with a rest."""
    return request.param


@jax.jit
def sample(rows):
    return jax.vmap(masks.sample)(jax.random.split(jax.random.key(0), DRAWS), rows)


def random_masks(width, count):
    """Of all densities, and never empty."""
    rng = np.random.default_rng(width)
    rows = rng.random((count, width)) < rng.random((count, 1)) ** 4
    rows[np.arange(count), rng.integers(width, size=count)] = True
    return rows


@pytest.mark.parametrize(
    "entries",
    [slice(None), slice(-3, None), slice(None, None, 64), slice(-1, None, -7), [0, -1]],
    ids=["all", "the last few", "one column", "scattered", "the ends"],
)
def test_sample_is_uniform_over_the_set_entries(width, entries):
    mask = np.zeros(width, bool)
    mask[entries] = True
    counts = np.bincount(sample(np.tile(mask, (DRAWS, 1))), minlength=width)
    assert counts[mask].sum() == DRAWS
    assert is_even(counts[mask])


def test_sample_finds_a_lone_entry_anywhere(width):
    places = np.arange(DRAWS) % width
    assert (sample(places[:, None] == np.arange(width)) == places).all()


def test_sample_picks_a_set_entry_at_any_density(width):
    rows = random_masks(width, DRAWS)
    assert rows[np.arange(DRAWS), sample(rows)].all()


def test_count_and_first_agree_with_numpy(width):
    rows = np.vstack([random_masks(width, 200), np.ones(width, bool), np.eye(width, dtype=bool)])
    order = np.random.default_rng(0).permutation(width)
    functions = masks.count, masks.first, partial(masks.first, order=order)
    count, lowest, first = quick_jit(jax.vmap(lambda mask: [f(mask) for f in functions]))(rows)
    assert (count == rows.sum(1)).all()
    assert (lowest == rows.argmax(1)).all()
    assert (first == order[rows[:, order].argmax(1)]).all()


def test_the_chi_square_test_notices_a_bias():
    assert is_even(np.array([1020, 980, 1000]))
    assert not is_even(np.array([1150, 900, 950]))
