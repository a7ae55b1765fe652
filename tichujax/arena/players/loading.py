"""Finding a player or an agent by a name that the caller has given."""

import inspect
import os
import re
from typing import Any, TypeVar

from tichujax.agents import Agent, load_agent
from tichujax.agents.loading import weights_of
from tichujax.arena.players.player import Player
from tichujax.arena.players.program import TIME_LIMIT, Program, check_time_limit
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside

P = TypeVar("P")

_PROGRAM = "cmd:"


def load_player(
    name: str | os.PathLike[str], env: Env | str, time_limit: float = TIME_LIMIT
) -> Agent | Player:
    """What `load_agent` gives, a player as "module:name", or a program as "cmd:node bot.js".

    This runs what it is given, so never pass it a name from a stored file.
    """
    env = make(env)
    check_time_limit(time_limit)
    if isinstance(name, str) and name.startswith(_PROGRAM):
        return Program(name.removeprefix(_PROGRAM), env, time_limit)
    if isinstance(name, str) and re.fullmatch(r"\w[\w.]*:\w+", name) and not os.path.exists(name):
        return _imported(name, env)
    return load_agent(name, env)


def names_in(side: str) -> list[str]:
    """The command line names several seats as "rule & cmd:node bot.js"."""
    return [side] if os.path.exists(side) else re.split(r"\s+&\s+", side)


def load_side(side: str, env: Env, time_limit: float) -> list[Agent | Player]:
    return [load_player(name, env, time_limit) for name in names_in(side)]


def listed(side: Any) -> list[Any]:
    """A side's members. An agent that is a named tuple is just one."""
    several = isinstance(side, list | tuple) and not isinstance(side, Agent | Player)
    return list(side) if several else [side]


def check_player(player: object) -> None:
    if isinstance(player, type):
        raise TichujaxError(f"{player.__name__} is a class: give one of its instances")
    if not isinstance(player, Agent | Player):
        raise TichujaxError(
            f"{player!r} is not an agent or a player: it has neither act(key, state) "
            "nor choose(view); see load_player"
        )


def available(player: P, env: Env) -> P | str:
    """The player, or a baseline in place of a pretrained agent that the game does not have."""
    if isinstance(player, str) and player == "pretrained":
        try:
            weights_of(player, env)
        except TichujaxError:
            return baseline(env)
    return player


def baseline(env: Env) -> str:
    return "rule" if env.supplies("rule_action") else "random"


def stand_in_notice(env: Env) -> str:
    return f"{env.full_id} has no pretrained agent, so the {baseline(env)} agent stands in"


def _imported(name: str, env: Env) -> Agent | Player:
    module, attribute = name.split(":")
    if not hasattr(source := import_outside(module), attribute):
        raise TichujaxError(f"cannot load {name}: {module} has no {attribute}")
    found = getattr(source, attribute)
    if isinstance(found, type) or (callable(found) and not isinstance(found, Agent | Player)):
        if not _takes(found, env) and not _takes(found):
            raise TichujaxError(f"{name} must be an agent or player, or take the env and make one")
        found = found(env) if _wants_game(found) else found()
    if not isinstance(found, Agent | Player):
        raise TichujaxError(
            f"{name} is not an agent or a player: it has neither act(key, state) nor choose(view)"
        )
    return found


def _wants_game(function: Any) -> bool:
    """An optional first parameter is for the game only if it is named so."""
    if not _takes(function) or not _takes(function, None):
        return _takes(function, None)
    return next(iter(inspect.signature(function).parameters)) in ("env", "game")


def _takes(function: Any, *arguments: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True
