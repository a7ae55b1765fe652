"""`VectorEnv`, a batch of games that are reset automatically when they end."""

from dataclasses import dataclass
from numbers import Integral
from typing import Generic, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import jit_method
from tichujax.compute.ops import rarely
from tichujax.core import arguments
from tichujax.core.env import Env
from tichujax.core.state import S
from tichujax.support.errors import TichujaxError

_MANY_DEALS = 2**16  # with fewer games, an accelerator is quicker to deal them all


class VectorStep(NamedTuple, Generic[S]):
    """The result of a batched step. Its two states differ only for games that have just ended."""

    state: S  # to go on from: an ended game is replaced by a fresh deal
    last: S  # as the actions left it: read `rewards` and `terminated` here


@dataclass(frozen=True)
class VectorEnv(Generic[S]):
    """A batch of `num_envs` games. Every array gains a leading axis of that size."""

    env: Env[S]
    num_envs: int

    def __post_init__(self) -> None:
        if not isinstance(self.env, Env):
            raise TichujaxError(f"VectorEnv takes a game from tichujax.make, not {self.env!r}")
        if not isinstance(self.num_envs, Integral) or self.num_envs < 1:
            raise TichujaxError(f"num_envs must be an integer from 1 up, not {self.num_envs!r}")

    @jit_method
    def reset(self, key: Array) -> S:
        """Deal `num_envs` new games."""
        arguments.check_key(key)
        return jax.vmap(self.env.reset)(jax.random.split(key, self.num_envs))

    def step(self, key: Array, state: S, actions: ArrayLike) -> VectorStep[S]:
        """Step every game. `key` deals the fresh games, so pass a new one each time."""
        return self._step(key, state, arguments.narrowed(actions))

    @jit_method
    def _step(self, key: Array, state: S, actions: ArrayLike) -> VectorStep[S]:
        actions = jnp.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise TichujaxError(f"expected {self.num_envs} actions, got the shape {actions.shape}")
        last = jax.vmap(self.env.step)(state, actions)
        return VectorStep(self.restart(key, last), last)

    @jit_method
    def restart(self, key: Array, state: S) -> S:
        """Replace the ended games with fresh deals. Only those are dealt."""
        arguments.check_key(key)

        def deal(seed: tuple[Array, Array]) -> S:
            return self.env.reset(jax.random.fold_in(*seed))

        def restart_one(index: Array, state: S) -> S:
            return rarely(state.terminated, deal, (key, index), state, is_heavy=is_heavy)

        is_heavy = self.num_envs >= _MANY_DEALS
        # `fold_in(key, i)` is `split(key)[i]`, so lower numbers could repeat the deals of `reset`.
        return jax.vmap(restart_one)(self.num_envs + jnp.arange(self.num_envs), state)

    @jit_method
    def observe(self, state: S) -> Array:
        """Return each game's observation for its current player."""
        return jax.vmap(self.env.observe)(state)

    @jit_method
    def legal_action_mask(self, state: S) -> Array:
        """Return each game's mask of legal actions."""
        return jax.vmap(self.env.legal_action_mask)(state)
