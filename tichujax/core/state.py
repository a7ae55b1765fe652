"""A game's state: a frozen pytree with four common fields."""

import dataclasses
from collections.abc import Sequence
from functools import singledispatch
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import numpy as np
from jax import Array

from tichujax.pictures import draw
from tichujax.pictures.scene import Scene, Seat
from tichujax.support.serialisation import serialisable

HIDDEN = -1  # stands in for an action that a seat did not see

_KEY = jax.dtypes.prng_key


def is_typed_key(value: Any) -> bool:
    """Tell whether the value is a key from `jax.random.key`, and not a key's raw data."""
    dtype = getattr(value, "dtype", None)
    plain = dtype is None or isinstance(dtype, np.dtype)  # a quick way out for nearly all
    return not plain and isinstance(value, Array) and jax.dtypes.issubdtype(dtype, _KEY)


def with_raw_keys(tree: Any) -> Any:
    """Replace each random key in a pytree by its data, since NumPy and files can hold only that."""
    return jax.tree.map(lambda x: jax.random.key_data(x) if is_typed_key(x) else x, tree)


@dataclass_transform(frozen_default=True, eq_default=False)
class Struct:
    """The base class of frozen dataclasses that are pytrees."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))
        serialisable(cls)

    def __post_init__(self) -> None:
        """Store each random key as its data, which `jax.random` takes too and NumPy can hold."""
        for name, value in vars(self).items():
            if is_typed_key(value):
                vars(self)[name] = jax.random.key_data(value)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


class State(Struct):
    """The fields that every game's state has. A state holds the hidden cards too."""

    current_player: Array  # int32
    rewards: Array  # float32[num_players]: of the last step, in the game's points
    terminated: Array  # bool
    illegal: Array  # bool: an illegal action ended the episode

    def scene(self, viewer: int | None, names: Sequence[str]) -> Scene:
        """Describe the table as `viewer` knows it, or with all hands open for None.

        The state's arrays are NumPy's. To show its cards, a game overrides this or registers with
        `scene_of`.
        """
        return scene_of(self, viewer, names)

    @property
    def has_picture(self) -> bool:
        """Whether `scene` shows more than whose turn it is."""
        drawn = scene_of.dispatch(type(self)) is not scene_of.dispatch(object)
        return drawn or type(self).scene is not State.scene

    def _repr_svg_(self) -> str | None:
        """Return the picture for a notebook, or None to have it show the fields."""
        try:
            return draw(self, limit=4).svg if self.has_picture else None
        except (AttributeError, LookupError, TypeError, ValueError):
            return None  # the leaves are not a game's: shapes, say, or means


S = TypeVar("S", bound=State)


@singledispatch
def scene_of(state: State, viewer: int | None, names: Sequence[str]) -> Scene:
    """Describe a state's table. A game registers its own, so that its state need not import it."""
    due = None if state.terminated else int(state.current_player)
    seats = tuple(Seat(name, to_act=seat == due) for seat, name in enumerate(names))
    status = "The game is over" if due is None else f"{names[due]} to move"
    return Scene(seats, viewer, status=status)
