"""An agent's networks on disk."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from tichujax.agents.files import file_at, read_for_game, write_for_game
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Blueprint, blueprint_of
from tichujax.agents.networks.critic import critic_for
from tichujax.agents.networks.registry import DEFAULT
from tichujax.agents.policy import NetworkAgent
from tichujax.compute.compiling import jax_defaults
from tichujax.core import Env
from tichujax.core.history import history_of, with_history
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

_FORMAT, _VERSION = "weights", 1
_CRITIC = "critic"  # the critic's arrays are named from here
_OWN = "network."  # and a network's own that would be taken for those, from here


def write_weights(path: Path, agent: NetworkAgent) -> None:
    write_for_game(path, _FORMAT, _VERSION, agent.env, _arrays(agent), _notes(agent))


def read_weights(path: Path, env: Env) -> NetworkAgent:
    """Read a weights file, or the one in a run's folder."""
    path = file_at(path)
    return jax.device_put(_restored(*read_for_game(path, _FORMAT, _VERSION, env), env, path))


def check_savable(agent: NetworkAgent) -> None:
    """Refuse an agent that would not load, or would load as another."""
    arrays, notes = _arrays(agent), _notes(agent)
    blank = _arrays(_blank(notes, agent.env))
    if arrays.keys() == blank.keys() and all(arrays[n].ndim > blank[n].ndim for n in blank):
        raise TichujaxError("this is a batch of agents; take one with jax.tree.map")
    problem = f"the name {notes['network']} does not give this {type(agent.network).__name__}"
    loaded = _restored(arrays, notes, agent.env, f"{problem}, which")
    if not hasattr(agent.network, "blueprint"):  # it was made by hand, with who knows what options
        state = agent.env.reset(jax.random.key(0))
        twin = dataclasses.replace(loaded, critic=agent.critic, sample=agent.sample)
        if not np.allclose(twin.probabilities(state), agent.probabilities(state), atol=1e-6):
            raise TichujaxError(f"{problem}, which plays differently")


def blueprint_in(notes: Mapping[str, Any]) -> Blueprint:
    return Blueprint(notes.get("network", DEFAULT), tuple(notes["hidden"]))


def notes_on(blueprint: Blueprint) -> dict[str, Any]:
    return {"network": blueprint.name, "hidden": list(blueprint.hidden)}


def _notes(agent: NetworkAgent) -> dict[str, Any]:
    notes = notes_on(blueprint_of(agent.network)) | {"history": history_of(agent.env)}
    if agent.is_mixed and agent.sample:
        notes["mixed"] = True
    if agent.critic is not None:
        notes["critic_hidden"] = list(agent.critic.widths)
    return notes


def _arrays(agent: NetworkAgent) -> dict[str, Any]:
    """By name, in the order of the agent's leaves."""
    own = storage.named_leaves(agent.network).items()
    arrays = {_OWN * name.startswith((_CRITIC, _OWN)) + name: array for name, array in own}
    return arrays | storage.named_leaves({_CRITIC: agent.critic})


@jax_defaults()
def _blank(notes: Mapping[str, Any], env: Env) -> NetworkAgent:
    env = with_history(env, notes.get("history", 0))

    def make() -> NetworkAgent:
        rngs, widths = nnx.Rngs(0), notes.get("critic_hidden")
        network = blueprint_in(notes).build(env, rngs)
        critic = critic_for(network, env, widths, rngs) if widths else None
        mixed = notes.get("mixed") is True
        return NetworkAgent(network, env, sample=mixed, critic=critic, is_mixed=mixed)

    return jax.eval_shape(make)


def _restored(arrays: Any, notes: Mapping[str, Any], env: Env, source: object) -> NetworkAgent:
    try:
        blank = _blank(notes, env)
    except TichujaxError as error:
        raise TichujaxError(f"{source} cannot be loaded: {error}") from None
    owner = f"the network {blueprint_in(notes).name}"
    leaves = storage.fitting(_arrays(blank), arrays, source, owner)
    return jax.tree.unflatten(jax.tree.structure(blank), leaves)
