"""The linear agent, and its file."""

from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.files import read_for_game, write_for_game
from tichujax.compute.compiling import jax_defaults, jit_of_pytree
from tichujax.core import Env
from tichujax.games.doppelkopf import DoppelkopfState
from tichujax.games.doppelkopf.cards import NUM_CARDS
from tichujax.papers.doppelkopf.features import ENV, NAMES, features
from tichujax.support import storage
from tichujax.support.serialisation import serialisable

_FORMAT, _VERSION = "doppelkopf-paper agent", 1


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LinearAgent:
    """Plays the card that leaves the most value. Contracts and calls are the rule agent's."""

    weights: Array  # float32[NAMES]

    env = ENV

    @jit_of_pytree
    def act(self, key: Array, state: DoppelkopfState) -> Array:
        values = (jax.vmap(features, (None, 0))(state, jnp.arange(NUM_CARDS)) * self.weights).sum(1)
        legal, by_rule = ENV.legal_action_mask(state)[:NUM_CARDS], ENV.rule_action(state)
        card = jnp.argmax(jnp.where(legal, values, -jnp.inf)).astype(jnp.int32)
        return jnp.where(by_rule < NUM_CARDS, card, by_rule)


def write(path: Path, agent: LinearAgent) -> None:
    write_for_game(path, _FORMAT, _VERSION, ENV, agent, {"features": NAMES})


@jax_defaults()
def read(path: Path, env: Env) -> LinearAgent:
    arrays, _ = read_for_game(path, _FORMAT, _VERSION, env)
    blank = LinearAgent(jnp.zeros(len(NAMES), jnp.float32))
    return jax.device_put(storage.restore(blank, arrays, path))
