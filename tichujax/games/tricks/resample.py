"""This module deals the unseen cards anew, so that no seat gets a suit in which it is void.

The cards go out one by one. By Hall's theorem the rest can still be dealt as long as no set of
holders has less room than there are cards that only they may hold, so no deal ever gets stuck.
Among the holders that keep this condition, a card's holder is drawn from a table of suits by
holders that is scaled to fit both margins. That is exactly uniform without voids, and nearly so
with them.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import index_at, varying_alike
from tichujax.core.dealer import Dealer, Piles
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.seats import put
from tichujax.games.tricks.cards import Deck
from tichujax.games.tricks.state import T, TrickState, is_void

_FIRST_FITS = 8
_TINY = 1e-6


class Unseen(NamedTuple):
    """The cards to be dealt, and who may hold them. The observer's place stands for the stock."""

    suits: Cards  # [suits]
    allowed: Array  # bool[suits, holders]
    room: Array  # int32[holders]


def unseen_by(state: TrickState, seat: Array, suits: Cards) -> Unseen:
    """Return the dealing problem for the observer `seat`, given its unseen cards by suit."""
    room = put(bits.size(state.hands), seat, 0)
    stock = jnp.maximum(bits.size(suits).sum() - room.sum(), 0)
    allowed = ~is_void(put(state.voids, seat, 0), np.arange(len(suits))[:, None])
    return Unseen(suits, allowed, put(room, seat, stock))


def spare_room(unseen: Unseen) -> Array:
    """Return, for each set of holders, its room less the cards that no one else may hold.

    The cards can be dealt if none of these numbers is negative.
    """
    holders = np.arange(len(unseen.room))
    members = ((np.arange(2 ** len(holders))[:, None] >> holders) & 1) == 1
    confined = (members[:, None] | ~unseen.allowed).all(-1)
    return (members * unseen.room).sum(-1) - (confined * bits.size(unseen.suits)).sum(-1)


def affinities(unseen: Unseen) -> Array:
    """Return each holder's scaling factor, which is greater where few cards can fill its room."""
    even = varying_alike(jnp.ones(len(unseen.room), jnp.float32), unseen)
    return jax.lax.fori_loop(0, _FIRST_FITS, lambda _, so_far: _refit(unseen, so_far), even)


def redeal(key: Array, unseen: Unseen, most_cards: int) -> Cards:
    """Deal the unseen cards, and return a pile for each holder. The piles are not yet canonical."""
    piles = jnp.zeros((len(unseen.room), 2), jnp.uint32)
    start = _Dealing(unseen, spare_room(unseen).astype(jnp.int8), affinities(unseen), piles)
    uniform = jax.random.uniform(key, (most_cards,), jnp.float32)
    start = varying_alike(start, uniform)
    return jax.lax.scan(lambda so_far, u: (_deal_one(so_far, u), None), start, uniform)[0].piles


def sample_index(uniform: Array, weights: Array) -> Array:
    """Turn a uniform number into an index drawn by weight. An index of weight 0 is never drawn."""
    return index_at(uniform * weights.sum(), weights)


class _Dealing(NamedTuple):
    unseen: Unseen
    spare: Array  # int8[sets of holders]
    affinities: Array
    piles: Cards


def _refit(unseen: Unseen, affinities: Array) -> Array:
    """Take one step of iterative proportional fitting."""
    demand = jnp.where(unseen.allowed, unseen.room * affinities, 0).sum(1)
    supply = bits.size(unseen.suits) / jnp.maximum(demand, _TINY)
    offered = jnp.where(unseen.allowed, supply[:, None], 0).sum(0)
    return 1 / jnp.clip(offered, _TINY, 1 / _TINY)


@kernel
def _deal_one(dealing: _Dealing, uniform: Array) -> _Dealing:
    """Deal the lowest card that is left. Once all are out, the piles stay as they are."""
    (suits, allowed, room), spare, affinities, piles = dealing
    holders, sets = np.arange(len(room)), np.arange(len(spare), dtype=np.uint32)
    card = bits.single(bits.lowest(bits.union(suits)))
    of_its_suit = ~bits.is_empty(suits & card)
    takers = jnp.where((allowed & of_its_suit[:, None]).any(0), bits.bit(holders), 0).sum()

    # A set without spare room takes only the cards that have nowhere else to go.
    could_leave = (takers & ~sets) != 0
    full = bits.union(jnp.where(could_leave & (spare == 0), sets, 0))
    affinities = _refit(dealing.unseen, affinities)
    weights = jnp.where(bits.has(takers & ~full, holders), room * affinities, 0)
    holder = sample_index(uniform, weights)

    gets = holders == holder
    return _Dealing(
        Unseen(suits & ~card, allowed, room - gets),
        spare - (could_leave & bits.has(sets, holder)),
        affinities,
        piles | jnp.where(gets[:, None], card, 0),
    )


class TrickDealer(Dealer):
    """Deals the unseen cards of a trick game according to a belief."""

    deck: ClassVar[Deck]

    def __init_subclass__(cls) -> None:
        cls.kinds, cls.copies = cls.deck.names, max(map(len, cls.deck.places))

    def by_voids(self, state: TrickState, suits: Array | np.ndarray) -> Piles:
        """Return the piles, with the bounds that the voids prove. `suits` has each card's suit."""
        hands = self.counts(state.hands)
        held = jnp.concatenate([hands, (self.counts(state.unshown) - hands.sum(0))[None]])
        void = is_void(jnp.append(state.voids, 0)[:, None], suits)
        return Piles(held, jnp.zeros_like(held), jnp.where(void, 0, self.copies))

    def deal(self, key: Array, state: T, seat: Array, held: Array) -> T:
        taken = held[:-1, :, None] > np.arange(self.copies)
        hands = jnp.where(taken[..., None], self._copies(), 0).sum((1, 2), jnp.uint32)
        return state.replace(hands=hands)

    def counts(self, pile: Cards) -> Array:
        """Return an int32[..., cards] of how many copies of each card a pile holds."""
        return bits.size(pile[..., None, :] & self._copies().sum(1, np.uint32))

    def _copies(self) -> np.ndarray:
        """Return a Cards[cards, copies] of each card's nth copy, which is empty if it has none."""
        nth = range(self.copies)
        return np.array([[bits.pack(at[n : n + 1]) for n in nth] for at in self.deck.places])
