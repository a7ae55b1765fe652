"""What two cards make of the open board, in the terms that players think in."""

from functools import reduce
from operator import or_
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import population_count as count

from tichujax.games.holdem.cards import NO_CARD
from tichujax.games.holdem.strength import (
    RANK_BITS,
    Category,
    category_of,
    hand_strength,
    highest,
    main_ranks,
    straight_tops,
    suits_of,
)


class Holding(NamedTuple):
    """None of it depends on which suit is which. Ranks run from 0 for a two to 12 for an ace."""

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
    """The board has NO_CARD for the cards to come."""
    own, common = jnp.stack(suits_of(hand)), jnp.stack(suits_of(board))
    own_ranks, board_ranks = reduce(or_, own), reduce(or_, common)
    with_and_without = jnp.stack([jnp.append(board, x) for x in (hand, 0 * hand + NO_CARD)])
    strength, board_strength = hand_strength(with_and_without)
    paired = highest(main_ranks(strength) & own_ranks)
    overcards = count(board_ranks & -(2 * paired))  # the negative has all bits from there up

    def completing(ranks: Array) -> Array:
        return straight_tops(ranks | (1 << np.arange(RANK_BITS, dtype=np.int32)))

    on_board = completing(board_ranks)
    return Holding(
        high=hand.max() // 4,
        low=hand.min() // 4,
        suited=hand[0] % 4 == hand[1] % 4,
        category=category_of(strength),
        board_category=category_of(board_strength),
        overcards=jnp.where(paired > 0, overcards, 5),
        flush_cards=((own > 0) * count(own | common)).max(),
        board_flush_cards=count(common).max(),
        straight_ranks=(completing(own_ranks | board_ranks) > on_board).sum(),
        board_straight_ranks=(on_board > 0).sum(),
    )


def starting_quality(holding: Holding) -> Array:
    """From 0 to 1, by rule of thumb: pairs, high cards, suited and close ones."""
    high, low = holding.high / 12, holding.low / 12
    close = holding.high - holding.low <= 2
    unpaired = 0.42 * high + 0.3 * low + 0.08 * holding.suited + 0.05 * close
    return jnp.where(high == low, 0.55 + 0.45 * high, unpaired)


def quality(holding: Holding, cards_to_come: Array) -> Array:
    """From 0 to 1 after the flop, by rule of thumb: what is made, or else what is drawn to."""
    one_pair = 0.72 - 0.14 * holding.overcards.clip(max=3) + 0.005 * holding.low
    adds_one_pair = (holding.category <= Category.TWO_PAIR) & (
        holding.category == holding.board_category + 1
    )
    made = jnp.where(adds_one_pair, one_pair, 0.78 + 0.03 * holding.category)
    made = jnp.where(holding.improves, made, 0.02 * holding.high)
    threatened = (holding.board_flush_cards >= 4) & (holding.category < Category.FLUSH)
    threatened |= (holding.board_straight_ranks > 0) & (holding.category < Category.STRAIGHT)
    outs = 9 * (holding.flush_cards == 4) + 4 * holding.straight_ranks
    drawing = (cards_to_come > 0) * (0.2 + 0.016 * outs * cards_to_come).clip(max=0.7)
    return jnp.maximum(made - 0.2 * threatened, drawing).clip(max=1)
