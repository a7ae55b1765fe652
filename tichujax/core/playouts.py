"""Random games, for checking a game against its contract. Results are NumPy's."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method, key_from
from tichujax.core.env import Env
from tichujax.core.state import State

GAMES = 256

_STRETCH = 32  # steps a compiled call
# For code that runs only a few times: unoptimised, it compiles in a third of the time.
_quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


class Playouts(NamedTuple):
    positions: Any  # for each game, one of its states before the end, drawn evenly
    last: Any
    lengths: Any
    returns: Any


def keys(seed: int) -> Array:
    return jax.random.split(key_from(seed), GAMES)


def rows(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)


@lru_cache(maxsize=16)
def each(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` for each row of its arguments."""
    mapped = _quick_jit(jax.vmap(lambda *arguments: function(*arguments)))
    return lambda *arguments: jax.device_get(mapped(*arguments))


def play_out(env: Env, states: State, seed: int) -> Playouts:
    """Uniformly random moves until all games are over, or past `max_steps`."""
    games = Playouts(states, states, np.zeros(GAMES, np.int32), np.zeros_like(states.rewards))
    for steps in range(0, env.max_steps + 1, _STRETCH):
        key = jax.random.fold_in(key_from(seed), steps)
        games = jax.device_get(_stretch(env, key, games))
        if games.last.terminated.all():
            break
    return games


@jit_method
def _stretch(env: Env, key: Array, games: Playouts) -> Playouts:
    def move(key: Array, game: Playouts) -> Playouts:
        (action_key, keep_key), state = jax.random.split(key), game.last
        after = env.step(state, env.random_action(action_key, state))
        length = game.lengths + (~state.terminated).astype(jnp.int32)
        keep = ~state.terminated & (jax.random.randint(keep_key, (), 0, length) == 0)
        position = jax.tree.map(partial(jnp.where, keep), state, game.positions)
        return Playouts(position, after, length, game.returns + after.rewards)

    def turn(games: Playouts, key: Array) -> tuple[Playouts, None]:
        return jax.vmap(move)(jax.random.split(key, GAMES), games), None

    return jax.lax.scan(turn, games, jax.random.split(key, _STRETCH))[0]
