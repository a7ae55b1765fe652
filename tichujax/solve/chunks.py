"""A function of one row for any number of them, compiled once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from tichujax.compute.compiling import usual_settings
from tichujax.core import Env
from tichujax.core.playouts import rows

_ROWS = 2048


def for_each(
    function: Callable[..., Any], env: Env, *batch: Any, given: Any = (), size: int = _ROWS
) -> Any:
    """`function(env, *given, *row)` for each row of the batch, with NumPy's arrays in and out."""
    count, parts = len(jax.tree.leaves(batch)[0]), []
    with usual_settings(env):
        for start in range(0, count, size):
            chunk = rows(batch, np.minimum(np.arange(start, start + size), count - 1))
            parts.append(jax.device_get(_mapped(function, env, given, chunk)))
    return jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *parts)


@partial(jax.jit, static_argnums=(0, 1))
def _mapped(function: Callable[..., Any], env: Env, given: Any, chunk: Any) -> Any:
    return jax.vmap(partial(function, env, *given))(*chunk)
