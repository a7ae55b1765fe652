"""Who is on which side, and how much of that a seat can tell."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from tichujax.games import bits
from tichujax.games.doppelkopf.cards import TRUMP, Contract, club_queens
from tichujax.games.doppelkopf.state import KONTRA, RE, SEATS, DoppelkopfState
from tichujax.games.tricks.seats import NOBODY, pick
from tichujax.games.tricks.state import is_void


def is_re(state: DoppelkopfState) -> Array:
    """bool[4]: the truth, which in a normal game is hidden."""
    by_queens = club_queens(state.hands | state.played) > 0
    by_contract = (state.declarer == SEATS) | (state.partner == SEATS)
    return jnp.where(state.contract == Contract.NORMAL, by_queens, by_contract)


def own_side(state: DoppelkopfState) -> Array:
    return jnp.where(pick(is_re(state), state.current_player), RE, KONTRA)


def seeks_partner(state: DoppelkopfState) -> Array:
    return (state.contract == Contract.WEDDING) & (state.partner == NOBODY)


class Known(NamedTuple):
    re: Array  # bool[4]
    kontra: Array  # bool[4]


def known_sides(state: DoppelkopfState, seat: Array) -> Known:
    """What `seat` can tell from its hand, the contract, the calls and where a Q♣ can still be."""
    queens = club_queens(state.played) + (seat == SEATS) * club_queens(state.hands)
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
    """bool[4] each: who the current player knows to be on its side, itself too, and who not."""
    seat = state.current_player
    re, kontra = known_sides(state, seat)
    for_re, for_kontra = pick(re, seat), pick(kontra, seat)
    friends = (seat == SEATS) | (re & for_re) | (kontra & for_kontra)
    return friends, (kontra & for_re) | (re & for_kontra)
