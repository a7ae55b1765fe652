"""This module has operations on arrays by seat. They select, because a kernel cannot index."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import State

NOBODY = -1


def pick(values: Array | np.ndarray, index: ArrayLike) -> Array:
    """Return `values[index]` of a short array, or its first value if the index is out of range."""
    chosen = jnp.asarray(values[0])
    for i in range(1, len(values)):
        chosen = jnp.where(index == i, values[i], chosen)
    return chosen


def put(values: Array, index: ArrayLike, value: ArrayLike) -> Array:
    """Return a copy of `values` with `value` at `index`."""
    places = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    return jnp.where(index == places, jnp.asarray(value).astype(values.dtype), values)


def from_seat(values: Array, seat: Array) -> Array:
    """Rotate an array by seat so that `seat` comes first."""
    for step in (1, 2, 4):
        if step < len(values):
            turned = jnp.concatenate([values[step:], values[:step]])
            values = jnp.where((seat & step) == 0, values, turned)
    return values


def left_of(seat: Array, players: int) -> Array:
    return jnp.where(seat == players - 1, 0, seat + 1)


def seats_on(seat: Array, other: Array, players: int) -> Array:
    """Return how many seats to the left of `seat` the other sits, or NOBODY for NOBODY."""
    return jnp.where(other == NOBODY, NOBODY, other - seat + players * (other < seat))


def is_to_act(state: State, seat: int) -> bool:
    return bool(seat == state.current_player and not state.terminated)


def write_scores(points: Array, names: Sequence[str]) -> str:
    return ", ".join(f"{name}: {int(own):+}" for name, own in zip(names, points, strict=True))
