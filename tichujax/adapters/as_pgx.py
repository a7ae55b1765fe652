"""A game as a pgx environment."""

import importlib
import os
from typing import Any, Literal

import jax
import jax.numpy as jnp
import pgx
from jax import Array
from pgx._src import struct

from tichujax.compute.ops import select
from tichujax.core import Env
from tichujax.pictures import draw


@struct.dataclass
class PgxState(pgx.State):
    """A pgx state around one of the game's own."""

    _x: Any  # the game's own state; pgx allows no further public field
    _id: str = struct.field(pytree_node=False)

    @property
    def env_id(self) -> Any:
        return self._id

    @property
    def game_state(self) -> Any:
        return self._x

    def to_svg(self, *, color_theme: Any = None, scale: float | None = None) -> str:
        """Return the table as SVG. There is one theme and one size, so both are ignored."""
        return draw(self._x).svg

    def save_svg(self, filename: str | os.PathLike[str], **style: Any) -> None:  # type: ignore[override]
        draw(self._x).save(filename, overwrite=True)


class PgxEnv(pgx.Env):
    """The environment that `pgx_env` returns."""

    def __init__(self, game: Env) -> None:
        self.game = game
        _prepare_api_test(game.id)

    def step(self, state: Any, action: Array, key: Array | None = None) -> PgxState:
        """Step the game, under its own rules for illegal moves and not pgx's."""
        stopped = state.replace(rewards=jnp.zeros_like(state.rewards))
        return select(state.terminated | state.truncated, stopped, self._step(state, action, key))

    def _init(self, key: Array) -> PgxState:
        return self._around(self.game.reset(key), jnp.int32(0))

    def _step(self, state: Any, action: Array, key: Array | None) -> PgxState:
        return self._around(self.game.step(state._x, action), state._step_count + 1)

    def _observe(self, state: Any, player_id: Array) -> Array:
        return self.game.observe(state._x, player_id)

    def _around(self, state: Any, steps: Array) -> PgxState:
        fields = {
            "current_player": state.current_player,
            "observation": self.game.observe(state),
            "rewards": state.rewards,
            "terminated": state.terminated,
            "truncated": jnp.bool_(False),
            "legal_action_mask": state.terminated | self.game.legal_action_mask(state),
        }
        return PgxState(**fields, _step_count=steps, _x=state, _id=self.game.id)  # type: ignore[call-arg]

    @property
    def id(self) -> Any:
        return self.game.id

    @property
    def version(self) -> str:
        return f"v{self.game.version}"

    @property
    def num_players(self) -> int:
        return self.game.num_players

    @property
    def num_actions(self) -> int:
        return self.game.num_actions

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.game.observation_shape


def _prepare_api_test(env_id: str) -> None:
    """Patch `pgx.api_test`, which admits only pgx's ids and cannot draw an action under JAX 0.10.

    Only that test's module is changed. Its checks, and the rest of pgx, stay as they are.
    """
    test: Any = importlib.import_module("pgx._src.api_test")
    test.EnvId, test.act_randomly = Literal[test.EnvId, env_id], _any_legal


@jax.jit
def _any_legal(key: Array, mask: Array) -> Array:
    return jax.random.categorical(key, jnp.where(mask, 0.0, -jnp.inf))
