"""This module has the parts that the games' environment classes share."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import Env, S, compiled, shortcut
from tichujax.core.env import Bounds
from tichujax.support.errors import TichujaxError

P = ParamSpec("P")
R = TypeVar("R")


def as_method(function: Callable[P, R]) -> Callable[Concatenate[Env, P], R]:
    """Return a `compiled` method that calls a function which needs none of the game's options."""

    def method(self: Env, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **kwargs)

    # `compiled` finds the key and the state by the names of the parameters.
    own = inspect.signature(function)
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = own.replace(parameters=[first, *own.parameters.values()])
    vars(method)["__signature__"], method.__name__ = signature, function.__name__
    return compiled(method)


def as_property(make: Callable[[Env], R]) -> R:
    """Return a property whose value is `make(env)`, such as a game's notation."""
    return cast(R, property(make))


class Field(NamedTuple):
    """A part of an observation, with the range of its values. By default they are flags."""

    shape: tuple[int, ...]
    least: ArrayLike | tuple[int, ...] = 0
    most: ArrayLike | tuple[int, ...] = 1


def fields_and_bounds(
    table: Callable[[int], Mapping[str, Field]],
) -> tuple[dict[str, tuple[int, ...]], Bounds]:
    """Return the properties `observation_fields` and `observation_bounds` for `table(players)`."""
    shapes = as_property(lambda env: {k: f.shape for k, f in table(env.num_players).items()})
    bounds = as_property(lambda env: {k: f[1:] for k, f in table(env.num_players).items()})
    return shapes, shortcut("observe", "_observe")(bounds)  # type: ignore[type-var]


def require_integer(env: Env, option: str, least: int, most: int, condition: str = "") -> None:
    """Check that an option is an integer in a range, and store it as a Python int."""
    value = getattr(env, option)
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not least <= value <= most:
        raise TichujaxError(f"{option} must be from {least} to {most:,}{condition}, not {value!r}")
    object.__setattr__(env, option, int(value))


class KernelEnv(Env[S]):
    """A game whose whole step, with the rules for illegal moves, is one fused kernel.

    A subclass that overrides `_step` or `_apply` is stepped by the unfused code of `Env`.
    """

    @abstractmethod
    def _move(self, state: S, action: Array, legal: Array) -> S:
        """Return the state after any action in range, passed through `_uphold_contract`."""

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
