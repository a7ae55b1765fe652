"""Networks that have learned from play where the hidden cards tend to be."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.files import read_for_game, write_for_game
from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.agents.search.inference import Evenly, best_of
from tichujax.agents.search.swaps import shuffled, swap_loss
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.core import Env, State, WithHistory
from tichujax.core.dealer import Piles
from tichujax.core.history import game_of, inner_game, inner_state
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

FORMAT, _VERSION = "belief", 1

DECOYS = 7  # deals from `resample`, among which a network learns to find the true one
_POOL = 16  # of those, for each deal that it draws


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Dealing:
    """For a game with a `dealer`: the network gives the odds of each card's place."""

    network: Any
    env: Env = field(metadata={"static": True})

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        start_key, swap_key, deal_key = jax.random.split(key, 3)
        starts = Evenly(self.env).draw(start_key, inner_state(state), seat, samples)
        first = jax.tree.map(lambda x: x[0], starts)
        held = jax.vmap(lambda start: self._piles(start, seat).held, out_axes=-1)(starts)
        piles = self._piles(first, seat)._replace(held=held[1:])
        piles = piles._replace(least=piles.least[1:], most=piles.most[1:])
        others = shuffled(swap_key, self._odds(first, seat), piles)
        held = jnp.concatenate([held[:1], others])[jnp.argsort(self._order(seat))]

        def deal(key: Array, start: State, held: Array) -> Any:
            dealt, game = self._dealer.deal(key, start, seat, held), game_of(self.env, state)
            return game.resampled_as(state, seat, dealt) if isinstance(game, WithHistory) else dealt

        return jax.vmap(deal, (0, 0, -1))(jax.random.split(deal_key, samples), starts, held)

    def loss(self, key: Array, state: State, seat: Array) -> Array:
        others = Piles(*(x[1:] for x in self._piles(state, seat)))
        return swap_loss(self._odds(state, seat), others)

    def inputs(self, state: State, seat: Array) -> Array:
        held = self._piles(state, seat).held
        hidden = held[1:].sum(0)
        counts = jnp.concatenate([held[0] / 2, hidden / 2, hidden > 0], dtype=jnp.float32)
        return jnp.concatenate([self._dealer.evidence(state, seat), counts])

    def score(self, state: State, seat: Array) -> Array:
        held = self._piles(state, seat).held[1:, :, None] > np.arange(self._dealer.copies)
        return jnp.vdot(self._odds(state, seat), held.astype(jnp.float32))

    @property
    def outputs(self) -> int:
        return self.env.num_players * len(self._dealer.kinds) * self._dealer.copies

    def _odds(self, state: State, seat: Array) -> Array:
        """A copy has the odds of the one before it, but for what the network adds."""
        added = self.network(self.inputs(state, seat))
        copies = self._dealer.copies
        added = added.reshape(self.env.num_players, -1, copies)
        return jnp.stack([added[..., : n + 1].sum(-1) for n in range(copies)], -1)

    def _piles(self, state: State, seat: Array) -> Piles:
        """The seat's own hand first."""
        piles = jnp.broadcast_arrays(*self._dealer.piles(state, seat))
        return Piles(*(x.astype(jnp.int32)[self._order(seat)] for x in piles))

    def _order(self, seat: Array) -> Array:
        players = self.env.num_players
        return jnp.append((seat + np.arange(players)) % players, players)

    @property
    def _dealer(self) -> Any:
        return self.env.dealer


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Weighing:
    """For any other game: the network picks the likelier of `resample`'s deals."""

    network: Any
    env: Env = field(metadata={"static": True})

    outputs = 1

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        pool_key, pick_key = jax.random.split(key)
        pool = Evenly(self.env).draw(pool_key, state, seat, samples * _POOL)
        return best_of(pick_key, pool, lambda deal: self.score(inner_state(deal), seat), _POOL)

    def loss(self, key: Array, state: State, seat: Array) -> Array:
        return surprise(self, key, state, seat)

    def inputs(self, state: State, seat: Array) -> Array:
        players = self.env.num_players
        place = jax.nn.one_hot((seat - state.current_player) % players, players)
        return jnp.concatenate([self.env.critic_view(state), place], dtype=jnp.float32)

    def score(self, state: State, seat: Array) -> Array:
        return self.network(self.inputs(state, seat))[0]


Belief: TypeAlias = Dealing | Weighing


def surprise(belief: Belief, key: Array, state: State, seat: Array) -> Array:
    """The nats that it takes to find this deal among some from `resample`, by their `score`."""
    decoys = Evenly(belief.env).draw(key, state, seat, DECOYS)
    deals = jax.tree.map(lambda x, more: jnp.concatenate([x[None], more]), state, decoys)
    return -jax.nn.log_softmax(jax.vmap(belief.score, (0, None))(deals, seat))[0]


@jax_defaults()
def new_belief(env: Env, hidden: Sequence[int], seed: int = 0) -> Belief:
    """It draws as `resample` does, until it has learned."""
    env = inner_game(env)
    kind = Dealing if env.dealer else Weighing
    blank = kind(None, env)
    inputs = jax.eval_shape(lambda: blank.inputs(env.reset(key_from(0)), jnp.int32(0)))
    return kind(MLP(inputs.size, hidden, blank.outputs, nnx.Rngs(key_from(seed))), env)


def write_belief(path: Path, belief: Belief) -> None:
    notes = {"hidden": [layer.out_features for layer in belief.network.layers]}
    write_for_game(path, FORMAT, _VERSION, belief.env, belief.network, notes)


def read_belief(path: Path, env: Env) -> Belief:
    if not path.is_file():
        raise TichujaxError(f"there is no belief at {path}; `tichujax belief train` makes one")
    arrays, notes = read_for_game(path, FORMAT, _VERSION, env)
    blank = jax.eval_shape(lambda: new_belief(env, notes["hidden"]))
    network = storage.restore(blank.network, arrays, path)
    return jax.device_put(type(blank)(network, blank.env))
