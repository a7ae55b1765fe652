"""The flags that every command takes."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import UseAppendAction, arg

from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside


@dataclass(frozen=True)
class Common:
    modules: Annotated[
        UseAppendAction[tuple[str, ...]],
        arg(
            name="import",
            metavar="MODULE",
            help="Import this module or .py file first, to register its games and networks.",
            help_behavior_hint="(repeatable)",
        ),
    ] = ()

    def apply(self) -> None:
        for module in self.modules:
            if module.endswith(".py") or Path(module).name != module:
                _import_file(module)
            else:
                import_outside(module)


def _import_file(name: str) -> None:
    """As a module of its folder, so that it finds its neighbours and new processes find it."""
    path = Path(name).expanduser().resolve()
    if not (path.is_file() and path.suffix == ".py") and not (path / "__init__.py").is_file():
        raise TichujaxError(f"cannot import {name}: there is no such .py file or package")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    found = getattr(import_outside(path.stem), "__file__", None)
    if found is None or Path(found).resolve() not in (path, path / "__init__.py"):
        raise TichujaxError(f"cannot import {name}: another module is called {path.stem}")
