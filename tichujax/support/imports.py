"""A hook that adjusts a library when it is imported, so that we need not import it ourselves."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}


def after_import(name: str, adjust: Callable[[ModuleType], None]) -> None:
    """Call `adjust` with the module `name`: now if it is imported, or else as soon as it is."""
    if name in sys.modules:
        adjust(sys.modules[name])
    else:
        _waiting.setdefault(name, []).append(adjust)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in _waiting else None
        if spec:
            load = spec.loader.exec_module

            def load_and_adjust(module: ModuleType) -> None:
                load(module)
                for adjust in _waiting.pop(name, ()):
                    adjust(module)

            spec.loader.exec_module = load_and_adjust
        return spec


sys.meta_path.insert(0, _Finder())
