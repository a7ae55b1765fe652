"""Registering our pytrees with `flax.serialization`, which handles only classes that it knows.

Importing flax is slow, so the classes wait until something else has imported it.
"""

from typing import Any, TypeVar

import jax

from tichujax.support.errors import TichujaxError
from tichujax.support.imports import after_import
from tichujax.support.storage import named_leaves

T = TypeVar("T", bound=type)


def serialisable(kind: T) -> T:
    """Decorate a pytree class, so that `flax.serialization` can save and restore it."""

    def register(flax: Any) -> None:
        flax.register_serialization_state(kind, named_leaves, _restored, override=True)

    after_import("flax.serialization", register)
    return kind


def _restored(target: Any, arrays: dict[str, Any]) -> Any:
    names = named_leaves(target)
    if odd := sorted(names.keys() ^ arrays.keys()):
        raise TichujaxError(f"what was saved differs from this {type(target).__name__} in {odd[0]}")
    return jax.tree.unflatten(jax.tree.structure(target), [arrays[name] for name in names])
