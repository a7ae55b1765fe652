"""What PettingZoo and Gymnasium both need: spaces, seeds, actions from outside, and rendering."""

import math
import operator
from typing import Any, TypeVar

import jax
import numpy as np
from gymnasium import spaces

import tichujax
from tichujax.compute.compiling import usual_settings
from tichujax.core import Env, State
from tichujax.core.history import inner_game
from tichujax.support.errors import TichujaxError

T = TypeVar("T")

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 1}


def observation_space(env: Env) -> spaces.Box:
    shape, dtype = _observation_kind(inner_game(env))
    limits: Any = np.iinfo(dtype) if dtype.kind in "iu" else dtype.kind == "f" and np.finfo(dtype)
    widest = (limits.min, limits.max) if limits else (0, 1)
    low, high = (np.full(math.prod(shape), limit, dtype) for limit in widest)
    bounds, start = dict(env.observation_bounds), 0
    for name, size in env.observation_fields.items() if bounds else ():
        place = slice(start, start := start + math.prod(size))
        pair = bounds.pop(name, widest)
        low[place], high[place] = (np.broadcast_to(bound, size).ravel() for bound in pair)
    if bounds:
        raise TichujaxError(f"{env.id} has bounds for {next(iter(bounds))!r}, but no such field")
    return spaces.Box(low.reshape(shape), high.reshape(shape), dtype=dtype.type)


def _observation_kind(env: Env) -> tuple[tuple[int, ...], np.dtype]:
    """Without starting JAX, which a forked process could not use. Tracing a kernel starts it."""
    if all(f.__module__.startswith("tichujax.") for f in (env.observe, env._observe)):
        wide = any(np.max(most) > 127 for _, most in env.observation_bounds.values())  # as chips do
        size = sum(map(math.prod, env.observation_fields.values()))
        return (size,), np.dtype(np.int32 if wide else np.int8)
    with usual_settings(env):
        like = jax.eval_shape(lambda: env.observe(env.reset(jax.random.key(0))))
    return like.shape, like.dtype


def new_key(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**32, size=2, dtype=np.uint32)


def as_action(env: Env, action: Any) -> int:
    """Any integer is an action, though maybe an illegal one."""
    try:
        return min(max(operator.index(action), -1), env.num_actions)
    except TypeError:
        raise TichujaxError(f"an action is one integer, not {action!r}") from None


def started(state: T | None) -> T:
    if state is None:
        raise TichujaxError("call reset first")
    return state


def checked_mode(mode: str | None) -> str | None:
    if mode not in (None, *METADATA["render_modes"]):
        raise TichujaxError(
            f'render_mode must be "ansi", "human", "rgb_array" or None, not {mode!r}'
        )
    return mode


def render(mode: str, state: State | None, seat: int | None = None) -> str | np.ndarray | None:
    text = tichujax.draw(started(state), seat).text
    if mode == "human":
        print(text)
        return None
    return text if mode == "ansi" else _frame(text)


def _frame(text: str) -> np.ndarray:
    """Draw the text as uint8[544, 960, 3]. A video needs all its frames to be of one size."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure, lines = Figure((15, 8.5), dpi=64, facecolor="darkgreen"), text.split("\n")
    size = min(22, 1700 / max(1, *map(len, lines)), 450 / len(lines))  # in points, so that it fits
    style: dict[str, Any] = {"family": "DejaVu Sans Mono", "parse_math": False, "usetex": False}
    figure.text(0.02, 0.97, text, color="white", size=size, va="top", **style)
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()
