"""Ways to imagine the hidden cards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.core import Env
from tichujax.core.history import game_of


@runtime_checkable
class Inference(Protocol):
    """A pytree whose pure `draw` works under `jit` and `vmap`.

    One that needs the latest moves has a `WithHistory` as its `env`, as an agent does. It may
    be given states with a longer history than that, and draws states of the same kind.
    """

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        """A batch of independent states that `seat` cannot tell from this one."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class Evenly:
    """No inference: the game's `resample`."""

    env: Env

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        keys = jax.random.split(key, samples)
        return jax.vmap(lambda key: game_of(self.env, state).resample(key, state, seat))(keys)


def best_of(key: Array, draws: Any, log_weight: Callable[[Any], Array], pool: int) -> Any:
    """From each `pool` states in a row of a batch, one that is picked by its weight.

    No two picks share a pool, so they are independent, and errors that are taken over them hold.
    """
    logits = jax.vmap(log_weight)(draws).reshape(-1, pool)
    picks = jax.random.categorical(key, logits) + pool * jnp.arange(len(logits))
    return jax.tree.map(lambda x: x[picks], draws)
