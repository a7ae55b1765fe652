"""Settings that lead to a user's own code. A file may hold their names, but must not run them."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside
from tichujax.support.settings import flag

OWN = "opponent", "partner", "reward"  # of self-play: each takes a name or the thing itself

CODE = *OWN, "agent", "compare"  # with those of cloning

_OF_PAPERS = "ppo", "blueprint"
_IMPORTED = re.compile(r"(\w[\w.]*):\w+(\+.*)?", re.DOTALL)  # as `load_agent` reads it


def written(value: Any) -> str | None:
    """A function as "module:name", and any other object as "<Class>"."""
    if value is None or isinstance(value, str):
        return value
    name = getattr(value, "__qualname__", None)
    return f"{value.__module__}:{name}" if name else f"<{type(value).__name__}>"


def check_asked(
    stored: Mapping[str, Any], source: object, given: Collection[str], modules: Collection[str] = ()
) -> None:
    """Refuse code that is named in `source`, unless its setting is `given` or its module named."""
    for setting in (*CODE, *_OF_PAPERS, "init"):
        value = None if setting in given else stored.get(setting)
        names = list(filter(None, value if isinstance(value, tuple | list) else [value]))
        for name in names:
            imported = None if setting == "init" else _IMPORTED.fullmatch(name)
            if imported and imported[1] not in modules:
                raise TichujaxError(
                    f"{source} names the code {name}, which runs only if you ask for it: add "
                    f"{flag(setting)} {' '.join(names)}, or in Python {setting}=..."
                )
            if not imported and re.search("<.*>", name):
                raise TichujaxError(
                    f"{source} had {name} from Python as its {setting}: give {setting}=... again"
                )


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
