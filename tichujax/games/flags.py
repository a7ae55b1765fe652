"""This module builds a vector of flags from words of bits, which is quicker than joining arrays."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import kernel, stored
from tichujax.core import S
from tichujax.games.bits import bit, low_bits

Flags: TypeAlias = tuple[Array, int]  # the bits, and how many of them there are
Features: TypeAlias = tuple[list[Flags], list[ArrayLike]]  # flags, and then numbers


def one_hot(value: Array, width: int, present: Array | bool = True) -> Flags:
    """Return `width` flags, of which only number `value` is set, and only if `present`."""
    return jnp.where(present, bit(value), 0) & low_bits(width), width


def pack_flags(parts: Iterable[Flags]) -> Array:
    """Concatenate the parts into a uint32[n], lowest bit first."""
    words: list[Array] = []
    position = 0
    for bits, width in parts:
        bits, shift = bits.astype(jnp.uint32), position % 32
        if shift:
            words[-1] |= bits << shift
        if not shift or shift + width > 32:
            fitted = -shift % 32  # how many of the bits went into the word before
            words.append(bits >> fitted)
        position += width
    return jnp.stack(words)


def small_numbers(numbers: Iterable[Array | int]) -> Array:
    """Stack numbers as int8, so that four of them leave a kernel at the cost of one float."""
    return jnp.stack([jnp.asarray(number).astype(jnp.int8) for number in numbers])


def joined(parts: Iterable[ArrayLike], dtype: type) -> Array:
    """Flatten the parts, and concatenate them into one vector of this dtype."""
    return jnp.concatenate([jnp.ravel(part).astype(dtype) for part in parts])


def spread(words: Array) -> Array:
    """Unpack n words into an int8[32 * n] of zeros and ones."""
    return ((words[:, None] >> np.arange(32, dtype=np.uint32)) & 1).astype(jnp.int8).ravel()


def as_floats(words: Array, numbers: Array) -> Array:
    """Return a float32 vector of the words' bits, followed by the numbers."""
    return jnp.concatenate([spread(stored(words)).astype(jnp.float32), numbers])


def as_vector(features: Callable[[S], Features]) -> Callable[..., Array]:
    """Decorate a function of a state, so that it runs as a kernel and returns a float32 vector."""

    @kernel
    def packed(state: S) -> tuple[Array, Array]:
        flags, numbers = features(state)
        return pack_flags(flags), joined(numbers, jnp.float32)

    return wraps(features)(lambda state: as_floats(*packed(state)))
