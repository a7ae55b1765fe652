"""The legal actions as a numbered set, for games in which a dense mask is nearly all zeros."""

from abc import ABC, abstractmethod

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.state import Struct

NO_ACTION = -1


class LegalSet(Struct, ABC):
    """The legal actions of one decision, in rising order. Under `vmap` it gains leading axes."""

    count: Array  # int32, from 1 up

    @abstractmethod
    def at(self, index: ArrayLike) -> Array:
        """int32: the legal action of this number, or -1 if there is none. `index` has any shape."""

    @abstractmethod
    def listed(self) -> Array:
        """int32[..., env.max_legal_actions]: all of them, and then -1. The set may be a batch."""


class MaskedSet(LegalSet):
    """For any game."""

    mask: Array

    def at(self, index: ArrayLike) -> Array:
        index = jnp.asarray(index)
        action = jnp.searchsorted(jnp.cumsum(self.mask), index, side="right").astype(jnp.int32)
        return jnp.where((index >= 0) & (index < self.count), action, NO_ACTION)

    def listed(self) -> Array:
        in_order = jnp.argsort(~self.mask, axis=-1, stable=True).astype(jnp.int32)
        used = np.arange(self.mask.shape[-1]) < self.count[..., None]
        return jnp.where(used, in_order, NO_ACTION)
