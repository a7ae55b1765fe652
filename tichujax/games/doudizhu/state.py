"""This module defines DouDizhu's state, how a deal starts, and how one is determinized."""

from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core import State
from tichujax.core.dealer import Dealer, Piles
from tichujax.games.doudizhu import cards
from tichujax.games.doudizhu.cards import Cards
from tichujax.games.seats import NOBODY, from_seat

SEATS = np.arange(3, dtype=np.int32)
NOT_YET = -1  # in place of an action or a bid


class Phase(IntEnum):
    BID = 0
    PLAY = 1
    OVER = 2


class DouDizhuState(State):
    phase: Array  # int8
    hands: Cards  # [seats]
    played: Cards  # [seats]
    kitty: Cards  # the three cards: face down in the auction, then shown; none in the simple game

    bids: Array  # int8[seats]: each one's highest, 0 for passes only, or NOT_YET
    bid: Array  # int8: the highest of all
    landlord: Array  # int8: the top bidder so far, or NOBODY

    winner: Array  # int8: who made the play to beat; NOBODY at a lead
    top_shape: Array  # int8: of that play
    top_rank: Array  # int8
    passes: Array  # int8: in a row

    last: Array  # int16[seats]: each one's latest play or pass, or NOT_YET
    plays: Array  # int8[seats]: how many each has made
    let_go: Array  # int8[seats, 3]: an opponent's lowest solo, pair and trio that each passed on
    bombs: Array  # int8: the rocket among them
    stake: Array  # int32: what each peasant has paid, or received if negative; 0 until the end


class Deal(NamedTuple):
    hands: Cards  # [seats]
    kitty: Cards
    opener: Array  # who bids first


def deal(key: Array) -> Deal:
    shuffle_key, seat_key = jax.random.split(key)
    piles = cards.deal(shuffle_key, cards.DECK, np.array([17, 17, 17, 3]))
    return Deal(piles[:3], piles[3], jax.random.randint(seat_key, (), 0, 3, jnp.int32))


def new_auction(deal: Deal) -> DouDizhuState:
    return DouDizhuState(
        current_player=jnp.asarray(deal.opener, jnp.int32),
        rewards=jnp.zeros(3, jnp.float32),
        terminated=jnp.bool_(False),
        illegal=jnp.bool_(False),
        phase=jnp.int8(Phase.BID),
        hands=jnp.asarray(deal.hands, jnp.int16),
        played=jnp.zeros((3, 4), jnp.int16),
        kitty=jnp.asarray(deal.kitty, jnp.int16),
        bids=jnp.full(3, NOT_YET, jnp.int8),
        bid=jnp.int8(0),
        landlord=jnp.int8(NOBODY),
        winner=jnp.int8(NOBODY),
        top_shape=jnp.int8(0),
        top_rank=jnp.int8(0),
        passes=jnp.int8(0),
        last=jnp.full(3, NOT_YET, jnp.int16),
        plays=jnp.zeros(3, jnp.int8),
        let_go=jnp.full((3, 3), cards.NUM_RANKS, jnp.int8),
        bombs=jnp.int8(0),
        stake=jnp.int32(0),
    )


def new_simple_game(hands: ArrayLike) -> DouDizhuState:
    """Start a game without an auction: seat 0 is the landlord, with 20 cards and a bid of 1."""
    state = new_auction(Deal(jnp.asarray(hands), jnp.asarray(cards.NONE), jnp.int32(0)))
    return state.replace(phase=jnp.int8(Phase.PLAY), bid=jnp.int8(1), landlord=jnp.int8(0))


def has_landlord(state: DouDizhuState) -> Array:
    return (state.phase != Phase.BID) & (state.landlord != NOBODY)


def is_lead(state: DouDizhuState) -> Array:
    return state.winner == NOBODY


def are_partners(state: DouDizhuState, seat: ArrayLike, other: ArrayLike) -> Array:
    return (state.landlord != seat) & (state.landlord != other)


def unseen(state: DouDizhuState, seat: Array) -> Cards:
    """Return the cards that `seat` cannot see: the other hands, and the kitty while face down."""
    others = from_seat(state.hands, seat)
    face_down = jnp.where(has_landlord(state), 0, state.kitty)
    return cards.together(cards.together(others[1], others[2]), face_down)


def shown(state: DouDizhuState) -> Cards:
    """Return those of the kitty's cards that the landlord is known to hold still."""
    gone = from_seat(state.played, state.landlord)[0]
    return jnp.where(has_landlord(state), cards.without(state.kitty, gone), 0)


def points(state: DouDizhuState, stake: Array) -> Array:
    """Return each seat's points when each peasant pays the landlord the stake."""
    return jnp.where(state.landlord == SEATS, 2 * stake, -stake)


@jax.jit
def resample(key: Array, state: DouDizhuState, seat: Array) -> DouDizhuState:
    """Deal anew the other hands, and the kitty while it is face down.

    A pass proves nothing, so only the cards that the landlord has shown are bound to a hand.
    """
    own, is_open = (seat == SEATS)[:, None], has_landlord(state)
    bound = jnp.where((state.landlord == SEATS)[:, None] & ~own, shown(state), 0)
    free = cards.without(unseen(state, seat), bound[0] | bound[1] | bound[2])
    sizes = cards.size(jnp.where(own, 0, state.hands)) - cards.size(bound)
    piles = cards.deal(key, free, jnp.append(sizes, jnp.where(is_open, 0, 3)))
    hands = jnp.where(own, state.hands, jax.vmap(cards.together)(piles[:3], bound))
    return state.replace(hands=hands, kitty=jnp.where(is_open, state.kitty, piles[3]))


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
