"""An agent that looks up what it observes in a table: the answer of a solver."""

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
_NEIGHBOURS = 8  # rows that may share the first word of their fingerprints


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TableAgent:
    """Draws its moves from a row of chances for each information set."""

    keys: Array  # uint32[sets, 2]: the fingerprints of the observations, in order
    table: Array  # float32[sets, num_actions]
    env: Env = field(metadata={"static": True})

    @classmethod
    def of(cls, env: Env, keys: np.ndarray, table: np.ndarray) -> Self:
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
        """float32[num_actions]. Where play cannot lead, as after the end, all legal ones alike."""
        state = state_for(self.env, state)
        key, legal = fingerprint(self.env.observe(state)), self.env.legal_action_mask(state)
        first = jnp.searchsorted(self.keys[:, 0], key[0])
        rows = jnp.minimum(first + jnp.arange(_NEIGHBOURS), len(self.keys) - 1)
        found = (self.keys[rows] == key).all(1)
        chances = self.table[rows[found.argmax()]] * legal * found.any()
        return jnp.where(chances.any(), chances, legal / legal.sum())


def fingerprint(array: Array) -> Array:
    """uint32[2]: a hash. Files hold it, so to change it is to change their format."""
    words = array.ravel()
    if jnp.issubdtype(words.dtype, jnp.floating):  # without the bits in which devices may differ
        words = jnp.where(words == 0, 0, (words.astype(jnp.float32).view(jnp.uint32) + 8) >> 4)
    salts = mixed(jnp.arange(1, 2 * len(words) + 1, dtype=jnp.uint32)).reshape(-1, 2)
    return mixed(words.astype(jnp.uint32)[:, None] ^ salts).sum(0, jnp.uint32)


def mixed(words: Array) -> Array:
    """The finaliser of Austin Appleby's MurmurHash3, in which each bit changes half of all."""
    words = (words ^ (words >> 16)) * np.uint32(0x85EBCA6B)
    words = (words ^ (words >> 13)) * np.uint32(0xC2B2AE35)
    return words ^ (words >> 16)


def write_table(path: Path, agent: TableAgent) -> None:
    arrays = {"keys": agent.keys, "table": agent.table}
    write_for_game(path, FORMAT, _VERSION, agent.env, arrays, {})


def read_table(path: Path, env: Env) -> TableAgent:
    arrays, notes = read_for_game(path, FORMAT, _VERSION, env)
    if notes["game"] != env.full_id or arrays["table"].shape[1] != env.num_actions:
        raise TichujaxError(f"{path} holds a strategy for {notes['game']}, not for {env.full_id}")
    return TableAgent(jnp.asarray(arrays["keys"]), jnp.asarray(arrays["table"]), inner_game(env))
