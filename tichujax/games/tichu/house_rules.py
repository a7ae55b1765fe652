"""The rules that differ from table to table. The usual ones add nothing to a step."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.env import SELDOM
from tichujax.games.tichu import action_sets
from tichujax.games.tichu.action_sets import ActionSet
from tichujax.games.tichu.actions import KIND, RANK, Kind
from tichujax.games.tichu.state import Phase, TichuState, of_seat, seat_after
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True, kw_only=True)
class HouseRules:
    bombs_out_of_turn: bool = field(default=True, metadata=SELDOM)
    grand_tichu: bool = field(default=True, metadata=SELDOM)
    tichu_in_exchange: bool = field(default=True, metadata=SELDOM)
    one_call_a_team: bool = field(default=False, metadata=SELDOM)
    wishes: bool = field(default=True, metadata=SELDOM)

    def __post_init__(self) -> None:
        for rule in fields(HouseRules):
            if not isinstance(value := getattr(self, rule.name), bool):
                raise TichujaxError(f"{rule.name} must be True or False, not {value!r}")


class _Bar(NamedTuple):
    holds: ArrayLike
    actions: np.ndarray  # bool[NUM_ACTIONS]
    reason: str


def _bars(house: HouseRules, state: TichuState) -> Iterator[_Bar]:
    tichu, grand_tichu = KIND == Kind.TICHU, KIND == Kind.GRAND_TICHU
    if not house.grand_tichu:
        yield _Bar(True, grand_tichu, "this game has no Grand Tichu")
    if not house.tichu_in_exchange:
        yield _Bar(state.phase == Phase.EXCHANGE, tichu, "Tichu waits until the exchange is over")
    if house.one_call_a_team:
        called: Array = of_seat(state.calls, seat_after(state.current_player, 2)) > 0
        yield _Bar(called, tichu | grand_tichu, "a team has one call, and the partner has made it")
    if not house.wishes:
        yield _Bar(True, (KIND == Kind.WISH) & (RANK > 0), "this game has no wishes")


def allowed(house: HouseRules, state: TichuState, actions: ActionSet) -> ActionSet:
    """The actions that no house rule bars."""
    for bar in _bars(house, state):
        actions = jnp.where(bar.holds, actions & ~action_sets.pack(bar.actions), actions)
    return actions


def why_barred(house: HouseRules, state: TichuState, action: int) -> str:
    """Empty if no house rule bars the action."""
    reasons = (bar.reason for bar in _bars(house, state) if bar.holds and bar.actions[action])
    return next(reasons, "")
