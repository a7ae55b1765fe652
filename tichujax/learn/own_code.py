"""A user's own code in the settings: reward functions, and the names under which code is stored.

A file may hold such a name, but reading the file must never import it.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.loading import members_in
from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside
from tichujax.support.settings import flag

OBJECT_SETTINGS = "opponent", "partner", "reward"  # each takes a name or the object itself
CODE_SETTINGS = *OBJECT_SETTINGS, "agent", "compare", "weighting"  # all that can name code

_OF_PAPERS = "ppo", "blueprint"
_IMPORTED = re.compile(r"(\w[\w.]*):\w+(\+.*)?", re.DOTALL)  # as `load_agent` reads it


def stored_name(value: Any) -> str | None:
    """Return the name for a config file: "module:name" for a function, "<Class>" for an object."""
    if value is None or isinstance(value, str):
        return value
    name = getattr(value, "__qualname__", None)
    return f"{value.__module__}:{name}" if name else f"<{type(value).__name__}>"


def check_asked(
    stored: Mapping[str, Any], source: object, given: Collection[str], modules: Collection[str] = ()
) -> None:
    """Refuse stored settings that name code, unless the user has asked for that code again.

    The user asks by giving the setting anew (`given`), or by importing its module (`modules`).
    """
    for setting in (*CODE_SETTINGS, *_OF_PAPERS, "init"):
        value = None if setting in given else stored.get(setting)
        names = list(filter(None, value if isinstance(value, tuple | list) else [value]))
        for _, name in (member for entry in names for member in members_in(entry)):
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
        """Return each seat's reward for one step of one game, in the game's points."""


def game_reward(env: Env, before: State, action: Array, after: State) -> Array:
    return after.rewards


def reward_function(given: str | Reward | None, env: Env) -> Reward:
    """Return the reward that `given` is or names, or the game's own if it is None.

    The function is traced once here, so that a mistake is reported before training starts.
    """
    if given is None:
        return game_reward
    function = imported_function(given, "reward") if isinstance(given, str) else given

    def reward(env: Env, before: State, action: Array, after: State) -> Array:
        rewards = function(inner_game(env), inner_state(before), action, inner_state(after))
        if (shape := jnp.shape(rewards := jnp.asarray(rewards, jnp.float32))) != (env.num_players,):
            raise TichujaxError(
                f"--reward must give a number for each of the {env.num_players} seats, "
                f"not the shape {shape}"
            )
        return rewards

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


def imported_function(name: str, setting: str) -> Callable[..., Any]:
    """Return the function that a setting names as "module:name"."""
    if not (match := re.fullmatch(r"(\w[\w.]*):(\w+)", name)):
        raise TichujaxError(f"{flag(setting)} names a function as module:name, not {name!r}")
    function = getattr(import_outside(match[1]), match[2], None)
    if not callable(function):
        raise TichujaxError(
            f"cannot load {flag(setting)} {name}: {match[1]} has no function {match[2]}"
        )
    return function
