"""Finding an agent by name, and saving one so that it can be found.

A shipped agent with a version in its name never changes. In the folder that a game's `spec` names,
"pretrained-v2" is FAMILY-v2.safetensors, and any other "NAME-v2" is FAMILY-NAME-v2.safetensors.
"""

import inspect
import os
import pkgutil
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tichujax import catalog
from tichujax.agents import table
from tichujax.agents.base import (
    Agent,
    Fitted,
    RandomAgent,
    RuleAgent,
    Untraced,
    as_pytree,
    game_for,
    with_sampling,
)
from tichujax.agents.files import destination, file_at
from tichujax.agents.search.agent import named_search
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.core.state import with_raw_keys
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside
from tichujax.support.settings import read_options

NEWEST, SMALL = "pretrained", "pretrained-small"

_BASELINES: dict[str, Callable[[Env], Agent]] = {"random": RandomAgent, "rule": RuleAgent}


def load_agent(name: str | os.PathLike[str], env: Env) -> Agent:
    """Return the agent "random", "rule" or "pretrained", one from a run or a file, or your own.

    "pretrained" is the game's newest; a name such as "pretrained-v1" always gives the same agent.
    Yours is "module:name": an agent, or a class or function that makes one from `env`.
    Any of these can be given search, as in "rule+search" or "rule+search:samples=64,candidates=4".
    With "+sample", a network draws its moves from its policy; "+tree" is DeltaDou's search.
    The poker games have "deepstack", "libratus" and "pluribus", with "+blueprint" or "+effort=2".
    Names joined as in "rule | 3*runs/a" give a `Pool` with those weights.
    """
    env = make(env)
    if name == "rule" and not env.supplies("rule_action"):
        raise TichujaxError(f"{env.id} has no rule agent: it does not define rule_action(state)")
    if isinstance(name, str) and name in _BASELINES:
        return _BASELINES[name](env)
    if isinstance(name, str) and name in env.spec.agents:
        return env.spec.agents[name](env)
    path = weights_of(name, env)
    if name and path.exists():
        file = file_at(path)
        reader = catalog.AGENT_FORMATS.get(storage.kind_of(file), catalog.AGENT_FORMATS["weights"])
        return pkgutil.resolve_name(reader)(file, env)
    if isinstance(name, str):
        if "|" in name:
            weights, names = zip(*members_in(name), strict=True)
            return pkgutil.resolve_name(catalog.POOL)(names, env, weights)
        if (agent := with_suffix(name, env)) is not None:
            return agent
        if is_import_name(name):
            return import_bot(name, env, (Agent,), "an agent", "no act(key, state)")
    known = *_BASELINES, NEWEST, *env.spec.agents, *shipped(env)
    raise TichujaxError(
        f"unknown agent {str(name)!r}: give {', '.join(known)}, "
        "a run's folder, a weights file or module:name"
    )


def frozen_agent(given: str | os.PathLike[str] | Agent, env: Env) -> Fitted:
    """Return the agent as a pytree that takes the game's states, with any long enough history."""
    game = inner_game(env)
    agent = load_agent(given, game) if isinstance(given, str | os.PathLike) else given
    if isinstance(own := getattr(agent, "env", None), Env) and own.family != game.family:
        raise TichujaxError(f"a frozen agent plays {own.full_id}, not {game.full_id}")
    return with_raw_keys(Fitted(as_pytree(agent), game_for(agent, game)))


def members_in(name: str) -> list[tuple[str, str]]:
    """Split a pool's name, such as "rule | 3*runs/a", into weights and names. Others have one."""
    if "|" not in name or storage.expanded(name).exists():
        return [("1", name)]
    parts = (re.fullmatch(r"(?:([^*]*)\*)?(.*)", part, re.DOTALL) for part in name.split("|"))
    return [((part[1] or "1").strip(), part[2].strip()) for part in parts if part]


def pool_name(members: Iterable[tuple[object, object]]) -> str:
    """Return the name that `members_in` splits into these weights and names."""
    return " | ".join(str(name) if str(w) == "1" else f"{w}*{name}" for w, name in members)


def weights_of(name: str | os.PathLike[str], env: Env) -> Path:
    """Return the path that a trained agent's name stands for. It may not exist."""
    file = shipped(env).get(pinned(name, env)) if isinstance(name, str) else None
    return file or storage.expanded(name)


def save_agent(agent: Agent, path: str | os.PathLike[str]) -> None:
    """Write a network's weights or a solver's answer to a file that `load_agent` reads."""
    if isinstance(agent, table.TableAgent):
        return table.write_table(destination(path, table.FORMAT), agent)
    if isinstance(agent, Untraced) and hasattr(agent, "format"):
        return agent.save(destination(path, agent.format))  # type: ignore[attr-defined]

    from tichujax.agents.policy import NetworkAgent, check_savable, write_weights

    if not isinstance(agent, NetworkAgent):
        raise TichujaxError(f"only a network agent has weights to save, not {type(agent).__name__}")
    check_savable(agent)
    write_weights(destination(path, "weights"), agent)


def with_suffix(
    name: str, env: Env, load: Callable[[str, Env], Agent] = load_agent
) -> Agent | None:
    """Return the agent for a name that ends in a known "+suffix", or None for any other name."""
    if found := re.fullmatch(r"(.+)\+sample", name):
        return with_sampling(load(found[1], env))
    if found := re.fullmatch(r"(.+)\+search(?::(.*))?", name):
        return named_search(load(found[1], env), env, found[2])
    if found := re.fullmatch(rf"(.+)\+({'|'.join(catalog.AGENT_SUFFIXES)})(?::(.*))?", name):
        policy = load(found[1], env)
        wrap = pkgutil.resolve_name(catalog.AGENT_SUFFIXES[found[2]])
        return wrap(policy, env, **read_options(found[2], found[3] or "", wrap.__kwdefaults__, {}))
    if found := re.fullmatch(r"(.+)\+(blueprint|effort.*)", name):
        if not isinstance(agent := load(found[1], env), Untraced):
            takers = ", ".join(catalog.PAPER_AGENTS)
            raise TichujaxError(f"+{found[2]} is for the agents of {takers}")
        return agent.varied(found[2])
    return None


def is_import_name(name: str) -> bool:
    """Return whether the name has the form "module:name"."""
    return re.fullmatch(r"\w[\w.]*:\w+", name) is not None


def import_bot(name: str, env: Env, kinds: tuple[type, ...], noun: str, lack: str) -> Any:
    """Return the instance of one of `kinds` that "module:name" is, or that calling it makes.

    A class or function is given `env` if it needs an argument, or if its optional first parameter
    is named "env" or "game". `noun` and `lack` word the errors.
    """
    module, attribute = name.split(":")
    if not hasattr(source := import_outside(module), attribute):
        raise TichujaxError(f"cannot load {name}: {module} has no {attribute}")
    found = getattr(source, attribute)
    if isinstance(found, type) or (callable(found) and not isinstance(found, kinds)):
        with_env, without = _takes(found, env), _takes(found)
        if not with_env and not without:
            raise TichujaxError(f"{name} must be {noun}, or take the env and make one")
        if with_env and without:
            with_env = next(iter(inspect.signature(found).parameters)) in ("env", "game")
        found = found(env) if with_env else found()
    if not isinstance(found, kinds):
        raise TichujaxError(f"{name} is not {noun}: it has {lack}")
    return found


def _takes(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


def file_stem(env: Env) -> str:
    """Return the game's family as a file name. A list of bet sizes is no part of it."""
    return re.sub(r":players=", "_", env.family.partition(":sizes=")[0])


def shipped(env: Env) -> dict[str, Path]:
    """Return the game's shipped files by agent name, with older versions first."""
    pattern = re.compile(rf"{re.escape(file_stem(env))}(?:-([a-z-]+))?-v(\d+)\.safetensors")
    folders = filter(None, (env.spec.pretrained, catalog.PAPER_WEIGHTS))
    files = sorted(file for folder in folders for file in folder.iterdir())
    found = [(match, file) for file in files if (match := pattern.fullmatch(file.name))]
    found.sort(key=lambda pair: int(pair[0][2]))
    return {f"{match[1] or NEWEST}-v{match[2]}": file for match, file in found}


def pinned(name: str, env: Env) -> str:
    """Return the newest versioned name of a shipped agent, such as "pretrained", or else `name`."""
    if name not in (NEWEST, SMALL, *catalog.PAPER_AGENTS):
        return name
    versions = [known for known in shipped(env) if known.startswith(f"{name}-v")]
    if not versions:
        games = (
            "" if name in (NEWEST, SMALL) else f"; it plays {', '.join(catalog.PAPER_AGENTS[name])}"
        )
        raise TichujaxError(f"there is no {name} agent for {env.full_id}{games}")
    return versions[-1]
