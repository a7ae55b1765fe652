"""Opponent sampling: at some tables, the learner plays an older policy of its own."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.networks.contract import Network, View, policy_of
from tichujax.compute.ops import select
from tichujax.core import Env
from tichujax.support.errors import TichujaxError

_SLOTS = 8  # whatever the number of tables, so that a checkpoint suits any number of devices


@dataclass(frozen=True)
class OlderOpponents:
    """The last tables of a batch are shared out among a *pool*: a stack of older networks."""

    env: Env
    num_tables: int
    share: float

    def __post_init__(self) -> None:
        if self.share and not self.tables:
            raise TichujaxError(f"--older-opponents {self.share} needs a larger --num-envs")

    @property
    def tables(self) -> int:
        """How many tables have an older opponent."""
        wanted = round(self.share * self.num_tables)
        return wanted if wanted < _SLOTS * _SLOTS else wanted // _SLOTS * _SLOTS

    def new_pool(self, network: Network) -> Any:
        if not self.tables:
            return None
        return jax.tree.map(lambda w: jnp.broadcast_to(w, (_SLOTS, *w.shape)), network)

    def refreshed(self, key: Array, pool: Any, network: Network, seen: Array) -> Any:
        """Reservoir sampling: each slot stays a uniform draw from all `seen` policies so far."""
        if pool is None:
            return None
        replace = jax.random.uniform(key, (_SLOTS,)) * seen < 1
        return select(replace, self.new_pool(network), pool)

    def learner_moves(self, movers: Array) -> Array:
        """bool[tables]: whether the seat to move is the learner's."""
        seats = np.resize(self.env.seatings, (self.num_tables, self.env.num_players))
        seats[: self.num_tables - self.tables] = True
        return jnp.any(seats & (movers[:, None] == np.arange(self.env.num_players)), axis=-1)

    def actions(self, pool: Any, view: View, own: Array, movers: Array, key: Array | None) -> Array:
        """The learner's `own` actions, replaced wherever an older opponent is to move.

        With a key they are sampled, and otherwise the likeliest.
        """
        if pool is None:
            return own

        groups = self.tables if self.tables % _SLOTS else _SLOTS
        if groups != _SLOTS:  # too few tables to share out evenly, so each takes a copy
            pool = jax.tree.map(lambda w: w[np.arange(groups) % _SLOTS], pool)

        def by_slot(x: Array) -> Array:
            return x[-self.tables :].reshape(groups, self.tables // groups, *x.shape[1:])

        def act(network: Network, view: View, key: Array | None) -> Array:
            policy = policy_of(network, self.env, view)
            return policy.mode() if key is None else policy.sample(seed=key)

        keys = None if key is None else jax.random.split(jax.random.fold_in(key, _SLOTS), groups)
        older = jax.vmap(act)(pool, jax.tree.map(by_slot, view), keys).ravel()
        return jnp.where(self.learner_moves(movers), own, own.at[-self.tables :].set(older))
