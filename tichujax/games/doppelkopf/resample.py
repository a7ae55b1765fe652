"""Dealing anew the hands that one seat cannot see. The Q♣ go first, since they make the sides."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dealer import Piles
from tichujax.games.doppelkopf import cards
from tichujax.games.doppelkopf.cards import CLUB_QUEEN, DECK, HAND_SIZE, Contract
from tichujax.games.doppelkopf.state import KONTRA, RE, SEATS, DoppelkopfState, Phase
from tichujax.games.tricks.dealer import TrickDealer
from tichujax.games.tricks.redeal import Unseen, appetites, by_weight, redeal, spare_room, unseen_by
from tichujax.games.tricks.seats import put
from tichujax.games.tricks.state import is_void, unseen

# [ways, seats]: how up to two unseen Q♣ can lie
_WAYS = np.array([way for way in itertools.product(range(3), repeat=4) if sum(way) <= 2], np.int32)
_SILENCE = 0.05  # how often a seat with both is taken to keep quiet, and so to play alone


@jax.jit
def resample(key: Array, state: DoppelkopfState, seat: Array) -> DoppelkopfState:
    queens_key, cards_key = jax.random.split(key)
    queen = cards.as_kinds([CLUB_QUEEN])
    suits = cards.of_suit(np.arange(DECK.num_suits), state.contract) & ~queen
    rest = unseen_by(state, seat, unseen(state, seat, DECK) & suits[:, None])

    seen = _queens_seen(state, seat)
    silent = ((seen + _WAYS == 2) & _said_healthy(state)).any(1)
    weights = jnp.where(_fit_the_play(state, seen), _likelihoods(rest), 0)
    weights *= jnp.where(silent, _SILENCE, 1)
    way = jnp.asarray(_WAYS)[by_weight(jax.random.uniform(queens_key), weights)]
    piles = redeal(cards_key, rest._replace(room=rest.room - way), 3 * HAND_SIZE)
    hands = DECK.tidy(piles) | jnp.where(way[:, None] > np.arange(2), queen, 0)
    return state.replace(hands=put(hands, seat, state.hands[seat]))


class DoppelkopfDealer(TrickDealer):
    deck = DECK

    def piles(self, state: DoppelkopfState, seat: Array) -> Piles:
        held, least, most = self.by_voids(state, cards.suit_of(cards.CARDS, state.contract))
        fits = _fit_the_play(state, _queens_seen(state, seat))[:, None]
        least = least.at[:-1, CLUB_QUEEN].set(jnp.where(fits, _WAYS, 2).min(0))
        return Piles(held, least, most.at[:-1, CLUB_QUEEN].set(jnp.where(fits, _WAYS, 0).max(0)))


def _queens_seen(state: DoppelkopfState, seat: Array) -> Array:
    return cards.club_queens(state.played) + (seat == SEATS) * cards.club_queens(state.hands)


def _said_healthy(state: DoppelkopfState) -> Array:
    """bool[4]. A solo ends the asking."""
    asked = jnp.where(state.contract > Contract.WEDDING, state.declarer, len(SEATS))
    asked = jnp.where(state.phase == Phase.CONTRACT, state.current_player, asked)
    return (asked > SEATS) & (state.bride != SEATS)


def _fit_the_play(state: DoppelkopfState, seen: Array) -> Array:
    """bool[ways]: true to the Q♣ that are seen, to voids, to a wedding and to the calls."""
    dealt = seen + _WAYS
    fits = (_WAYS == 0) | ~is_void(state.voids, cards.suit_of(CLUB_QUEEN, state.contract))
    fits &= (dealt == 2) | (state.bride != SEATS)
    as_called = state.called != jnp.where(dealt > 0, KONTRA, RE)
    fits &= as_called | (state.contract != Contract.NORMAL)
    fits &= (dealt < 2) | ~state.simple
    return fits.all(1) & (dealt.sum(1) == 2)


def _likelihoods(rest: Unseen) -> Array:
    """float32[ways]: about how many deals each way leaves; 0 if it leaves none."""
    rooms = rest.room - _WAYS
    spare = jax.vmap(lambda room: spare_room(rest._replace(room=room)))(rooms)
    appetite = appetites(rest)
    one = rest.room * appetite
    two = one * (rest.room - 1) * appetite / 2
    weights = jnp.where(_WAYS == 0, 1, jnp.where(_WAYS == 1, one, two)).prod(1)
    return jnp.where((spare >= 0).all(1), weights, 0)
