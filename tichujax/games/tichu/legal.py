"""Which actions are legal."""

from functools import reduce
from operator import or_
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.games.tichu import action_sets as sets
from tichujax.games.tichu import cards
from tichujax.games.tichu.action_sets import BOMBS, PLAYS, ActionSet, of_kind
from tichujax.games.tichu.actions import Kind, is_bomb
from tichujax.games.tichu.cards import Ranks
from tichujax.games.tichu.state import Phase, Seats, TichuState, of_seat, seats_where

_OFFERED = {
    Phase.GRAND_TICHU: of_kind(Kind.PASS, Kind.GRAND_TICHU),
    Phase.EXCHANGE: of_kind(Kind.GIVE),
    Phase.LEAD: PLAYS,
    Phase.FOLLOW: PLAYS | of_kind(Kind.PASS),
    Phase.BOMB: BOMBS | of_kind(Kind.PASS),
    Phase.WISH: of_kind(Kind.WISH),
    Phase.DRAGON_GIFT: of_kind(Kind.DRAGON_GIFT),
    Phase.OVER: of_kind(Kind.PASS),
}


class _Situation(NamedTuple):
    """The current player's hand and options, in the form that the tables of sets take."""

    hand_rows: Array
    suits: list[Ranks]
    lone: list[Ranks]  # by suit: the ranks that no other suit has
    may_call: Array


@kernel
def _situation(state: TichuState) -> _Situation:
    hand = of_seat(state.hands, state.current_player)
    suits = [suit & cards.NATURAL_RANKS for suit in cards.suits(hand)]
    lone = [suit & ~cards.layers(hand)[1] for suit in suits]
    return _Situation(sets.hand_rows(hand), suits, lone, _may_call(state))


def legal_actions(state: TichuState, suit_bombs: bool) -> ActionSet:
    situation = _situation(state)
    offered = lookup(np.array([_OFFERED[phase] for phase in Phase]), state.phase)
    actions = offered & _held(situation, suit_bombs) & sets.beating(state.table, state.table_rank)
    return _bind_to_wish(actions, state) | jnp.where(situation.may_call, of_kind(Kind.TICHU), 0)


def _held(situation: _Situation, suit_bombs: bool) -> ActionSet:
    """What the hand can make. A run in one suit is a bomb, and never a plain straight."""
    actions = sets.affordable(situation.hand_rows)
    if not suit_bombs:
        return actions & ~of_kind(Kind.SUIT_BOMB)
    in_one_suit = reduce(or_, map(sets.runs_within, situation.suits))
    only_in_one_suit = reduce(or_, map(sets.runs_within, situation.lone))
    no_bomb = of_kind(Kind.SUIT_BOMB) & ~in_one_suit
    no_straight = of_kind(Kind.STRAIGHT) & only_in_one_suit
    return actions & ~(no_bomb | no_straight)


def _bind_to_wish(actions: ActionSet, state: TichuState) -> ActionSet:
    """On an ordinary turn, whoever can play the wished rank must; a follower may bomb instead."""
    granting = sets.containing(state.wish)
    free = sets.is_empty(actions & granting) | (state.phase == Phase.BOMB)
    excused = jnp.where(state.phase == Phase.FOLLOW, BOMBS, 0)
    return jnp.where(free, actions, actions & (granting | excused))


def _may_call(state: TichuState) -> Array:
    seat = state.current_player
    asked = (state.phase >= Phase.EXCHANGE) & (state.phase <= Phase.FOLLOW)
    return asked & of_seat((state.calls == 0) & cards.is_empty(state.played), seat)


def bombers(state: TichuState) -> Seats:
    """The seats with a bomb that beats the table."""
    length = jnp.where(is_bomb(state.table_kind), cards.size(state.table_cards), 0)
    higher = cards.ranks_above(state.table_rank)
    fours = cards.layers(state.hands)[3]
    beating = jnp.where(length < 4, fours, jnp.where(length == 4, fours & higher, 0))
    beyond_five = jnp.maximum(length - 5, 0).astype(jnp.uint32)
    for suit in cards.suits(state.hands):
        tops = cards.run_tops(suit)
        # A run as long as the table's is covered by three runs of five, which may overlap.
        as_long = tops & (tops << jnp.minimum(beyond_five, 5)) & (tops << beyond_five)
        or_longer = as_long << 1  # a run that also ends one rank lower has a card more
        beating |= jnp.where(length < 5, tops, as_long & (higher | or_longer))
    return seats_where(beating != 0)
