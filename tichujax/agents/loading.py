"""Finding an agent by name, and saving one so that it can be found."""

import inspect
import os
import pkgutil
import re
from collections.abc import Callable
from pathlib import Path

from tichujax import catalog
from tichujax.agents import table
from tichujax.agents.base import Agent, RandomAgent, RuleAgent, Untraced, with_sampling
from tichujax.agents.files import destination, file_at
from tichujax.agents.search.agent import named_search
from tichujax.core import Env, make
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import import_outside
from tichujax.support.settings import read_options

_BASELINES: dict[str, Callable[[Env], Agent]] = {"random": RandomAgent, "rule": RuleAgent}


def load_agent(name: str | os.PathLike[str], env: Env) -> Agent:
    """The agent "random", "rule" or "pretrained", one in a run's folder or a file, or your own.

    "pretrained" is the game's newest; a name such as "pretrained-v1" always gives the same agent.
    Yours is "module:name": an agent, or a class or function that makes one from `env`.
    Any of these can be given search, as in "rule+search" or "rule+search:samples=64,candidates=4".
    With "+sample", a network draws its moves from its policy; "+tree" is DeltaDou's search.
    The poker games have "deepstack", "libratus" and "pluribus", with "+blueprint" or "+effort=2".
    """
    env = make(env)
    if name == "rule" and not env.supplies("rule_action"):
        raise TichujaxError(f"{env.id} has no rule agent: it does not define rule_action(state)")
    if isinstance(name, str) and name in _BASELINES:
        return _BASELINES[name](env)
    if isinstance(name, str) and name in env.spec.agents:
        return env.spec.agents[name](env)
    path = weights_of(name, env)
    if not name or not path.exists():
        if isinstance(name, str) and (found := re.fullmatch(r"(.+)\+sample", name)):
            return with_sampling(load_agent(found[1], env))
        if isinstance(name, str) and (found := re.fullmatch(r"(.+)\+search(?::(.*))?", name)):
            return named_search(load_agent(found[1], env), env, found[2])
        suffixed = rf"(.+)\+({'|'.join(catalog.AGENT_SUFFIXES)})(?::(.*))?"
        if isinstance(name, str) and (found := re.fullmatch(suffixed, name)):
            return _with_suffix(load_agent(found[1], env), env, found[2], found[3] or "")
        if isinstance(name, str) and (found := re.fullmatch(r"(.+)\+(blueprint|effort.*)", name)):
            return _varied(load_agent(found[1], env), found[2])
        if isinstance(name, str) and re.fullmatch(r"\w[\w.]*:\w+", name):
            return _import_agent(name, env)
        known = *_BASELINES, NEWEST, *env.spec.agents, *shipped(env)
        raise TichujaxError(
            f"unknown agent {str(name)!r}: give {', '.join(known)}, "
            "a run's folder, a weights file or module:name"
        )

    file = file_at(path)
    reader = catalog.AGENT_FORMATS.get(storage.kind_of(file), catalog.AGENT_FORMATS["weights"])
    return pkgutil.resolve_name(reader)(file, env)


def weights_of(name: str | os.PathLike[str], env: Env) -> Path:
    """Where a trained agent's name leads."""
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


def _varied(agent: Agent, option: str) -> Agent:
    if not isinstance(agent, Untraced):
        raise TichujaxError(f"+{option} is for the agents of {', '.join(catalog.PAPER_AGENTS)}")
    return agent.varied(option)


def _with_suffix(policy: Agent, env: Env, suffix: str, options: str) -> Agent:
    wrap = pkgutil.resolve_name(catalog.AGENT_SUFFIXES[suffix])
    return wrap(policy, env, **read_options(suffix, options, wrap.__kwdefaults__, {}))


def _import_agent(name: str, env: Env) -> Agent:
    module, attribute = name.split(":")
    found = import_outside(module)
    if not hasattr(found, attribute):
        raise TichujaxError(f"cannot load the agent {name}: {module} has no {attribute}")
    agent = getattr(found, attribute)
    if isinstance(agent, type) or (callable(agent) and not isinstance(agent, Agent)):
        try:
            inspect.signature(agent).bind(env)
        except TypeError:
            raise TichujaxError(f"{name} must be an agent, or take the env and make one") from None
        agent = agent(env)
    if not isinstance(agent, Agent):
        raise TichujaxError(f"{name} is not an agent: it has no act(key, state)")
    return agent


NEWEST = "pretrained"


def file_stem(env: Env) -> str:
    """Its family, in a form that any file system takes. No-limit Leduc's sizes do not count."""
    return re.sub(r":players=", "_", env.family.partition(":sizes=")[0])


def shipped(env: Env) -> dict[str, Path]:
    """A game's files by agent's name, older versions first."""
    pattern = re.compile(rf"{re.escape(file_stem(env))}(?:-([a-z-]+))?-v(\d+)\.safetensors")
    folders = filter(None, (env.spec.pretrained, catalog.PAPER_WEIGHTS))
    files = sorted(file for folder in folders for file in folder.iterdir())
    found = [(match, file) for file in files if (match := pattern.fullmatch(file.name))]
    found.sort(key=lambda pair: int(pair[0][2]))
    return {f"{match[1] or NEWEST}-v{match[2]}": file for match, file in found}


def pinned(name: str, env: Env) -> str:
    """For "pretrained" or a poker system, its newest version. Other names stay as they are."""
    if name != NEWEST and name not in catalog.PAPER_AGENTS:
        return name
    versions = [known for known in shipped(env) if known.startswith(f"{name}-v")]
    if not versions:
        games = "" if name == NEWEST else f"; it plays {', '.join(catalog.PAPER_AGENTS[name])}"
        raise TichujaxError(f"there is no {name} agent for {env.full_id}{games}")
    return versions[-1]
