"""This module defines Doppelkopf's state, who is on which side, and how the cards are dealt."""

import itertools
from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dealer import Piles
from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.doppelkopf import cards
from tichujax.games.doppelkopf.cards import CLUB_QUEEN, DECK, HAND_SIZE, TRUMP, Contract
from tichujax.games.seats import NOBODY, pick, put
from tichujax.games.tricks import resample as dealing
from tichujax.games.tricks.resample import TrickDealer, Unseen
from tichujax.games.tricks.state import TrickState, initial_fields, is_void, unseen

SEATS = np.arange(4)
RE, KONTRA, NO_SIDE = 0, 1, -1


class Phase(IntEnum):
    CONTRACT = 0
    PLAY = 1  # a card, or first a call
    OVER = 2


class DoppelkopfState(TrickState):
    """The state of a deal. Only `hands` is hidden, and the sides follow from the cards."""

    simple: Array  # bool: the paper's rules hold
    contract: Array  # int8: a Contract; NORMAL for a wedding that was not declared
    declarer: Array  # int8: of the solo or the wedding, or NOBODY
    bride: Array  # int8: who has declared a wedding, even if a solo then went before it
    partner: Array  # int8: in a wedding; NOBODY until it is decided, the bride if she stays alone
    delay: Array  # int8: by how many cards a wedding has lowered the limits for calls

    calls: Array  # int8[2], by side: 0 for none, 1 for Re or Kontra, 2 for no 90, up to 5
    late: Array  # bool[2]: the side's call was a late answer
    called: Array  # int8[4]: the side that a seat has shown by a call, or NO_SIDE

    trick_points: Array  # int8
    points: Array  # int16[4]: in the tricks that each seat has taken
    extras: Array  # int8[4]: tricks of 40 or more, and the last trick won with a J♣
    foxes: Array  # int8[taker, owner]: the A♦ that have been taken
    score: Array  # int8[4]: zero until the end


def new_deal(hands: Cards, simple: bool) -> DoppelkopfState:
    """Return the state before any move. Seat 3 deals, so seat 0 speaks first and leads."""
    nobody = jnp.int8(NOBODY)
    return DoppelkopfState(
        **initial_fields(hands, DECK.full, leader=0),
        phase=jnp.int8(Phase.PLAY if simple else Phase.CONTRACT),
        simple=jnp.bool_(simple),
        contract=jnp.int8(Contract.NORMAL),
        declarer=nobody,
        bride=nobody,
        partner=nobody,
        delay=jnp.int8(0),
        calls=jnp.zeros(2, jnp.int8),
        late=jnp.zeros(2, bool),
        called=jnp.full(4, NO_SIDE, jnp.int8),
        trick_points=jnp.int8(0),
        points=jnp.zeros(4, jnp.int16),
        extras=jnp.zeros(4, jnp.int8),
        foxes=jnp.zeros((4, 4), jnp.int8),
        score=jnp.zeros(4, jnp.int8),
    )


def deal(key: Array) -> Cards:
    return DECK.canonical(bits.deal(key, DECK.full, np.full(4, HAND_SIZE)))


def deal_without_wedding(key: Array) -> Cards:
    """Deal uniformly among the deals in which two different seats hold the Q♣."""
    seats_key, cards_key = jax.random.split(key)
    pair = jax.random.randint(seats_key, (), 0, 12)
    gets_queen = (pair // 3 == SEATS) | ((pair // 3 + 1 + pair % 3) % 4 == SEATS)
    others = DECK.full & ~bits.pack(DECK.places[CLUB_QUEEN])
    rest = bits.deal(cards_key, others, HAND_SIZE - gets_queen)
    return DECK.canonical(rest | jnp.where(gets_queen[:, None], DECK.pile_of([CLUB_QUEEN]), 0))


# The sides


def is_re(state: DoppelkopfState) -> Array:
    """Return a bool[4] of the seats that truly play for Re. In a normal game that is hidden."""
    by_queens = cards.club_queens(state.hands | state.played) > 0
    by_contract = (state.declarer == SEATS) | (state.partner == SEATS)
    return jnp.where(state.contract == Contract.NORMAL, by_queens, by_contract)


def own_side(state: DoppelkopfState) -> Array:
    return jnp.where(pick(is_re(state), state.current_player), RE, KONTRA)


def seeks_partner(state: DoppelkopfState) -> Array:
    return (state.contract == Contract.WEDDING) & (state.partner == NOBODY)


class Known(NamedTuple):
    """The seats that an observer can place on each side."""

    re: Array  # bool[4]
    kontra: Array  # bool[4]


def known_sides(state: DoppelkopfState, seat: Array) -> Known:
    """Return the sides that `seat` can deduce from its hand, the contract, the calls and the Q♣."""
    queens = _queens_seen(state, seat)
    re = (queens > 0) | (state.called == RE)
    missing = 2 - jnp.maximum(queens, re).sum()
    suspects = (missing > 0) & (seat != SEATS) & (state.called != KONTRA) & ~(state.simple & re)
    suspects &= ~is_void(state.voids, TRUMP) & ~bits.is_empty(state.hands)
    telling = jnp.where(state.simple, missing, 1)  # in the full game, one of two may have both
    re |= suspects & (suspects.sum() == telling)

    normal = state.contract == Contract.NORMAL
    re = jnp.where(normal, re, is_re(state))
    return Known(re, ~re & jnp.where(normal, ~suspects, ~seeks_partner(state)))


def friends_and_foes(state: DoppelkopfState) -> tuple[Array, Array]:
    """Return two bool[4]: the mover's known partners, with itself, and its known opponents."""
    seat = state.current_player
    re, kontra = known_sides(state, seat)
    for_re, for_kontra = pick(re, seat), pick(kontra, seat)
    friends = (seat == SEATS) | (re & for_re) | (kontra & for_kontra)
    return friends, (kontra & for_re) | (re & for_kontra)


# Determinization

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

    seen = _queens_seen(state, seat)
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
        fits = _fit_the_play(state, _queens_seen(state, seat))[:, None]
        least = least.at[:-1, CLUB_QUEEN].set(jnp.where(fits, _WAYS, 2).min(0))
        return Piles(held, least, most.at[:-1, CLUB_QUEEN].set(jnp.where(fits, _WAYS, 0).max(0)))


def _queens_seen(state: DoppelkopfState, seat: Array) -> Array:
    return cards.club_queens(state.played) + (seat == SEATS) * cards.club_queens(state.hands)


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
