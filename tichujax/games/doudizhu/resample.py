"""Dealing anew all that one seat cannot see: the other hands, and a kitty that is face down."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dealer import Dealer, Piles
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.state import SEATS, DouDizhuState, has_landlord, shown, unseen


@jax.jit
def resample(key: Array, state: DouDizhuState, seat: Array) -> DouDizhuState:
    """A pass proves nothing, so only the cards that the landlord has shown are bound to a hand."""
    own, is_open = (seat == SEATS)[:, None], has_landlord(state)
    bound = jnp.where((state.landlord == SEATS)[:, None] & ~own, shown(state), 0)
    free = cards.without(unseen(state, seat), bound[0] | bound[1] | bound[2])
    sizes = cards.size(jnp.where(own, 0, state.hands)) - cards.size(bound)
    piles = cards.deal(key, free, jnp.append(sizes, jnp.where(is_open, 0, 3)))
    return state.replace(
        hands=jnp.where(own, state.hands, jax.vmap(cards.together)(piles[:3], bound)),
        kitty=jnp.where(is_open, state.kitty, piles[3]),
    )


class DouDizhuDealer(Dealer):
    kinds = tuple(cards.RANKS)
    copies = 4

    def piles(self, state: DouDizhuState, seat: Array) -> Piles:
        face_down = jnp.where(has_landlord(state), 0, state.kitty)
        bound = (state.landlord == np.arange(4))[:, None] * cards.counts(shown(state))
        return Piles(cards.counts(jnp.concatenate([state.hands, face_down[None]])), bound)

    def deal(self, key: Array, state: DouDizhuState, seat: Array, held: Array) -> DouDizhuState:
        levels = held[:, None] > np.arange(self.copies)[:, None]
        piles = (levels << np.arange(cards.NUM_RANKS)).sum(-1).astype(jnp.int16)
        kitty = jnp.where(has_landlord(state), state.kitty, piles[3])
        return state.replace(hands=piles[:3], kitty=kitty)
