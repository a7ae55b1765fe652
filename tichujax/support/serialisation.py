"""Our pytrees in `flax.serialization`, which knows a class only if it is registered there.

Importing flax is slow, so the classes wait until something else has imported it.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, TypeVar

import jax

from tichujax.support.errors import TichujaxError
from tichujax.support.storage import named_leaves

T = TypeVar("T", bound=type)

_FLAX = "flax.serialization"
_waiting: list[type] = []


def serialisable(kind: T) -> T:
    _waiting.append(kind)
    if _FLAX in sys.modules:
        _register(sys.modules[_FLAX])
    return kind


def _register(flax: ModuleType) -> None:
    while _waiting:
        flax.register_serialization_state(_waiting.pop(), named_leaves, _restored, override=True)


def _restored(target: Any, arrays: dict[str, Any]) -> Any:
    names = named_leaves(target)
    if odd := sorted(names.keys() ^ arrays.keys()):
        raise TichujaxError(f"what was saved differs from this {type(target).__name__} in {odd[0]}")
    return jax.tree.unflatten(jax.tree.structure(target), [arrays[name] for name in names])


class _AfterFlax:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == _FLAX else None
        if spec:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                _register(module)

            spec.loader.exec_module = load_and_register
        return spec


sys.meta_path.insert(0, _AfterFlax())
