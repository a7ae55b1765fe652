"""What both adapters need: spaces, seeds, actions from outside, and rendering."""

import operator
from typing import Any

import jax
import numpy as np
from gymnasium import spaces

import tichujax
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 1}


def observation_space(env: Env) -> spaces.Box:
    like = jax.eval_shape(lambda: env.observe(env.reset(jax.random.key(0))))
    limits = np.iinfo(like.dtype) if like.dtype.kind in "iu" else np.finfo(like.dtype)
    return spaces.Box(limits.min, limits.max, like.shape, like.dtype)  # type: ignore[arg-type]


def new_key(rng: np.random.Generator) -> jax.Array:
    words: Any = rng.integers(2**32, size=2, dtype=np.uint32)
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def as_action(env: Env, action: Any) -> np.int32:
    """Any integer is an action, though maybe an illegal one."""
    try:
        return np.int32(min(max(operator.index(action), -1), env.num_actions))
    except TypeError:
        raise TichujaxError(f"an action is one integer, not {action!r}") from None


def started(state: State | None) -> State:
    if state is None:
        raise TichujaxError("call reset first")
    return state


def checked_mode(mode: str | None) -> str | None:
    if mode not in (None, *METADATA["render_modes"]):
        raise TichujaxError(f'render_mode must be "ansi", "human" or None, not {mode!r}')
    return mode


def render(mode: str | None, state: State | None, seat: int | None = None) -> str | None:
    if mode is None:
        return None
    text = tichujax.draw(started(state), seat).text
    if mode == "ansi":
        return text
    print(text)
    return None
