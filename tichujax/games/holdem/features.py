"""This module computes hold'em's observation and the inputs of its networks.

Seats are counted from the observer, to its left. The networks' inputs stay the same under any
permutation of the suits.
"""

from functools import reduce
from operator import or_
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import population_count as count

from tichujax.games.base import Field
from tichujax.games.flags import joined
from tichujax.games.holdem import actions, cards
from tichujax.games.holdem.betting import MOST_CHIPS, RIVER
from tichujax.games.holdem.cards import NO_CARD, NUM_CARDS, RANK_BITS, STREETS, Category
from tichujax.games.holdem.state import HoldemState

# The observation


def observation_fields(players: int) -> dict[str, Field]:
    chips = players * MOST_CHIPS
    return {
        "hand": Field((NUM_CARDS,)),
        "board": Field((3, NUM_CARDS)),  # the flop, the turn and the river
        "street": Field((len(STREETS),)),
        "button": Field((players,)),
        "to_act": Field((players,)),
        "folded": Field((players,)),
        "waiting": Field((players,)),
        "raises": Field((len(STREETS), players), 0, 127),
        "bets": Field((len(STREETS), players), 0, chips),
        "behind": Field((players,), 0, chips),
        "pot": Field((), 0, chips),
        "min_raise": Field((), 0, chips),
    }


def from_seat(values: Array, seat: Array) -> Array:
    """Rotate the last axis so that `seat` comes first."""
    players = values.shape[-1]
    return jnp.asarray(values)[..., (seat + np.arange(players)) % players]


def observe(state: HoldemState, seat: Array) -> Array:
    betting, board, seats = state.betting, state.open_board, np.arange(len(state.hands))
    by_seat = [seats == seats[-1], (seats == betting.seat) & ~state.terminated]
    by_seat += [betting.folded, betting.waiting, betting.raises, betting.bets, betting.behind]
    parts = [
        cards.flags(state.hands[seat]),
        *map(cards.flags, (board[:3], board[3:4], board[4:])),
        np.arange(len(STREETS)) == betting.street,
        *(from_seat(values, seat) for values in by_seat),
        betting.pot,
        jnp.maximum(betting.last_raise, betting.stakes.min_bet),
    ]
    return joined(parts, jnp.int32)


# What a hand holds


class Holding(NamedTuple):
    """What two cards make of the open board. Ranks run from 0 for a two to 12 for an ace."""

    high: Array
    low: Array
    suited: Array
    category: Array
    board_category: Array  # of the board alone
    overcards: Array  # ranks on the board above the best that the hand pairs; 5 if it pairs none
    flush_cards: Array  # the most of one suit, among the suits of the hand
    board_flush_cards: Array
    straight_ranks: Array  # how many ranks would make a straight that the board has not
    board_straight_ranks: Array

    @property
    def improves(self) -> Array:
        return self.category > self.board_category


def holding_of(hand: Array, board: Array) -> Holding:
    """Describe a hand on a board, which has NO_CARD for the cards to come."""
    own, common = jnp.stack(cards.suits_of(hand)), jnp.stack(cards.suits_of(board))
    own_ranks, board_ranks = reduce(or_, own), reduce(or_, common)
    with_and_without = jnp.stack([jnp.append(board, x) for x in (hand, 0 * hand + NO_CARD)])
    strength, board_strength = cards.hand_strength(with_and_without)
    paired = cards.highest(cards.main_ranks(strength) & own_ranks)
    overcards = count(board_ranks & -(2 * paired))  # the negative has all bits from there up

    def completing(ranks: Array) -> Array:
        return cards.straight_tops(ranks | (1 << np.arange(RANK_BITS, dtype=np.int32)))

    on_board = completing(board_ranks)
    return Holding(
        high=hand.max() // 4,
        low=hand.min() // 4,
        suited=hand[0] % 4 == hand[1] % 4,
        category=cards.category_of(strength),
        board_category=cards.category_of(board_strength),
        overcards=jnp.where(paired > 0, overcards, 5),
        flush_cards=((own > 0) * count(own | common)).max(),
        board_flush_cards=count(common).max(),
        straight_ranks=(completing(own_ranks | board_ranks) > on_board).sum(),
        board_straight_ranks=(on_board > 0).sum(),
    )


def starting_quality(holding: Holding) -> Array:
    """Rate a hand before the flop from 0 to 1, for pairs and for high, suited or close cards."""
    high, low = holding.high / 12, holding.low / 12
    close = holding.high - holding.low <= 2
    unpaired = 0.42 * high + 0.3 * low + 0.08 * holding.suited + 0.05 * close
    return jnp.where(high == low, 0.55 + 0.45 * high, unpaired)


def quality(holding: Holding, cards_to_come: Array) -> Array:
    """Rate a hand after the flop from 0 to 1, by what it has made or else by its draws."""
    one_pair = 0.72 - 0.14 * holding.overcards.clip(max=3) + 0.005 * holding.low
    one_better = holding.category == holding.board_category + 1
    adds_one_pair = (holding.category <= Category.TWO_PAIR) & one_better
    made = jnp.where(adds_one_pair, one_pair, 0.78 + 0.03 * holding.category)
    made = jnp.where(holding.improves, made, 0.02 * holding.high)
    threatened = (holding.board_flush_cards >= 4) & (holding.category < Category.FLUSH)
    threatened |= (holding.board_straight_ranks > 0) & (holding.category < Category.STRAIGHT)
    outs = 9 * (holding.flush_cards == 4) + 4 * holding.straight_ranks
    drawing = (cards_to_come > 0) * (0.2 + 0.016 * outs * cards_to_come).clip(max=0.7)
    return jnp.maximum(made - 0.2 * threatened, drawing).clip(max=1)


# The inputs of networks, and the events that are counted

EVENTS = ("fold", "check", "call", "raise", "all_in")


def policy_view(state: HoldemState) -> Array:
    return joined(_hand(state, state.hands[state.current_player]) + _table(state), jnp.float32)


def critic_view(state: HoldemState) -> Array:
    """Return the features of every hand and of the table, and who would win a showdown."""
    seat, betting = state.current_player, state.betting
    describe = jax.vmap(lambda hand: joined(_hand(state, hand), jnp.float32))
    hands = describe(from_seat(state.hands.T, seat).T)
    strengths = from_seat(jnp.where(betting.folded, -1, state.strengths), seat)
    return joined([hands, *_table(state), strengths == strengths.max()], jnp.float32)


def events(before: HoldemState, action: Array, after: HoldemState) -> Array:
    free, calls = before.betting.to_call == 0, action == actions.CALL
    happened = (calls & free, calls & ~free, action > actions.CALL, action == actions.ALL_IN)
    return jnp.stack([action == actions.FOLD, *happened])


def _hand(state: HoldemState, hand: Array) -> list[Array]:
    holding = holding_of(hand, state.open_board)
    return [
        jnp.arange(len(cards.RANKS)) <= holding.high,
        jnp.arange(len(cards.RANKS)) <= holding.low,
        holding.suited,
        holding.high == holding.low,
        jnp.arange(len(Category)) == holding.category,
        jnp.arange(len(Category)) == holding.board_category,
        jnp.arange(6) == holding.overcards,
        jnp.arange(3, 6) <= holding.flush_cards,
        jnp.arange(2, 6) <= holding.board_flush_cards,
        jnp.arange(1, 3) <= holding.straight_ranks,
        jnp.arange(1, 3) <= holding.board_straight_ranks,
        starting_quality(holding),
        quality(holding, RIVER - state.betting.street),
    ]


def _table(state: HoldemState) -> list[Array]:
    betting, players = state.betting, len(state.hands)

    def size(chips: Array) -> Array:
        return jnp.log1p(chips / betting.stakes.min_bet) / 3

    by_seat = [betting.folded, betting.waiting, betting.raises.clip(max=4) / 2]
    by_seat += [size(betting.bets), size(betting.behind)]
    return [
        cards.flags(state.open_board).reshape(-1, 4).sum(1),
        jnp.arange(RIVER + 1) == betting.street,
        jnp.arange(players) == betting.seat,
        *(from_seat(values, betting.seat) for values in by_seat),
        size(betting.pot),
        size(betting.to_call),
        2 * betting.to_call / jnp.maximum(betting.pot + betting.to_call, 1),
    ]
