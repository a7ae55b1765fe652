"""The rule agent follows Wyss's thesis. It is a fixed baseline, so it must never be tuned.

Each kind of decision has a fixed order of preference, and the first legal action in it is taken.
"""

from collections.abc import Callable
from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute import masks
from tichujax.games.tichu.actions import ACTIONS, PASS, Action, Kind
from tichujax.games.tichu.state import Phase, TichuState


def rule_action(state: TichuState, mask: Array) -> Array:
    to_partner = (state.giving_to(state.mover) & 1) == 0
    gives = (state.phase == Phase.EXCHANGE) & to_partner
    lead, gift, lowest = (masks.first(mask, _order(x)) for x in (_leading, _highest_gift, _lowest))
    cases = [state.phase == Phase.BOMB, state.phase == Phase.LEAD, gives]
    return jnp.select(cases, [PASS, lead, gift], default=lowest)


@cache
def _order(preference: Callable[[Action], tuple]) -> np.ndarray:
    return np.array(sorted(range(len(ACTIONS)), key=lambda action: preference(ACTIONS[action])))


def _thrift(action: Action) -> tuple:
    """Break ties by keeping the Phoenix, and then by using the lower pair in a full house."""
    return bool(action.wild), action.ranks


def _leading(action: Action) -> tuple:
    """Prefer the most cards, then a play that is no bomb, then the lowest, then a straight."""
    size = -len(action.ranks)
    return size, action.is_bomb, action.rank, action.kind != Kind.STRAIGHT, _thrift(action)


def _lowest(action: Action) -> tuple:
    """Prefer the lowest play, gift or wish. A pass comes after those, and a call last of all."""
    calls = action.kind in (Kind.TICHU, Kind.GRAND_TICHU)
    passes = action.kind == Kind.PASS
    return calls, passes, action.is_bomb, len(action.ranks), action.rank, _thrift(action)


def _highest_gift(action: Action) -> tuple:
    return action.kind != Kind.GIVE, -action.rank
