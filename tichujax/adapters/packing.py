"""One array of bytes into a compiled step and one out of it, since JAX charges by the array."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.adapters.inline import inlined
from tichujax.compute.compiling import key_from, usual_settings
from tichujax.core import Env, State


class Look(NamedTuple):
    observation: Any
    mask: Any  # the mover's
    mover: Any
    rewards: Any
    terminated: Any
    illegal: Any


class Packing:
    """A buffer starts with the state's arrays. A request adds numbers, and an answer a `Look`."""

    def __init__(self, game: Env) -> None:
        self.game = game
        with usual_settings(game):
            state = jax.eval_shape(lambda: game.reset(key_from(0)))
            look = jax.eval_shape(lambda state: self.look_at(state, state.current_player), state)
        self._leaves, self._tree = jax.tree.flatten(state)
        self._look = np.dtype([(n, x.dtype, x.shape) for n, x in look._asdict().items()])
        self._size = sum(leaf.size * leaf.dtype.itemsize for leaf in self._leaves)
        self.blank = np.zeros(self._size + self._look.itemsize, np.uint8)  # like an answer

    def deal(self, key: np.ndarray) -> np.ndarray:
        """A new game, from a key's data."""
        return np.asarray(self._dealer(key))

    @functools.cached_property
    def _dealer(self) -> Callable[..., Array]:
        with usual_settings(self.game):
            return inlined(lambda key: pack(self.game.reset(typed(key))), np.zeros(2, np.uint32))

    def request(self, buffer: np.ndarray, *numbers: int) -> np.ndarray:
        return np.concatenate([buffer[: self._size], np.array(numbers, np.int32).view(np.uint8)])

    def numbers(self, request: Array) -> Array:
        return request[self._size :].view(np.int32)

    def look_at(self, state: State, seat: Any) -> Look:
        seen = self.game.observe(state, seat), jnp.asarray(self.game.legal_action_mask(state))
        return Look(*seen, state.current_player, state.rewards, state.terminated, state.illegal)

    def look(self, answer: np.ndarray) -> Look:
        """As Python's numbers, and NumPy's views into the answer."""
        return Look._make(np.frombuffer(answer, self._look, 1, self._size).item())

    def state(self, buffer: Any) -> Any:
        """Of a traced buffer or one of NumPy's."""
        leaves, start = [], 0
        for leaf in self._leaves:
            stop = start + leaf.size * leaf.dtype.itemsize
            leaves.append(buffer[start:stop].view(leaf.dtype).reshape(leaf.shape))
            start = stop
        return jax.tree.unflatten(self._tree, leaves)


packing_of = functools.lru_cache(64)(Packing)


@jax.jit
def pack(*trees: Any) -> Array:
    return jnp.concatenate([jnp.ravel(leaf).view(np.uint8) for leaf in jax.tree.leaves(trees)])


def typed(key: Array) -> Array:
    return jax.random.wrap_key_data(key, impl="threefry2x32")
