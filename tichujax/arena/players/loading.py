"""Finding a player or an agent by a name that the user has typed."""

import os
import re
from typing import Any, TypeVar

from tichujax.agents import Agent, load_agent
from tichujax.agents.loading import import_bot, is_import_name, weights_of
from tichujax.arena.players.player import Player
from tichujax.arena.players.program import TIME_LIMIT, Program, check_time_limit
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError

P = TypeVar("P")

_PROGRAM = "cmd:"
_NOUN, _LACK = "an agent or a player", "neither act(key, state) nor choose(view)"


def load_player(
    name: str | os.PathLike[str], env: Env | str, time_limit: float = TIME_LIMIT
) -> Agent | Player:
    """Return what `load_agent` does, a player for "module:name", or a program for "cmd:...".

    This runs what it is given, so never pass it a name from a stored file.
    """
    env = make(env)
    check_time_limit(time_limit)
    if isinstance(name, str) and name.startswith(_PROGRAM):
        return Program(name.removeprefix(_PROGRAM), env, time_limit)
    if isinstance(name, str) and is_import_name(name) and not os.path.exists(name):
        return import_bot(name, env, (Agent, Player), _NOUN, _LACK)
    return load_agent(name, env)


def names_in(side: str) -> list[str]:
    """Split a side such as "rule & cmd:node bot.js" into a name for each of its seats."""
    return [side] if os.path.exists(side) else re.split(r"\s+&\s+", side)


def load_side(side: str, env: Env, time_limit: float) -> list[Agent | Player]:
    """Return the agents and players that a side's name on the command line stands for."""
    return [load_player(name, env, time_limit) for name in names_in(side)]


def listed(side: Any) -> list[Any]:
    """Return a side's members as a list. An agent that is a named tuple is one member."""
    several = isinstance(side, list | tuple) and not isinstance(side, Agent | Player)
    return list(side) if several else [side]


def check_player(player: object) -> None:
    """Refuse anything that is neither an agent nor a player."""
    if isinstance(player, type):
        raise TichujaxError(f"{player.__name__} is a class: give one of its instances")
    if not isinstance(player, Agent | Player):
        raise TichujaxError(f"{player!r} is not {_NOUN}: it has {_LACK}; see load_player")


def available(player: P, env: Env) -> P | str:
    """Return `player`, or a baseline's name if it is "pretrained" and the game has none."""
    if isinstance(player, str) and player == "pretrained":
        try:
            weights_of(player, env)
        except TichujaxError:
            return baseline(env)
    return player


def baseline(env: Env) -> str:
    """Return the name of the game's strongest baseline."""
    return "rule" if env.supplies("rule_action") else "random"


def stand_in_notice(env: Env) -> str:
    return f"{env.full_id} has no pretrained agent, so the {baseline(env)} agent stands in"
