"""The thesis's rule agent. It is a yardstick: never tune it."""

from collections.abc import Callable
from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute import masks
from tichujax.games.tichu import cards
from tichujax.games.tichu.actions import ACTIONS, PASS, Action, Kind
from tichujax.games.tichu.state import Phase, TichuState, of_seat


def rule_action(state: TichuState, mask: Array) -> Array:
    to_partner = cards.size(of_seat(state.hands, state.current_player)) == 13
    return jnp.select(
        [
            state.phase == Phase.BOMB,
            state.phase == Phase.LEAD,
            (state.phase == Phase.EXCHANGE) & to_partner,
        ],
        [PASS, masks.first(mask, _order(_leading)), masks.first(mask, _order(_highest_gift))],
        default=masks.first(mask, _order(_lowest)),
    )


@cache
def _order(preference: Callable[[Action], tuple]) -> np.ndarray:
    return np.array(sorted(range(len(ACTIONS)), key=lambda action: preference(ACTIONS[action])))


def _thrift(action: Action) -> tuple:
    """Between equal plays: keep the Phoenix, then use the lower pair in a full house."""
    return bool(action.wild), action.ranks


def _leading(action: Action) -> tuple:
    """The most cards; then a non-bomb, the lowest, a straight."""
    size = -len(action.ranks)
    return size, action.is_bomb, action.rank, action.kind != Kind.STRAIGHT, _thrift(action)


def _lowest(action: Action) -> tuple:
    """The lowest play or gift, no wish, the Dragon to the next seat; else pass, and never call."""
    calls = action.kind in (Kind.TICHU, Kind.GRAND_TICHU)
    passes = action.kind == Kind.PASS
    return calls, passes, action.is_bomb, len(action.ranks), action.rank, _thrift(action)


def _highest_gift(action: Action) -> tuple:
    return action.kind != Kind.GIVE, -action.rank
