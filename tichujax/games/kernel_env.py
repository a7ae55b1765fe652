"""A game whose whole step, with the rules for illegal moves, is one kernel."""

from abc import abstractmethod
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import Env, S, compiled, shortcut


class KernelEnv(Env[S]):
    """A subclass may still override `_step` or `_apply`, and then takes the plain way."""

    @abstractmethod
    def _move(self, state: S, action: Array, legal: Array) -> S:
        """The state after an action in range, passed through `_uphold_contract`."""

    @abstractmethod
    def _resample(self, key: Array, state: S, seat: Array) -> S: ...

    def resample(self, key: Array, state: S, seat: ArrayLike) -> S:
        return self._resample(key, state, self._checked_seat(seat))

    def _step(self, state: S, action: Array) -> S:
        return self._move(state, action, jnp.bool_(True))

    @shortcut("_step")
    def _apply(self, state: S, action: Array, legal: Array, *more: Any, **named: Any) -> S:
        return self._move(state, action, legal, *more, **named)

    @shortcut("_step", "_apply")
    @compiled
    def _stepped(self, state: S, action: ArrayLike) -> S:
        return self._move(state, *self._checked(state, action))
