"""Keeping what tracing has found between runs of a command, as JAX keeps what it has compiled.

JAX finds a compiled program by its trace. A trace has to be found by what went into it: the code,
JAX's settings, and how the arguments print. So nothing is kept where those could miss a change:
beside code that is neither ours nor installed, or for arguments that do not print in full.
"""

import base64
import contextlib
import functools
import hashlib
import json
import re
import site
import sys
import sysconfig
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax

from tichujax.support import outlines, storage

T = TypeVar("T")

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
_FUNCTION = re.compile(r"(<function \w+) at 0x\w+")  # of a module, so its name says it all

folder: Path | None = None  # `cache.use_cache` sets it


def remembered(find: Callable[[], T], *about: Any) -> T:
    """`find()`, which depends only on `about` and gives what `outlines` can write."""
    if (file := _file_for(about)) is None:
        return find()
    with contextlib.suppress(OSError, zlib.error):
        return outlines.read(json.loads(zlib.decompress(file.read_bytes())))
    found = find()
    with contextlib.suppress(OSError):
        storage.write_whole(file, zlib.compress(json.dumps(outlines.written(found)).encode(), 1))
    return found


def shapes_of(function: Callable[[], Any], *about: Any) -> list[tuple[int, ...]]:
    """Of the arrays that `function` would give. It depends only on `about`."""
    return remembered(lambda: [x.shape for x in jax.tree.leaves(jax.eval_shape(function))], *about)


def kept(function: Callable[..., T], *about: Any) -> Callable[..., T]:
    """`function` for an outermost `jit`. It depends only on its arguments and on `about`."""

    def run(*args: Any, **kwargs: Any) -> T:
        leaves, tree = jax.tree.flatten((args, kwargs))
        kinds = [jax.typeof(leaf) for leaf in leaves]
        given = *about, tree, kinds
        if _file_for(given) is None:
            return function(*args, **kwargs)
        program, outline = remembered(lambda: _exported(function, tree, kinds), *given)
        if not program:
            return function(*args, **kwargs)
        arrays = jax.export.deserialize(bytearray(base64.b64decode(program))).call(*leaves)
        return jax.tree.map(arrays.__getitem__, outlines.read(outline, args))

    return run


def _exported(function: Callable[..., Any], tree: Any, kinds: list[Any]) -> tuple[str, Any]:
    """A program from arrays to arrays, and its result's outline with their numbers; or nothing."""
    found = []

    def flat(*leaves: Any) -> list[Any]:
        args, kwargs = jax.tree.unflatten(tree, leaves)
        arrays, result = jax.tree.flatten(function(*args, **kwargs))
        found.append(outlines.written(jax.tree.unflatten(result, range(len(arrays))), args))
        return arrays

    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type) for x in kinds]
    try:
        program = jax.export.export(jax.jit(flat))(*shapes).serialize()
    except (outlines.NoOutline, NotImplementedError, ValueError, ImportError):
        return "", None  # if the fault is the function's own, it comes up again
    return base64.b64encode(program).decode(), found[0]


def _file_for(about: Any) -> Path | None:
    if folder is None or not jax.config.values["jax_enable_compilation_cache"]:
        return None
    if jax.process_count() > 1 or not _knows_all_code():
        return None
    text = _FUNCTION.sub(r"\1", repr(about))
    if " at 0x" in text or "..." in text:
        return None
    machine = [device.device_kind for device in jax.devices()], sorted(jax.config.values.items())
    digest = hashlib.sha256(repr((text, machine, _code())).encode())
    return folder / f"trace-{digest.hexdigest()}-cache"


def _knows_all_code() -> bool:
    """The script that was started may call us, but define nothing."""
    modules, known = dict(sys.modules), (*_LIBRARIES, str(_PACKAGE))
    script = modules.pop("__main__")
    files = (vars(module).get("__file__") for module in modules.values() if module is not script)
    own = (getattr(thing, "__module__", None) == "__main__" for thing in vars(script).values())
    return all(file.startswith(known) for file in files if file) and not any(own)


@functools.cache
def _code() -> list[tuple[str, int]]:
    """When each of our files changed, and when a library was last installed."""
    paths = *sorted(_PACKAGE.rglob("*.py")), *filter(Path.exists, map(Path, _LIBRARIES))
    return [(str(path), path.stat().st_mtime_ns) for path in paths]
