"""An agent's networks on disk, with what it takes to use them safely."""

from pathlib import Path

import jax
import numpy as np
from flax import nnx

from tichujax import storage
from tichujax.agents.networks import Critic, PolicyNetwork
from tichujax.agents.policy import NetworkAgent
from tichujax.core import Env
from tichujax.errors import TichujaxError

FILE_NAME = "weights.safetensors"
_FORMAT, _VERSION = "weights", 1


def write_weights(path: Path, agent: NetworkAgent) -> None:
    notes = {
        "game": agent.env.full_id,
        "family": agent.env.family,
        "game_version": agent.env.version,
        "hidden": list(agent.network.hidden),
    }
    if agent.critic is not None:
        notes["critic_hidden"] = [layer.out_features for layer in agent.critic.layers]
    arrays = storage.named_leaves(agent.network) | {"critic": agent.critic}
    storage.save_arrays(path, _FORMAT, _VERSION, arrays, notes)


def read_weights(path: Path, env: Env) -> NetworkAgent:
    """Read a weights file, or the one in a run's folder."""
    if path.is_dir():
        path /= FILE_NAME
    if not path.is_file():
        raise TichujaxError(f"there are no weights at {path}")
    arrays, notes = storage.load_arrays(path, _FORMAT, _VERSION)
    if notes["family"] != env.family:
        raise TichujaxError(f"{path} holds weights for {notes['game']}, not for {env.full_id}")
    if notes["game_version"] != env.version:
        raise TichujaxError(
            f"{path} holds weights for version {notes['game_version']} of {notes['game']}, "
            f"but this is version {env.version}"
        )
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise TichujaxError(f"{path} holds weights that are not finite")

    def blank() -> tuple[PolicyNetwork, dict[str, Critic | None]]:
        rngs, widths = nnx.Rngs(0), notes.get("critic_hidden")
        critic = Critic(env, widths, rngs) if widths else None
        return PolicyNetwork(env, notes["hidden"], rngs), {"critic": critic}

    network, extras = (storage.restore(part, arrays, path) for part in jax.eval_shape(blank))
    return jax.device_put(NetworkAgent(network, env, **extras))
