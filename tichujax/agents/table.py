"""A tabular strategy as an agent, such as a solver's answer, and its file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.files import read_for_game, write_for_game
from tichujax.compute.compiling import jit_of_pytree
from tichujax.core import Env, State
from tichujax.core.history import inner_game, state_for
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

FORMAT, _VERSION = "strategy", 1
_NEIGHBOURS = 8  # So many rows may share the first word of their fingerprints.


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TableAgent:
    """The agent that samples its move from a row of probabilities for each information set."""

    keys: Array  # uint32[sets, 2]: the fingerprints of the observations, in order
    table: Array  # float32[sets, num_actions]
    env: Env = field(metadata={"static": True})

    @classmethod
    def of(cls, env: Env, keys: np.ndarray, table: np.ndarray) -> Self:
        """Return the agent for a `table` whose rows belong to these fingerprints."""
        distinct, order = np.unique(keys, axis=0, return_index=True)
        if len(distinct) < len(keys):
            raise TichujaxError(
                f"a seat of {env.id} observes the same after different cards or moves, so no agent "
                "can play this strategy: the observation must hold all that the seat has seen"
            )
        return cls(jnp.asarray(distinct), jnp.asarray(table[order], jnp.float32), env)

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        return jax.random.categorical(key, jnp.log(self.probabilities(state))).astype(jnp.int32)

    @jit_of_pytree
    def probabilities(self, state: State) -> Array:
        """Return float32[num_actions]. A state that is not in the table gets a uniform policy."""
        state = state_for(self.env, state)
        key, legal = fingerprint(self.env.observe(state)), self.env.legal_action_mask(state)
        first = jnp.searchsorted(self.keys[:, 0], key[0])
        rows = jnp.minimum(first + jnp.arange(_NEIGHBOURS), len(self.keys) - 1)
        found = (self.keys[rows] == key).all(1)
        row = self.table[rows[found.argmax()]] * legal * found.any()
        return jnp.where(row.any(), row, legal / legal.sum())


def fingerprint(array: Array) -> Array:
    """Return a hash as uint32[2]. Files store it, so changing it changes their format."""
    words = array.ravel()
    if jnp.issubdtype(words.dtype, jnp.floating):  # Round off the bits in which devices differ.
        words = jnp.where(words == 0, 0, (words.astype(jnp.float32).view(jnp.uint32) + 8) >> 4)
    salts = mixed(jnp.arange(1, 2 * len(words) + 1, dtype=jnp.uint32)).reshape(-1, 2)
    return mixed(words.astype(jnp.uint32)[:, None] ^ salts).sum(0, jnp.uint32)


def mixed(words: Array) -> Array:
    """Apply the finaliser of Austin Appleby's MurmurHash3, in which each bit affects all."""
    words = (words ^ (words >> 16)) * np.uint32(0x85EBCA6B)
    words = (words ^ (words >> 13)) * np.uint32(0xC2B2AE35)
    return words ^ (words >> 16)


def write_table(path: Path, agent: TableAgent) -> None:
    """Save a tabular strategy with its game."""
    arrays = {"keys": agent.keys, "table": agent.table}
    write_for_game(path, FORMAT, _VERSION, agent.env, arrays, {})


def read_table(path: Path, env: Env) -> TableAgent:
    """Read a tabular strategy, which must be for exactly this game."""
    arrays, notes = read_for_game(path, FORMAT, _VERSION, env)
    if notes["game"] != env.full_id or arrays["table"].shape[1] != env.num_actions:
        raise TichujaxError(f"{path} holds a strategy for {notes['game']}, not for {env.full_id}")
    return TableAgent(jnp.asarray(arrays["keys"]), jnp.asarray(arrays["table"]), inner_game(env))
