"""Picking a card by its merit, for rule agents and for the features of moves."""

import jax.numpy as jnp
from jax import Array

_NEVER = -(2**15)


def best(among: Array, merit: Array) -> Array:
    """The index with the most merit, or the first of several."""
    return jnp.argmax(jnp.where(among, merit, _NEVER)).astype(jnp.int32)


def is_best(among: Array, merit: Array) -> Array:
    return among & (merit == jnp.where(among, merit, _NEVER).max())


def if_any(preferred: Array, otherwise: Array) -> Array:
    return jnp.where(preferred.any(), preferred, otherwise)
