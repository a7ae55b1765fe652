"""How the package's own functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax

F = TypeVar("F", bound=Callable[..., Any])


def jit_method(method: F) -> F:
    """Jit a method of a hashable object, so that it is quick in a Python loop too."""
    return cast(F, jax.jit(method, static_argnums=0))
