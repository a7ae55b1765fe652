"""This module says which of DouDizhu's actions are legal, what they do, and which are counted.

The handlers of all kinds of action run at every step, and `select` keeps the result of one.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import select
from tichujax.core.env import with_the_rest
from tichujax.games.doudizhu import actions, cards
from tichujax.games.doudizhu.actions import BIDDING, HIGHEST_BID, PASS, PASSING, Play, is_bomb
from tichujax.games.doudizhu.state import SEATS, DouDizhuState, Phase, are_partners, is_lead, points
from tichujax.games.seats import NOBODY, left_of, pick, put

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
