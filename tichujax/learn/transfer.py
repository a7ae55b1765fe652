"""Starting from another game's agent: the arrays that fit are copied, and the rest start anew."""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from tichujax.agents.files import file_at
from tichujax.agents.loading import weights_of
from tichujax.agents.policy import (
    NetworkAgent,
    arrays_of,
    load_weights,
    new_agent,
    notes_of,
    read_weights,
)
from tichujax.compute.compiling import key_from
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError


class Transfer(NamedTuple):
    agent: NetworkAgent
    report: list[str]  # which arrays were copied and which were not; empty for the game's own agent


def transfer(
    source: str | NetworkAgent, env: Env, seed: int = 0, network: str | None = None
) -> Transfer:
    """Return an agent for `env` with the source's network, and those of its weights that fit.

    `source` is an agent or a name as for `--init`. Another game's array fits if it has the same
    name and shape. If `env` `extends` that game, so does a first layer, whose further inputs start
    with zero weights. If it does not, `network` may name another network, which gets the source's
    widths. An agent of the game's own family must fit as a whole.
    """
    if isinstance(source, str):
        shipped = re.fullmatch(r"(pretrained[\w-]*)@(.+)", source)
        name, home = (shipped[1], make(shipped[2])) if shipped else (source, env)
        file = file_at(weights_of(name, home))
        arrays, notes = load_weights(file)
        if notes["family"] == env.family:
            return Transfer(read_weights(file, env), [])
    elif (game := source.env).family != env.family:
        arrays = jax.device_get(arrays_of(source))
        notes = notes_of(source) | {"game": game.full_id, "family": game.family}
    elif game.version == env.version:
        return Transfer(source, [])
    else:
        raise TichujaxError(f"the agent in init plays another version of {env.full_id}")
    if network and env.spec.extends != notes["family"]:
        notes |= {"network": network}
    return _copied(arrays, notes, env, seed)


def _copied(arrays: Mapping[str, Any], notes: Mapping[str, Any], env: Env, seed: int) -> Transfer:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise TichujaxError(f"the agent for {notes['game']} has weights that are not finite")
    new = _new_agent(json.dumps(notes), env, key_from(seed))
    leaves, added = arrays_of(new), _added_inputs(env, notes)
    copied, extended, anew = list[str](), list[str](), list[str]()
    for name, like in leaves.items():
        old, outcome = arrays.get(name), copied
        if added and old is not None and old.ndim == 2 and len(like) - len(old) == len(added):
            old, outcome = np.insert(old, [added.start] * len(added), 0, axis=0), extended
        if old is None or old.shape != like.shape:
            anew.append(name)
        else:
            leaves[name] = jax.device_put(old.astype(like.dtype))
            outcome.append(name)
    if not copied + extended:
        raise TichujaxError(f"no weights of the agent for {notes['game']} fit {env.full_id}")
    titles = {
        "copied": copied,
        f"copied, with zeros for {len(added)} further inputs": extended,
        "started anew": anew,
    }
    report = [f"  {title}: {', '.join(names)}" for title, names in titles.items() if names]
    agent = jax.tree.unflatten(jax.tree.structure(new), leaves.values())
    return Transfer(agent, [f"starting from an agent for {notes['game']}", *report])


@partial(jax.jit, static_argnums=(0, 1))
def _new_agent(notes: str, env: Env, key: Array) -> NetworkAgent:
    return new_agent(json.loads(notes), env, key)


def _added_inputs(env: Env, notes: Mapping[str, Any]) -> range:
    """Return the places in the game's `policy_view` that the source's game does not have."""
    if env.spec.extends != notes["family"]:
        return range(0)
    return range(*(game.shape_of(game.policy_view)[0] for game in (make(notes["family"]), env)))
