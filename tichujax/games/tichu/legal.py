"""This module decides which actions are legal, under the published rules and under house rules."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import reduce
from operator import or_
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import kernel
from tichujax.compute.ops import lookup
from tichujax.core.env import OMIT_IF_DEFAULT
from tichujax.games.tichu import action_sets as sets
from tichujax.games.tichu import cards
from tichujax.games.tichu.action_sets import BOMBS, ActionSet, of_kind
from tichujax.games.tichu.actions import KIND, RANK, TICHU, Kind, is_bomb
from tichujax.games.tichu.cards import Cards, Ranks
from tichujax.games.tichu.state import Phase, Seats, TichuState, of_seat, seats_where
from tichujax.support.errors import TichujaxError

_PLAY_KINDS = tuple(Kind)[: Kind.PASS]
_TICHU = of_kind(Kind.TICHU)

# The kinds of action in each phase. A Tichu call comes on top of these.
OFFERED = {
    Phase.GRAND_TICHU: (Kind.PASS, Kind.GRAND_TICHU),
    Phase.EXCHANGE: (Kind.GIVE,),
    Phase.LEAD: _PLAY_KINDS,
    Phase.FOLLOW: (*_PLAY_KINDS, Kind.PASS),
    Phase.BOMB: (Kind.FOUR_BOMB, Kind.SUIT_BOMB, Kind.PASS),
    Phase.WISH: (Kind.WISH,),
    Phase.DRAGON_GIFT: (Kind.DRAGON_GIFT,),
    Phase.OVER: (Kind.PASS,),
}


class Holding(NamedTuple):
    """This is a hand in the form that `action_sets` looks up."""

    rows: Array
    suits: list[Ranks]
    lone: list[Ranks]  # by suit: the ranks that no other suit has


def holding(hand: Cards) -> Holding:
    suits = [suit & cards.NATURAL_RANKS for suit in cards.suits(hand)]
    return Holding(sets.hand_rows(hand), suits, [suit & ~cards.layers(hand)[1] for suit in suits])


@kernel
def _situation(state: TichuState) -> tuple[Holding, Array]:
    return holding(of_seat(state.hands, state.mover)), _may_call(state, state.mover)


def legal_actions(state: TichuState, suit_bombs: bool) -> ActionSet:
    """Return the mover's legal actions, before any house rule."""
    hand, may_call = _situation(state)
    table = state.table, state.table_rank, state.binding_wish
    return moves(hand, state.phase, *table, suit_bombs) | jnp.where(may_call, _TICHU, 0)


def moves(
    hand: Holding, phase: Array, table: Array, rank: Array, wish: Array, suit_bombs: bool
) -> ActionSet:
    """Return the actions that the phase offers, the hand can make, and the table and wish allow."""
    offered = lookup(np.array([of_kind(*OFFERED[phase]) for phase in Phase]), phase)
    actions = offered & _held(hand, suit_bombs) & sets.beating(table, rank)
    return _bind_to_wish(actions, wish, phase)


def _held(hand: Holding, suit_bombs: bool) -> ActionSet:
    """Return the actions that the hand can make. A run in one suit is only ever a bomb."""
    actions = sets.affordable(hand.rows)
    if not suit_bombs:
        return actions & ~of_kind(Kind.SUIT_BOMB)
    in_one_suit = reduce(or_, map(sets.runs_within, hand.suits))
    only_in_one_suit = reduce(or_, map(sets.runs_within, hand.lone))
    no_bomb = of_kind(Kind.SUIT_BOMB) & ~in_one_suit
    no_straight = of_kind(Kind.STRAIGHT) & only_in_one_suit
    return actions & ~(no_bomb | no_straight)


def _bind_to_wish(actions: ActionSet, wish: Array, phase: Array) -> ActionSet:
    """On an ordinary turn, whoever can play the wished rank must; a follower may bomb instead."""
    granting = sets.containing(wish)
    free = sets.is_empty(actions & granting) | (phase == Phase.BOMB)
    excused = jnp.where(phase == Phase.FOLLOW, BOMBS, 0)
    return jnp.where(free, actions, actions & (granting | excused))


def _may_call(state: TichuState, seat: Array, last_phase: Phase = Phase.FOLLOW) -> Array:
    asked = (state.phase >= Phase.EXCHANGE) & (state.phase <= last_phase)
    return asked & of_seat((state.calls == 0) & cards.is_empty(state.played), seat)


def bombers(state: TichuState) -> Seats:
    """Return the set of seats that hold a bomb that beats the table."""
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


# House rules. At their defaults they add no work to a step.


@dataclass(frozen=True, kw_only=True)
class HouseRules:
    """These options cover the rules that differ from table to table."""

    bombs_out_of_turn: bool = field(default=True, metadata=OMIT_IF_DEFAULT)
    grand_tichu: bool = field(default=True, metadata=OMIT_IF_DEFAULT)
    tichu_in_exchange: bool = field(default=True, metadata=OMIT_IF_DEFAULT)
    one_call_a_team: bool = field(default=False, metadata=OMIT_IF_DEFAULT)
    wishes: bool = field(default=True, metadata=OMIT_IF_DEFAULT)

    def __post_init__(self) -> None:
        for rule in fields(HouseRules):
            if not isinstance(value := getattr(self, rule.name), bool):
                raise TichujaxError(f"{rule.name} must be True or False, not {value!r}")


class _Ban(NamedTuple):
    """A house rule forbids these `actions` while its condition `holds`."""

    holds: ArrayLike
    actions: np.ndarray  # bool[NUM_ACTIONS]
    reason: str


def _bans(house: HouseRules, state: TichuState) -> Iterator[_Ban]:
    tichu, grand_tichu = KIND == Kind.TICHU, KIND == Kind.GRAND_TICHU
    if not house.grand_tichu:
        yield _Ban(True, grand_tichu, "this game has no Grand Tichu")
    if not house.tichu_in_exchange:
        yield _Ban(state.phase == Phase.EXCHANGE, tichu, "Tichu waits until the exchange is over")
    if house.one_call_a_team:
        called = (seats_where(state.calls > 0) & state.partners(state.mover)) != 0
        yield _Ban(called, tichu | grand_tichu, "a team has one call, and the partner has made it")
    if not house.wishes:
        yield _Ban(True, (KIND == Kind.WISH) & (RANK > 0), "this game has no wishes")


def allowed(house: HouseRules, state: TichuState, actions: ActionSet) -> ActionSet:
    """Remove the actions that a house rule forbids."""
    for ban in _bans(house, state):
        actions = jnp.where(ban.holds, actions & ~sets.pack(ban.actions), actions)
    return actions


def may_call_tichu(house: HouseRules, state: TichuState, seat: Array) -> Array:
    """Return whether `seat` may call Tichu, whoever is to move."""
    own = state.asking_seat(seat)
    may = _may_call(state, seat, last_phase=Phase.DRAGON_GIFT) & ~state.terminated
    for ban in _bans(house, own):
        may &= ~jnp.logical_and(ban.holds, ban.actions[TICHU])
    return may


def why_barred(house: HouseRules, state: TichuState, action: int) -> str:
    """Return why a house rule forbids the action, or an empty string if none does."""
    reasons = (ban.reason for ban in _bans(house, state) if ban.holds and ban.actions[action])
    return next(reasons, "")
