"""What the PettingZoo and Gymnasium adapters share: spaces, seeds, rendering and packed states."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, SupportsIndex, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from tichujax.adapters.inline import inlined
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.core import Env, State
from tichujax.core.history import inner_game
from tichujax.pictures import draw
from tichujax.support.errors import TichujaxError

T = TypeVar("T")

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 1}


def observation_space(env: Env) -> spaces.Box:
    """Return the space of the game's observation, within its `observation_bounds`."""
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
    """Return the observation's shape and dtype. For our games this does not start JAX.

    A forked process could not use a JAX that has started, and tracing a kernel starts it.
    """
    if all(f.__module__.startswith("tichujax.") for f in (env.observe, env._observe)):
        wide = any(np.max(most) > 127 for _, most in env.observation_bounds.values())  # as chips do
        size = sum(map(math.prod, env.observation_fields.values()))
        return (size,), np.dtype(np.int32 if wide else np.int8)
    with jax_defaults(env):
        like = jax.eval_shape(lambda: env.observe(env.reset(jax.random.key(0))))
    return like.shape, like.dtype


def new_key(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**32, size=2, dtype=np.uint32)


def as_action(env: Env, action: SupportsIndex) -> int:
    """Convert any integer to an action, though maybe an illegal one, and refuse all else."""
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
    text = draw(started(state), seat).text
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


class Outcome(NamedTuple):
    """What a caller reads after a step."""

    observation: Any
    mask: Any  # the mover's
    mover: Any
    rewards: Any
    terminated: Any
    illegal: Any


class Packing:
    """Packs a step's inputs and outputs into one byte array each, as each array slows a call.

    A buffer starts with the state's arrays. A request adds integers, and an answer adds an
    `Outcome`.
    """

    def __init__(self, game: Env) -> None:
        self.game = game
        with jax_defaults(game):
            state = jax.eval_shape(lambda: game.reset(key_from(0)))
            outcome = jax.eval_shape(self.outcome_of, state, state.current_player)
        self._state = state
        self._outcome = np.dtype([(n, x.dtype, x.shape) for n, x in outcome._asdict().items()])
        self._size = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
        self.blank = np.zeros(self._size + self._outcome.itemsize, np.uint8)  # like an answer

    def deal(self, key: np.ndarray) -> np.ndarray:
        """Return a packed new game, from a key's data."""
        return np.asarray(self._dealer(key))

    @functools.cached_property
    def _dealer(self) -> Callable[..., Array]:
        with jax_defaults(self.game):
            return inlined(lambda key: pack(self.game.reset(typed(key))), np.zeros(2, np.uint32))

    def request(self, buffer: np.ndarray, *numbers: int) -> np.ndarray:
        return np.concatenate([buffer[: self._size], np.array(numbers, np.int32).view(np.uint8)])

    def numbers(self, request: Array) -> Array:
        return request[self._size :].view(np.int32)

    def outcome_of(self, state: State, seat: Any) -> Outcome:
        seen = self.game.observe(state, seat), jnp.asarray(self.game.legal_action_mask(state))
        return Outcome(*seen, state.current_player, state.rewards, state.terminated, state.illegal)

    def outcome(self, answer: np.ndarray) -> Outcome:
        """Unpack an answer's `Outcome`, as Python's numbers and NumPy's views into the answer."""
        return Outcome._make(np.frombuffer(answer, self._outcome, 1, self._size).item())

    def state(self, buffer: Any) -> Any:
        """Unpack the state from a buffer, which may be traced or NumPy's."""
        return unpack(self._state, buffer)


packing_of = functools.lru_cache(64)(Packing)


@jax.jit
def pack(*trees: Any) -> Array:
    """Join the leaves of these pytrees into one array of bytes."""
    return jnp.concatenate([jnp.ravel(leaf).view(np.uint8) for leaf in jax.tree.leaves(trees)])


def unpack(like: Any, buffer: Any) -> Any:
    """Return the pytree that was packed at the start of a buffer, in the shapes of `like`."""
    leaves, start = [], 0
    for leaf in jax.tree.leaves(like):
        stop = start + leaf.size * leaf.dtype.itemsize
        leaves.append(buffer[start:stop].view(leaf.dtype).reshape(leaf.shape))
        start = stop
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def typed(key: Array) -> Array:
    """Return the threefry key with this data."""
    return jax.random.wrap_key_data(key, impl="threefry2x32")
