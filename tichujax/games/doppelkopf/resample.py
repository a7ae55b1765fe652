"""This module deals anew the hands that a seat cannot see, in keeping with all it has seen."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dealer import Piles
from tichujax.games.doppelkopf import cards
from tichujax.games.doppelkopf.cards import CLUB_QUEEN, DECK, HAND_SIZE, Contract
from tichujax.games.doppelkopf.rules import KONTRA, RE, SEATS, DoppelkopfState, Phase, queens_seen
from tichujax.games.seats import put
from tichujax.games.tricks import resample as dealing
from tichujax.games.tricks.resample import TrickDealer, Unseen
from tichujax.games.tricks.state import is_void, unseen

# Each row places up to two unseen Q♣ among the seats.
_WAYS = np.array([way for way in itertools.product(range(3), repeat=4) if sum(way) <= 2], np.int32)
_SILENCE = 0.05  # the assumed chance that a seat with both Q♣ keeps quiet and plays alone


@jax.jit
def resample(key: Array, state: DoppelkopfState, seat: Array) -> DoppelkopfState:
    """Deal anew the hands that `seat` cannot see. The Q♣ go first, since they decide the sides."""
    queens_key, cards_key = jax.random.split(key)
    queen = cards.as_kinds([CLUB_QUEEN])
    suits = cards.of_suit(np.arange(DECK.num_suits), state.contract) & ~queen
    rest = dealing.unseen_by(state, seat, unseen(state, seat, DECK) & suits[:, None])

    seen = queens_seen(state, seat)
    silent = ((seen + _WAYS == 2) & _said_healthy(state)).any(1)
    weights = jnp.where(_fit_the_play(state, seen), _likelihoods(rest), 0)
    weights *= jnp.where(silent, _SILENCE, 1)
    way = jnp.asarray(_WAYS)[dealing.sample_index(jax.random.uniform(queens_key), weights)]
    piles = dealing.redeal(cards_key, rest._replace(room=rest.room - way), 3 * HAND_SIZE)
    hands = DECK.canonical(piles) | jnp.where(way[:, None] > np.arange(2), queen, 0)
    return state.replace(hands=put(hands, seat, state.hands[seat]))


class DoppelkopfDealer(TrickDealer):
    deck = DECK

    def piles(self, state: DoppelkopfState, seat: Array) -> Piles:
        held, least, most = self.by_voids(state, cards.suit_of(cards.CARDS, state.contract))
        fits = _fit_the_play(state, queens_seen(state, seat))[:, None]
        least = least.at[:-1, CLUB_QUEEN].set(jnp.where(fits, _WAYS, 2).min(0))
        return Piles(held, least, most.at[:-1, CLUB_QUEEN].set(jnp.where(fits, _WAYS, 0).max(0)))


def _said_healthy(state: DoppelkopfState) -> Array:
    """Return a bool[4] of the seats that have declared nothing. After a solo no seat is asked."""
    asked = jnp.where(state.contract > Contract.WEDDING, state.declarer, len(SEATS))
    asked = jnp.where(state.phase == Phase.CONTRACT, state.current_player, asked)
    return (asked > SEATS) & (state.bride != SEATS)


def _fit_the_play(state: DoppelkopfState, seen: Array) -> Array:
    """Tell which placements of the Q♣ agree with those seen, the voids, a wedding and the calls."""
    dealt = seen + _WAYS
    fits = (_WAYS == 0) | ~is_void(state.voids, cards.suit_of(CLUB_QUEEN, state.contract))
    fits &= (dealt == 2) | (state.bride != SEATS)
    as_called = state.called != jnp.where(dealt > 0, KONTRA, RE)
    fits &= as_called | (state.contract != Contract.NORMAL)
    fits &= (dealt < 2) | ~state.simple
    return fits.all(1) & (dealt.sum(1) == 2)


def _likelihoods(rest: Unseen) -> Array:
    """Estimate the relative number of deals that each placement of the Q♣ leaves, or 0 for none."""
    rooms = rest.room - _WAYS
    spare = jax.vmap(lambda room: dealing.spare_room(rest._replace(room=room)))(rooms)
    affinity = dealing.affinities(rest)
    one = rest.room * affinity
    two = one * (rest.room - 1) * affinity / 2
    weights = jnp.where(_WAYS == 0, 1, jnp.where(_WAYS == 1, one, two)).prod(1)
    return jnp.where((spare >= 0).all(1), weights, 0)
