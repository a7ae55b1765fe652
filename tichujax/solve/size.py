"""Refusing a game that is too large, before its tree is built."""

import math
from functools import cache
from typing import Any

import jax
import numpy as np
from jax import Array

from tichujax.compute.compiling import key_from, usual_settings
from tichujax.core import Env
from tichujax.core.solvable import Solvable
from tichujax.support.errors import TichujaxError

MOST_HISTORIES = 10**7  # deals times ways to play one; each is stepped once, to build the tree
MOST_CELLS = 4 * 10**7  # public nodes times combinations of hands; each takes about 30 bytes

_PLAYOUTS = 32


@cache
def check_size(env: Env) -> None:
    deals = env.num_deals if isinstance(env, Solvable) else 1
    digits = math.log10(deals) + _ways_to_play(env)
    if digits > math.log10(MOST_HISTORIES):
        whose = "it has" if isinstance(env, Solvable) else "each of its deals has"
        number = f"{10 ** (digits % 1):.0f}e{int(digits)}" if digits < 20 else f"1e{digits:.0f}"
        raise too_large(env, f"{whose} about {number} histories", MOST_HISTORIES)


def too_large(env: Env, size: str, limit: int) -> TichujaxError:
    return TichujaxError(f"{env.full_id} is too large to solve: {size}, and the limit is {limit:,}")


def _ways_to_play(env: Env) -> float:
    """Of one deal, as a logarithm to base 10. Knuth's estimate: multiply a playout's choices."""

    def playout(key: Array) -> Any:
        def move(so_far: Any) -> Any:
            state, steps, digits = so_far
            mask = env.legal_action_mask(state)
            action = jax.random.categorical(jax.random.fold_in(key, steps), jax.numpy.log(mask))
            return env.step(state, action), steps + 1, digits + jax.numpy.log10(mask.sum())

        def goes_on(so_far: Any) -> Array:
            return ~so_far[0].terminated & (so_far[1] < env.max_steps)

        return jax.lax.while_loop(goes_on, move, (env.reset(key), 0, 0.0))[2]

    with usual_settings(env):
        quick = jax.jit(playout, compiler_options={"xla_backend_optimization_level": 0})
        digits = np.array([quick(key_from(seed)) for seed in range(_PLAYOUTS)], float)
    return float(digits.max() + np.log10(np.mean(10 ** (digits - digits.max()))))
