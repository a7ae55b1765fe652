"""Views for networks. They are the same however the suits are named."""

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.games.holdem import actions, cards
from tichujax.games.holdem.betting import RIVER
from tichujax.games.holdem.holding import holding_of, quality, starting_quality
from tichujax.games.holdem.observation import from_seat
from tichujax.games.holdem.state import HoldemState
from tichujax.games.holdem.strength import Category

EVENTS = ("fold", "check", "call", "raise", "all_in")


def policy_view(state: HoldemState) -> Array:
    return _joined(*_hand(state, state.hands[state.current_player]), *_table(state))


def critic_view(state: HoldemState) -> Array:
    """With every hand, and with who would win at a showdown."""
    seat, betting = state.current_player, state.betting
    hands = jax.vmap(lambda hand: _joined(*_hand(state, hand)))(from_seat(state.hands.T, seat).T)
    strengths = from_seat(jnp.where(betting.folded, -1, state.strengths), seat)
    return _joined(hands, *_table(state), strengths == strengths.max())


def events(before: HoldemState, action: Array) -> Array:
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

    by_seat = [
        betting.folded,
        betting.waiting,
        betting.raises.clip(max=4) / 2,
        size(betting.bets),
        size(betting.behind),
    ]
    return [
        cards.flags(state.open_board).reshape(-1, 4).sum(1),
        jnp.arange(RIVER + 1) == betting.street,
        jnp.arange(players) == betting.seat,
        *(from_seat(values, betting.seat) for values in by_seat),
        size(betting.pot),
        size(betting.to_call),
        2 * betting.to_call / jnp.maximum(betting.pot + betting.to_call, 1),
    ]


def _joined(*parts: Array) -> Array:
    return jnp.concatenate([part.ravel().astype(jnp.float32) for part in parts])
