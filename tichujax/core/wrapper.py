"""The base class of a game that adds something to another game."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from jax import Array

from tichujax.core.env import Env
from tichujax.core.state import S

_INHERITED = {"step", "shape_of"}  # they call other members, which a subclass may override
_PRIVATE = {"_stepped", "_has_32_bits", "_packed_mask"}


@dataclass(frozen=True)
class Wrapper(Env[S]):
    """A game whose members are those of the game `inner`, unless a subclass overrides them.

    A subclass with a state of its own overrides `unwrap`, and the methods that return a state:
    `reset`, `_stepped` and `resample`.
    """

    inner: Env

    @staticmethod
    def unwrap(state: Any) -> Any:
        """Return the inner game's state for one of this game, and any other value as it is."""
        return state

    @property
    def num_players(self) -> int:
        return self.inner.num_players

    @property
    def max_steps(self) -> int:
        return self.inner.max_steps

    def reset(self, key: Array) -> S:
        return self.inner.reset(key)

    def legal_action_mask(self, state: S) -> Array:
        return self.inner.legal_action_mask(self.unwrap(state))


def _forwarded(name: str) -> property | Callable[..., Any]:
    if not inspect.isfunction(getattr(Env, name, None)):
        return property(attrgetter(f"inner.{name}"))

    def method(self: Wrapper, *args: Any, **kwargs: Any) -> Any:
        named = {key: self.unwrap(value) for key, value in kwargs.items()}
        return getattr(self.inner, name)(*map(self.unwrap, args), **named)

    return method


_PUBLIC = {"num_actions", *(name for name in dir(Env) if not name.startswith("_"))}
for _name in (_PUBLIC | _PRIVATE) - _INHERITED - vars(Wrapper).keys():
    setattr(Wrapper, _name, _forwarded(_name))
