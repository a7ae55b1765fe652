"""Turning off the fusion of sums with which jaxlib 0.10.2 computes wrong numbers on a CPU.

XLA reads `XLA_FLAGS` once, and a program may have started JAX already or overwrite that variable
later. So the option is added to each compilation instead. That takes a private function of JAX,
which cannot change, since this concerns one release.
"""

import functools
import sys
from types import ModuleType
from typing import Any

from tichujax.support.imports import after_import

_FAULTY_JAXLIB = "0.10.2"
_COMPILER = "jax._src.compiler"
_SOUND_FUSIONS = {  # the release's default list, without LIBRARY_FUSION_TYPE_REDUCE
    "xla_cpu_experimental_ynn_fusion_type": (
        "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_INDIVIDUAL_CONVOLUTION"
    )
}


def avoid_faulty_fusion() -> None:
    """Correct all that this process compiles from now on. This does not import JAX."""
    has_compiler = _COMPILER in sys.modules
    after_import(_COMPILER, _add_option)
    if has_compiler and _is_faulty():
        sys.modules["jax"].clear_caches()  # what is compiled already may be wrong


def _is_faulty() -> bool:
    return sys.modules["jaxlib"].__version__ == _FAULTY_JAXLIB


def _add_option(compiler: ModuleType) -> None:
    if not _is_faulty():
        return
    original = compiler.get_compile_options

    @functools.wraps(original)
    def get_compile_options(*args: Any, **named: Any) -> Any:
        if (backend := named.get("backend")) and backend.platform == "cpu":
            own = named.get("env_options_overrides") or {}
            named["env_options_overrides"] = _SOUND_FUSIONS | own
        return original(*args, **named)

    vars(compiler)["get_compile_options"] = get_compile_options
