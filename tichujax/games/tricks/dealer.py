"""Dealing the unseen cards of a trick game by a belief."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dealer import Dealer, Piles
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.tricks.deck import Deck
from tichujax.games.tricks.state import T, TrickState, is_void


class TrickDealer(Dealer):
    deck: ClassVar[Deck]

    def __init_subclass__(cls) -> None:
        cls.kinds, cls.copies = cls.deck.names, max(map(len, cls.deck.places))

    def by_voids(self, state: TrickState, suits: Array | np.ndarray) -> Piles:
        """`suits` gives the suit of each card."""
        hands = self.counts(state.hands)
        held = jnp.concatenate([hands, (self.counts(state.unshown) - hands.sum(0))[None]])
        void = is_void(jnp.append(state.voids, 0)[:, None], suits)
        return Piles(held, jnp.zeros_like(held), jnp.where(void, 0, self.copies))

    def deal(self, key: Array, state: T, seat: Array, held: Array) -> T:
        taken = held[:-1, :, None] > np.arange(self.copies)
        hands = jnp.where(taken[..., None], self._copies(), 0).sum((1, 2), jnp.uint32)
        return state.replace(hands=hands)

    def counts(self, pile: Cards) -> Array:
        """int32[..., cards]"""
        return bits.size(pile[..., None, :] & self._copies().sum(1, np.uint32))

    def _copies(self) -> np.ndarray:
        """Cards[cards, copies]: a card's first copy, its second and so on, or none."""
        nth = range(self.copies)
        return np.array([[bits.pack(at[n : n + 1]) for n in nth] for at in self.deck.places])
