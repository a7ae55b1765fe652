"""A reward function of the user's own."""

import re
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside


@runtime_checkable
class Reward(Protocol):
    def __call__(self, env: Any, before: Any, action: Array, after: Any, /) -> Any:
        """[num_players], in the game's points: what one step of one game is to pay."""


def games_own(env: Env, before: State, action: Array, after: State) -> Array:
    return after.rewards


def reward_function(given: str | Reward | None, env: Env) -> Reward:
    """For states with or without a history. It is tried on shapes, so that a mistake shows now."""
    if given is None:
        return games_own
    function = _imported(given) if isinstance(given, str) else given

    def reward(env: Env, before: State, action: Array, after: State) -> Array:
        paid = function(inner_game(env), inner_state(before), action, inner_state(after))
        if (shape := jnp.shape(paid := jnp.asarray(paid, jnp.float32))) != (env.num_players,):
            raise TichujaxError(
                f"--reward must give a number for each of the {env.num_players} seats, "
                f"not the shape {shape}"
            )
        return paid

    state = jax.eval_shape(env.reset, jax.random.key(0))
    try:
        jax.eval_shape(lambda state, action: reward(env, state, action, state), state, jnp.int32(0))
    except TichujaxError:
        raise
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise TichujaxError(
            f"--reward must take (env, before, action, after), and work under jit: {cause}"
        ) from error
    return reward


def _imported(name: str) -> Reward:
    if not (match := re.fullmatch(r"(\w[\w.]*):(\w+)", name)):
        raise TichujaxError(f"--reward names a function as module:name, not {name!r}")
    function = getattr(import_outside(match[1]), match[2], None)
    if not callable(function):
        raise TichujaxError(f"cannot load --reward {name}: {match[1]} has no function {match[2]}")
    return function
