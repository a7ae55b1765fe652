"""The flags that every command takes."""

import functools
import gc
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import UseAppendAction, arg

from tichujax.cli.gpu import idle_gpu_notice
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
    no_cache: Annotated[
        bool, arg(help="Compile everything anew, and keep none of it.", help_behavior_hint="")
    ] = False

    def apply(self) -> None:
        import jax

        from tichujax.compute.cache import use_cache

        gc.set_threshold(100_000)  # tracing makes millions of objects, and hardly any garbage
        if self.no_cache:
            jax.config.update("jax_enable_compilation_cache", False)
        use_cache()
        _mention_an_idle_gpu()
        for module in self.modules:
            if module.endswith(".py") or Path(module).name != module:
                _import_file(module)
            else:
                import_outside(module)


@functools.cache  # once, though a command may read its flags twice
def _mention_an_idle_gpu() -> None:
    if notice := idle_gpu_notice():
        print(notice, file=sys.stderr)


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
