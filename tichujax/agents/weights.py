"""An agent's networks on disk."""

from pathlib import Path

import jax

from tichujax.agents.files import file_at, read_for_game, write_for_game
from tichujax.agents.flax import nnx
from tichujax.agents.networks.default import Critic, PolicyNetwork
from tichujax.agents.policy import NetworkAgent
from tichujax.core import Env
from tichujax.support import storage

_FORMAT, _VERSION = "weights", 1


def write_weights(path: Path, agent: NetworkAgent) -> None:
    notes = {"hidden": list(agent.network.hidden)}
    if agent.critic is not None:
        notes["critic_hidden"] = [layer.out_features for layer in agent.critic.layers]
    arrays = storage.named_leaves(agent.network) | {"critic": agent.critic}
    write_for_game(path, _FORMAT, _VERSION, agent.env, arrays, notes)


def read_weights(path: Path, env: Env) -> NetworkAgent:
    """Read a weights file, or the one in a run's folder."""
    path = file_at(path)
    arrays, notes = read_for_game(path, _FORMAT, _VERSION, env)

    def blank() -> tuple[PolicyNetwork, dict[str, Critic | None]]:
        rngs, widths = nnx.Rngs(0), notes.get("critic_hidden")
        critic = Critic(env, widths, rngs) if widths else None
        return PolicyNetwork(env, notes["hidden"], rngs), {"critic": critic}

    network, extras = (storage.restore(part, arrays, path) for part in jax.eval_shape(blank))
    return jax.device_put(NetworkAgent(network, env, **extras))
