"""Learned beliefs: networks that are trained on an agent's play to say where hidden cards are.

A game with a `dealer` gets a `CardBelief`, and any other game a `DealBelief`. A pile is a seat's
hand, or the cards that nobody holds. A kind is a set of cards that a belief treats alike.
"""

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
from tichujax.agents.search.beliefs import UniformBelief, importance_resample
from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.ops import varying_alike
from tichujax.core import Env, State, WithHistory
from tichujax.core.dealer import Dealer, Piles
from tichujax.core.history import game_of, inner_game, inner_state
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

FORMAT, _VERSION = "belief", 1

DECOYS = 7  # A network learns to tell the true deal from so many uniform ones.
_POOL = 16  # A `DealBelief` picks each determinization from so many uniform ones.
_NEVER = -1e4  # These are the log-odds of a swap that is not allowed.
_LEAST_SWEEPS = 64


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CardBelief:
    """A belief whose network gives the log-odds of each card's place.

    `odds[pile, kind, n]` is the logarithm of how much likelier a deal gets when that pile holds one
    more than n cards of that kind. A determinization starts as a uniform one, and then pairs of
    cards swap places by those odds, so it is a possible deal all the way.
    """

    network: Any
    env: Env = field(metadata={"static": True})

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> State:
        start_key, swap_key, deal_key = jax.random.split(key, 3)
        starts = UniformBelief(self.env).draw(start_key, inner_state(state), seat, samples)
        first = jax.tree.map(lambda x: x[0], starts)
        held = jax.vmap(lambda start: self._piles(start, seat).held, out_axes=-1)(starts)
        piles = self._piles(first, seat)._replace(held=held[1:])
        piles = piles._replace(least=piles.least[1:], most=piles.most[1:])
        others = swap_cards(swap_key, self._odds(first, seat), piles)
        held = jnp.concatenate([held[:1], others])[jnp.argsort(self._order(seat))]

        def deal(key: Array, start: State, held: Array) -> State:
            dealt, game = self._dealer.deal(key, start, seat, held), game_of(self.env, state)
            return game.resampled_as(state, seat, dealt) if isinstance(game, WithHistory) else dealt

        return jax.vmap(deal, (0, 0, -1))(jax.random.split(deal_key, samples), starts, held)

    def loss(self, key: Array, state: State, seat: Array) -> Array:
        others = Piles(*(x[1:] for x in self._piles(state, seat)))
        return swap_loss(self._odds(state, seat), others)

    def inputs(self, state: State, seat: Array) -> Array:
        """Return the network's inputs, which hold only what `seat` knows."""
        held = self._piles(state, seat).held
        hidden = held[1:].sum(0)
        counts = jnp.concatenate([held[0] / 2, hidden / 2, hidden > 0], dtype=jnp.float32)
        return jnp.concatenate([self._dealer.evidence(state, seat), counts])

    def score(self, state: State, seat: Array) -> Array:
        """Return the deal's log-weight relative to the uniform belief, up to a constant."""
        held = self._piles(state, seat).held[1:, :, None] > np.arange(self._dealer.copies)
        return jnp.vdot(self._odds(state, seat), held.astype(jnp.float32))

    @property
    def outputs(self) -> int:
        return self.env.num_players * len(self._dealer.kinds) * self._dealer.copies

    def _odds(self, state: State, seat: Array) -> Array:
        """Return [piles, kinds, copies]. The network gives each copy's change from the last."""
        added = self.network(self.inputs(state, seat))
        copies = self._dealer.copies
        added = added.reshape(self.env.num_players, -1, copies)
        return jnp.stack([added[..., : n + 1].sum(-1) for n in range(copies)], -1)

    def _piles(self, state: State, seat: Array) -> Piles:
        """Return the piles in the order of `_order`."""
        piles = jnp.broadcast_arrays(*self._dealer.piles(state, seat))
        return Piles(*(x.astype(jnp.int32)[self._order(seat)] for x in piles))

    def _order(self, seat: Array) -> Array:
        """Return the piles' numbers: the hands from the seat's own on, then the undealt cards."""
        players = self.env.num_players
        return jnp.append((seat + np.arange(players)) % players, players)

    @property
    def _dealer(self) -> Dealer:
        assert self.env.dealer is not None
        return self.env.dealer


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DealBelief:
    """A belief whose network scores whole deals, and resamples uniform ones by that score."""

    network: Any
    env: Env = field(metadata={"static": True})

    outputs = 1

    def draw(self, key: Array, state: State, seat: Array, samples: int) -> State:
        pool_key, pick_key = jax.random.split(key)
        pool = UniformBelief(self.env).draw(pool_key, state, seat, samples * _POOL)
        return importance_resample(
            pick_key, pool, lambda deal: self.score(inner_state(deal), seat), _POOL
        )

    def loss(self, key: Array, state: State, seat: Array) -> Array:
        return contrastive_loss(self, key, state, seat)

    def inputs(self, state: State, seat: Array) -> Array:
        players = self.env.num_players
        place = jax.nn.one_hot((seat - state.current_player) % players, players)
        return jnp.concatenate([self.env.critic_view(state), place], dtype=jnp.float32)

    def score(self, state: State, seat: Array) -> Array:
        return self.network(self.inputs(state, seat))[0]


LearnedBelief: TypeAlias = CardBelief | DealBelief


def contrastive_loss(belief: LearnedBelief, key: Array, state: State, seat: Array) -> Array:
    """Return the cross-entropy of picking this deal by its `score` from among uniform decoys."""
    decoys = UniformBelief(belief.env).draw(key, state, seat, DECOYS)
    deals = jax.tree.map(lambda x, more: jnp.concatenate([x[None], more]), state, decoys)
    return -jax.nn.log_softmax(jax.vmap(belief.score, (0, None))(deals, seat))[0]


@jax_defaults()
def new_belief(env: Env, hidden: Sequence[int], seed: int = 0) -> LearnedBelief:
    """Return an untrained belief, which draws uniformly until it has learned."""
    env = inner_game(env)
    kind = CardBelief if env.dealer else DealBelief
    blank = kind(None, env)
    inputs = jax.eval_shape(lambda: blank.inputs(env.reset(key_from(0)), jnp.int32(0)))
    return kind(MLP(inputs.size, hidden, blank.outputs, nnx.Rngs(key_from(seed))), env)


def write_belief(path: Path, belief: LearnedBelief) -> None:
    """Save a belief's network, with its widths and its game."""
    notes = {"hidden": [layer.out_features for layer in belief.network.layers]}
    write_for_game(path, FORMAT, _VERSION, belief.env, belief.network, notes)


def read_belief(path: Path, env: Env) -> LearnedBelief:
    """Read a belief that was saved for this game's family."""
    if not path.is_file():
        raise TichujaxError(f"there is no belief at {path}; `tichujax belief train` makes one")
    arrays, notes = read_for_game(path, FORMAT, _VERSION, env)
    blank = jax.eval_shape(lambda: new_belief(env, notes["hidden"]))
    network = storage.restore(blank.network, arrays, path)
    return jax.device_put(type(blank)(network, blank.env))


def swap_cards(key: Array, odds: Array, piles: Piles) -> Array:
    """Run a Markov chain of card swaps whose stationary distribution follows `odds`.

    Swaps keep each pile's size and its proven bounds, and are accepted by Barker's rule.
    `piles.held` and the result are [piles, kinds, deals]. The bounds are [piles, kinds].
    """
    _, kinds, deals = piles.held.shape
    least, most = (bound[..., None].astype(jnp.float32) for bound in piles[1:])

    def sweep(held: Array, turn: tuple[Array, Array]) -> tuple[Array, None]:
        """Pair each kind with another, and propose one swap of two cards in every pair."""
        partner, bits = turn
        free = held - least
        place = jnp.floor((bits & 0xFFFF) / 2**16 * free.sum(0))
        ends = jnp.stack([free[: pile + 1].sum(0) for pile in range(len(free))])
        holder = ((ends - free <= place) & (place < ends)).astype(jnp.float32)
        more, fewer = _margins(odds[:, :, None], held, most)
        taker = holder[:, partner]
        gain = (taker * more - holder * fewer + _NEVER * taker * (ends[-1] == 0)).sum(0)
        coin = (bits[jnp.minimum(partner, np.arange(kinds))] >> 16) / 2**16
        swaps = coin < jax.nn.sigmoid(gain + gain[partner])
        return held + swaps * (taker - holder), None

    sweeps = max(2 * kinds, _LEAST_SWEEPS)
    partners = jnp.asarray((np.arange(sweeps)[:, None] - np.arange(kinds)) % kinds)
    bits = jax.random.bits(key, (sweeps, kinds, deals), jnp.uint32)
    start = varying_alike(piles.held.astype(jnp.float32), odds, bits)
    return jax.lax.scan(sweep, start, (partners, bits))[0].astype(jnp.int32)


def swap_loss(odds: Array, piles: Piles) -> Array:
    """Return the logistic loss of telling this deal from one with two of its cards swapped.

    Over true deals it is least for the odds under which `swap_cards` draws such deals.
    """
    held, least, most = piles
    more, fewer = _margins(odds, held, most)
    one, other = np.triu_indices(len(held), 1)
    movable = (held - least).astype(jnp.float32)
    gains = (more[other] - fewer[one])[:, :, None] + (more[one] - fewer[other])[:, None]
    pairs = movable[one][:, :, None] * movable[other][:, None]
    # A pair of one kind adds no loss but is counted, or the divisor would depend on the deal.
    losses = jax.nn.softplus(gains) * (1 - np.eye(held.shape[1], dtype=np.float32))
    return jnp.vdot(pairs, losses) / jnp.maximum(pairs.sum(), 1)


def _margins(odds: Array, held: Array, most: Array) -> tuple[Array, Array]:
    """Return the log-odds of each pile's next card of each kind, and of the last that it has."""
    more, fewer = (
        sum(jnp.where(held == n + shift, odds[..., n], 0) for n in range(odds.shape[-1]))
        for shift in (0, 1)
    )
    return jnp.where(held < most, more, _NEVER), jnp.asarray(fewer)
