"""This module has DouDizhu's state, its legal actions and their effects, and its determinization.

The handlers of all kinds of action run at every step, and `select` keeps the result of one.
"""

from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.ops import select
from tichujax.core import State
from tichujax.core.dealer import Dealer, Piles
from tichujax.core.env import with_the_rest
from tichujax.games.doudizhu import actions, cards
from tichujax.games.doudizhu.actions import BIDDING, HIGHEST_BID, PASS, PASSING, Play, is_bomb
from tichujax.games.doudizhu.cards import Cards
from tichujax.games.seats import NOBODY, from_seat, left_of, pick, put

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


def deal(key: Array) -> DouDizhuState:
    shuffle_key, seat_key = jax.random.split(key)
    piles = cards.deal(shuffle_key, cards.DECK, np.array([17, 17, 17, 3]))
    return new_auction(piles[:3], piles[3], jax.random.randint(seat_key, (), 0, 3, jnp.int32))


def new_auction(hands: ArrayLike, kitty: ArrayLike, opener: ArrayLike) -> DouDizhuState:
    return DouDizhuState(
        current_player=jnp.asarray(opener, jnp.int32),
        rewards=jnp.zeros(3, jnp.float32),
        terminated=jnp.bool_(False),
        illegal=jnp.bool_(False),
        phase=jnp.int8(Phase.BID),
        hands=jnp.asarray(hands, jnp.int16),
        played=jnp.zeros((3, 4), jnp.int16),
        kitty=jnp.asarray(kitty, jnp.int16),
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
    state = new_auction(hands, cards.NONE, opener=0)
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


# Moves

_ANY, _NONE = np.int8(0), np.int8(cards.NUM_RANKS)


class Scoring(NamedTuple):
    """The rules that say whether bombs and a spring double the stake."""

    bombs: bool
    spring: bool


def lowest_rank(state: DouDizhuState, shape: Array | np.ndarray) -> Array:
    """Return the lowest rank at which a shape may be played. A finished game offers only a pass."""
    bidding, playing = state.phase == Phase.BID, state.phase == Phase.PLAY
    leading, following = playing & is_lead(state), playing & ~is_lead(state)
    bombs = following & is_bomb(shape) & (shape > state.top_shape)
    free = (leading & (shape < PASSING)) | bombs | (~leading & (shape == PASSING))
    rank = jnp.where(free, _ANY, _NONE)
    rank = jnp.where(following & (shape == state.top_shape), state.top_rank + 1, rank)
    return jnp.where(bidding & (shape == BIDDING), state.bid, rank)


def is_legal(state: DouDizhuState, play: Play) -> Array:
    """Tell whether a play is legal. For arrays of plays, the cards' levels are the first axis."""
    hand = pick(state.hands, state.current_player)
    return (play.rank >= lowest_rank(state, play.shape)) & cards.holds(hand, play.cards)


def apply(before: DouDizhuState, action: Array, play: Play, scoring: Scoring) -> DouDizhuState:
    seat, passes = before.current_player, play.shape == PASSING
    state = before.replace(
        rewards=jnp.zeros_like(before.rewards),
        current_player=left_of(seat, 3),
        passes=jnp.where(passes, before.passes + 1, 0),
    )
    bid = _bid(state, seat, jnp.where(passes, 0, play.rank + 1))
    state = state.replace(last=put(state.last, seat, action))
    state = select(passes, _pass(state, seat), _play(state, seat, play, scoring))
    return select(before.phase == Phase.BID, bid, state)


def _bid(state: DouDizhuState, seat: Array, bid: Array) -> DouDizhuState:
    """Bid or pass. A 3 or two passes after a bid end the auction, and three passes the deal."""
    state = state.replace(bids=put(state.bids, seat, jnp.maximum(pick(state.bids, seat), bid)))
    state = select(bid > 0, state.replace(bid=bid, landlord=seat), state)
    settled = (bid == HIGHEST_BID) | ((state.bid > 0) & (state.passes == 2))
    state = select(settled, _take_kitty(state), state)
    return select(state.passes == 3, state.replace(phase=Phase.OVER, terminated=True), state)


def _take_kitty(state: DouDizhuState) -> DouDizhuState:
    hand = cards.together(pick(state.hands, state.landlord), state.kitty)
    hands = put(state.hands, state.landlord, hand)
    return state.replace(hands=hands, phase=Phase.PLAY, current_player=state.landlord, passes=0)


def _pass(state: DouDizhuState, seat: Array) -> DouDizhuState:
    """Pass in the play. After two passes the turn is back at the last seat to play, which leads."""
    kind = jnp.where(state.top_shape <= actions.TRIO_WITH_PAIR, jnp.minimum(state.top_shape, 2), -1)
    telling = (kind == np.arange(3)) & ~are_partners(state, seat, state.winner)
    let_go = jnp.minimum(pick(state.let_go, seat), jnp.where(telling, state.top_rank, _NONE))
    state = state.replace(let_go=put(state.let_go, seat, let_go))
    cleared = state.replace(winner=NOBODY, top_shape=0, top_rank=0, passes=0)
    return select(state.passes == 2, cleared, state)


def _play(state: DouDizhuState, seat: Array, play: Play, scoring: Scoring) -> DouDizhuState:
    hand = cards.without(pick(state.hands, seat), play.cards)
    state = state.replace(
        hands=put(state.hands, seat, hand),
        played=put(state.played, seat, cards.together(pick(state.played, seat), play.cards)),
        winner=seat.astype(jnp.int8),
        top_shape=play.shape,
        top_rank=play.rank,
        plays=state.plays + (seat == SEATS),
        bombs=state.bombs + is_bomb(play.shape),
    )
    return select(hand[0] == 0, _score(state, scoring), state)


def is_spring(state: DouDizhuState) -> Array:
    """Tell whether a finished deal is a spring: no peasant played, or the landlord only once."""
    own = pick(state.plays, state.landlord)
    return jnp.where(state.winner == state.landlord, state.plays.sum() == own, own == 1)


def _score(state: DouDizhuState, scoring: Scoring) -> DouDizhuState:
    doublings = state.bombs * scoring.bombs + (is_spring(state) & scoring.spring)
    stake = state.bid.astype(jnp.int32) << doublings
    stake = jnp.where(state.winner == state.landlord, stake, -stake)
    rewards = points(state, stake)
    return state.replace(phase=Phase.OVER, terminated=True, stake=stake, rewards=rewards)


# Events and the parts of the score

EVENTS = ("bid", "bomb", "beats_partner", "goes_out", "spring")
PARTS = ("bid", "bombs", "spring")


def events(before: DouDizhuState, action: Array, after: DouDizhuState) -> Array:
    follows = (before.phase == Phase.PLAY) & ~is_lead(before) & (action < PASS)
    on_partner = follows & are_partners(before, before.current_player, before.winner)
    out = after.stake != before.stake
    bombs = after.bombs > before.bombs
    return jnp.stack([action > PASS, bombs, on_partner, out, out & is_spring(after)])


def score_parts(before: DouDizhuState, after: DouDizhuState, scoring: Scoring) -> Array:
    """Split a step's rewards into the bid, what bombs add to it, and what a spring adds to both."""
    stake = after.stake - before.stake
    bid = jnp.sign(stake) * after.bid
    bombed = bid << (after.bombs * scoring.bombs)
    return with_the_rest(after.rewards, points(after, bombed - bid), points(after, stake - bombed))


# Determinization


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
