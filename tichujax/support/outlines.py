"""Nested containers of numbers and text as JSON, with our named tuples and dataclasses."""

import dataclasses
import importlib
from collections.abc import Sequence
from typing import Any, cast

import jax


class NoOutline(Exception):
    """Something in it cannot be written."""


def written(value: Any, models: Sequence[Any] = ()) -> Any:
    """A pytree of any class can be written if one of the `models` has its structure."""
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind in (list, tuple):
        return {kind.__name__: [written(part, models) for part in value]}
    if kind is dict:
        return {"dict": written(list(value.items()), models)}
    leaves, tree = jax.tree.leaves(value), cast(Any, jax.tree.structure(value))
    for number, model in enumerate(models):
        if leaves and tree.num_nodes > 1 and tree == jax.tree.structure(model):
            return {"like": [number, written(leaves)]}
    is_ours = kind.__module__.startswith("tichujax.") and kind.__qualname__.isidentifier()
    if is_ours and hasattr(kind, "_fields"):
        fields = value._asdict()
    elif is_ours and dataclasses.is_dataclass(kind):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    else:
        raise NoOutline(kind)
    return {"ours": [kind.__module__, kind.__name__, written(fields, models)]}


def read(outline: Any, models: Sequence[Any] = ()) -> Any:
    match outline:
        case {"list": parts}:
            return [read(part, models) for part in parts]
        case {"tuple": parts}:
            return tuple(read(part, models) for part in parts)
        case {"dict": items}:
            return dict(read(items, models))
        case {"like": [number, leaves]}:
            return jax.tree.unflatten(jax.tree.structure(models[number]), read(leaves))
        case {"ours": [module, name, fields]} if module.startswith("tichujax."):
            return getattr(importlib.import_module(module), name)(**read(fields, models))
    return outline
