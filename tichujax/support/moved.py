"""Modules under the import paths that earlier releases gave them."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A package, and the modules that it has taken in from the package above it.
_TAKEN_IN = {
    "tichujax.support": "errors settings storage",
    "tichujax.compute": "devices hosts kernel masks ops unroll",
    "tichujax.pictures": "scene",
    "tichujax.core": "dialogue notation structure vector",
    "tichujax.learn.run": "board curve display folder loop",
    "tichujax.learn.parts": (
        "accuracy advantages critic examples forced opponents optimiser sampling"
    ),
}
MOVED = {
    f"{package.rpartition('.')[0]}.{name}": f"{package}.{name}"
    for package, names in _TAKEN_IN.items()
    for name in names.split()
} | {
    "tichujax.learn.likelihood": "tichujax.agents.networks.distributions",
    "tichujax.learn.thesis": "tichujax.papers.thesis.experiment",
    "tichujax.play.history": "tichujax.play.steps",
}


class _OldPaths:
    """Puts the very same module into `sys.modules` under its old path, when that is imported."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def keep_old_paths() -> None:
    sys.meta_path.append(_OldPaths())


def submodule(package: str, name: str) -> ModuleType:
    """For a package's `__getattr__`: a module of it, old or new, that is not imported yet."""
    if name.startswith("_") or not importlib.util.find_spec(f"{package}.{name}"):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return importlib.import_module(f"{package}.{name}")
