"""A network as an agent, and the file of its weights."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Objective, predicts_points
from tichujax.agents.files import file_at, read_for_game, write_for_game
from tichujax.agents.flax import nnx
from tichujax.agents.memory import Memory, has_memory
from tichujax.agents.networks.contract import (
    Architecture,
    Network,
    architecture_of,
    first_memory,
    run_network,
    view_of,
)
from tichujax.agents.networks.critic import RETURN, Critic, critic_for
from tichujax.agents.networks.distributions import Policy
from tichujax.agents.networks.registry import DEFAULT
from tichujax.compute.compiling import full_precision, jax_defaults, jit_of_pytree
from tichujax.core import Env, State
from tichujax.core.history import history_of, state_for, with_history
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

_FORMAT, _VERSION = "weights", 1
_CRITIC = "critic"  # The names of the critic's arrays begin with this.
_ESCAPE = "network."  # This goes before a network's own names that could be taken for those.


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NetworkAgent:
    """The agent that plays a network's likeliest move, or with `sample` samples its policy."""

    network: Network
    env: Env = field(metadata={"static": True})  # a WithHistory, if the network was trained on one
    sample: bool = field(default=False, metadata={"static": True})
    critic: Critic | None = None  # It has no part in choosing a move.
    # The agent is meant to play a mixed strategy, as NFSP's is, so its file keeps `sample`.
    is_mixed: bool = field(default=False, metadata={"static": True})
    objective: Objective = field(default=Objective(), metadata={"static": True})  # of the critic

    @property
    def initial_memory(self) -> Callable[[Array], Memory]:
        """Only a recurrent network's agent has this. Its other methods then take a memory too."""
        begin = self.network.initial_memory
        return lambda key: begin()

    @jit_of_pytree
    def act(self, key: Array, state: State, memory: Memory = None) -> Any:
        policy, later = self._run(state, memory)
        action = policy.sample(seed=key) if self.sample else policy.mode()
        return (action, later) if has_memory(self) else action

    @jit_of_pytree
    def probabilities(self, state: State, memory: Memory = None) -> Array:
        """Return the policy as float32[num_actions], with 0 for each illegal action."""
        return self._run(state, memory)[0].probs

    @jit_of_pytree
    def options(self, state: State, memory: Memory = None) -> tuple[Array, Array]:
        """Return actions, padded with -1, and their logits. Some networks list only the legal."""
        return self._run(state, memory)[0].options()

    @jit_of_pytree
    def forecast(self, state: State, memory: Memory = None) -> Array:
        """Return the mover's probability of winning a wager: in Tichu, of going out first."""
        output = self._run(state, memory)[0].output
        if not hasattr(output, "forecast"):
            raise TichujaxError(f"{type(self.network).__name__} makes no forecast")
        return output.forecast

    @jit_of_pytree
    def value(self, state: State) -> Array:
        """Return each seat's points still to come in the round, by a critic of all hands."""
        if self.critic is None:
            raise TichujaxError("this agent has no critic: only self-play trains one")
        if not predicts_points(self):
            raise TichujaxError(
                "this agent's critic does not predict the game's points, since it was trained with "
                "--reward or --discount; search can do without it, by depth=end"
            )
        inputs = self.critic.encode(self.env, state_for(self.env, state))
        with full_precision():
            values = self.critic.values(
                *jax.tree.map(lambda x: x[None], (inputs, state.current_player))
            )
        return jnp.where(state.terminated, 0.0, values[0, RETURN] * self.env.reward_scale)

    def _run(self, state: State, memory: Memory) -> tuple[Policy, Memory]:
        view = view_of(self.network, self.env, state_for(self.env, state), memory)
        with full_precision():
            return run_network(self.network, self.env, view)


def write_weights(path: Path, agent: NetworkAgent) -> None:
    """Save the agent's network and critic, with all that is needed to build them again."""
    write_for_game(path, _FORMAT, _VERSION, agent.env, arrays_of(agent), notes_of(agent))


def read_weights(path: Path, env: Env) -> NetworkAgent:
    """Read a weights file, or the one in a run's folder."""
    path = file_at(path)
    return jax.device_put(_restored(*read_for_game(path, _FORMAT, _VERSION, env), env, path))


def load_weights(file: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and the notes of a weights file, whichever game it is for."""
    return storage.load_arrays(file, _FORMAT, _VERSION)


def check_savable(agent: NetworkAgent) -> None:
    """Refuse an agent that would not load, or would load as another."""
    arrays, notes = arrays_of(agent), notes_of(agent)
    blank = arrays_of(_blank(notes, agent.env))
    if arrays.keys() == blank.keys() and all(arrays[n].ndim > blank[n].ndim for n in blank):
        raise TichujaxError("this is a batch of agents; take one with jax.tree.map")
    problem = f"the name {notes['network']} does not give this {type(agent.network).__name__}"
    loaded = _restored(arrays, notes, agent.env, f"{problem}, which")
    if not hasattr(agent.network, "architecture"):  # It was made by hand, with unknown options.
        state = agent.env.reset(jax.random.key(0))
        twin = dataclasses.replace(loaded, critic=agent.critic, sample=agent.sample)
        policies = [x.probabilities(state, first_memory(x.network)) for x in (twin, agent)]
        if not np.allclose(policies[0], policies[1], atol=1e-6):
            raise TichujaxError(f"{problem}, which plays differently")


def architecture_in(notes: Mapping[str, Any]) -> Architecture:
    """Return the architecture that a file's notes name."""
    return Architecture(notes.get("network", DEFAULT), tuple(notes["hidden"]))


def notes_on(architecture: Architecture) -> dict[str, Any]:
    """Return the notes from which `architecture_in` reads this architecture."""
    return {"network": architecture.name, "hidden": list(architecture.hidden)}


def notes_of(agent: NetworkAgent) -> dict[str, Any]:
    notes = notes_on(architecture_of(agent.network)) | {"history": history_of(agent.env)}
    if agent.is_mixed and agent.sample:
        notes["mixed"] = True
    if agent.critic is not None:
        notes["critic_hidden"] = list(agent.critic.widths)
        if not predicts_points(agent):
            notes["critic_objective"] = agent.objective._asdict()
    return notes


def arrays_of(agent: NetworkAgent) -> dict[str, Array]:
    """Return the agent's arrays by their names in the file, in the order of its leaves."""
    arrays = {
        _ESCAPE + name if name.startswith((_CRITIC, _ESCAPE)) else name: array
        for name, array in storage.named_leaves(agent.network).items()
    }
    return arrays | storage.named_leaves({_CRITIC: agent.critic})


def new_agent(notes: Mapping[str, Any], env: Env, seed: int | Array) -> NetworkAgent:
    """Return a newly initialised agent of the kind that a file's notes describe."""
    env = with_history(env, notes.get("history", 0))
    rngs, widths = nnx.Rngs(seed), notes.get("critic_hidden")
    network = architecture_in(notes).build(env, rngs)
    critic = critic_for(network, env, widths, rngs) if widths else None
    mixed = notes.get("mixed") is True
    objective = Objective(**notes.get("critic_objective", {}))
    return NetworkAgent(network, env, mixed, critic, is_mixed=mixed, objective=objective)


@jax_defaults()
def _blank(notes: Mapping[str, Any], env: Env) -> NetworkAgent:
    """Return the agent that the notes describe, with shapes in place of its arrays."""
    return jax.eval_shape(lambda: new_agent(notes, env, 0))


def _restored(
    arrays: Mapping[str, Array | np.ndarray], notes: Mapping[str, Any], env: Env, source: object
) -> NetworkAgent:
    try:
        blank = _blank(notes, env)
    except TichujaxError as error:
        raise TichujaxError(f"{source} cannot be loaded: {error}") from None
    owner = f"the network {architecture_in(notes).name}"
    wanted = arrays_of(blank)
    widened = {
        n: x.astype(np.float32)
        for n, x in arrays.items()
        if n in wanted and (x.dtype, wanted[n].dtype) == (np.float16, np.float32)
    }
    leaves = storage.fitting(wanted, {**arrays, **widened}, source, owner)
    return jax.tree.unflatten(jax.tree.structure(blank), leaves)
