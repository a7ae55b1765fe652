"""The on-disk cache that keeps compiled programs between runs."""

import contextlib
import functools
import sys
import warnings
from pathlib import Path

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

_MOST_BYTES = 2**30


def use_cache() -> None:
    """Have JAX keep what it compiles in the user's cache folder, unless it has a folder already.

    JAX_ENABLE_COMPILATION_CACHE=false turns it off. A cache that cannot be used costs only time.
    """
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    _replace_damaged_entries()
    settings = jax.config.values
    if settings["jax_compilation_cache_dir"] or not settings["jax_enable_compilation_cache"]:
        return
    folder = platformdirs.user_cache_path("tichujax", appauthor=False) / "compiled"
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # whoever writes here can run code
        _trim(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # XLA's own files for a GPU would go here too, and it does not forgive a folder that fails.
    jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
    compilation_cache.reset_cache()  # JAX may have compiled already, and found no folder


@functools.cache
def _replace_damaged_entries() -> None:
    """Delete an entry that JAX fails to read, since JAX never writes over one that exists."""
    private = vars(sys.modules["jax._src.compilation_cache"])  # JAX has no public hook
    read = private.get("get_executable_and_time")

    def read_or_delete(key: str, *args: object, **kwargs: object) -> object:
        try:
            return read(key, *args, **kwargs)  # type: ignore[misc]
        except Exception:
            with contextlib.suppress(OSError):
                Path(jax.config.values["jax_compilation_cache_dir"], f"{key}-cache").unlink()
            raise

    private["get_executable_and_time"] = read_or_delete


def _trim(folder: Path) -> None:
    """Drop what was used longest ago. JAX's own limit reads the whole folder for every program."""
    files = [(file.stat(), file) for file in folder.glob("*-cache")]
    room = _MOST_BYTES
    for status, file in sorted(files, key=lambda f: -max(f[0].st_atime, f[0].st_mtime)):
        room -= status.st_size
        if room < 0 or not status.st_size:  # a full disk leaves empty ones
            file.unlink()
