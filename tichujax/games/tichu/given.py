"""Starting from hands that a user gives."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.ops import select
from tichujax.games.tichu import cards, rules
from tichujax.games.tichu.cards import MAHJONG
from tichujax.games.tichu.state import TichuState, new_round
from tichujax.support.errors import TichujaxError


def before_exchange(hands: ArrayLike, first_eight: ArrayLike | None) -> TichuState:
    _check_hands(hands, size=14)
    hands = jnp.asarray(hands, jnp.uint32)
    if first_eight is None:
        keys = jax.random.wrap_key_data(hands, impl="threefry2x32")
        first_eight = jax.vmap(lambda key, hand: cards.deal(key, hand, np.array([8]))[0])(
            keys, hands
        )
    _check_hands(first_eight, size=8, within=hands)
    first_eight = jnp.asarray(first_eight, jnp.uint32)
    return _seeded(new_round(first_eight, hands & ~first_eight))


def after_exchange(
    hands: ArrayLike, leader: ArrayLike | None, calls: ArrayLike | Sequence[int]
) -> TichuState:
    _check_hands(hands)
    _check_values("calls", calls, shape=(4,), below=3)
    state = new_round(hands, jnp.zeros((4, 2)))
    led = cards.holds(cards.union(state.hands), MAHJONG)
    started = rules.start_play(state).replace(calls=jnp.asarray(calls), mahjong_led=led)
    if leader is not None:
        _check_values("leader", leader, shape=(), below=4)
        started = started.replace(current_player=leader, turn=leader, mahjong_led=False)
    return _seeded(select(True, started, state))


def _seeded(state: TichuState) -> TichuState:
    """A given deal seeds whatever chance is still to come."""
    return state.replace(key=state.hands[0] | state.face_down[1])


def is_bits(given: object) -> bool:
    dtypes = (np.dtype(getattr(leaf, "dtype", type(leaf))) for leaf in jax.tree.leaves(given))
    return all(dtype.kind in "iu" for dtype in dtypes)


def _check_hands(hands: ArrayLike, size: int | None = None, within: Array | None = None) -> None:
    """Traced arrays have no values yet, so under `jit` the caller vouches for them."""
    if any(isinstance(array, jax.core.Tracer) for array in (hands, within)):
        return
    if not is_bits(hands):
        raise TichujaxError("hands are bits, not names: make them with parse_hands")
    hands = np.asarray(hands)
    cards.check_hands(hands)
    for seat, hand in enumerate(hands):
        if size and (held := len(cards.card_names(hand))) != size:
            raise TichujaxError(f"seat {seat} has {held} cards where it needs {size}")
        if within is not None and (foreign := cards.card_names(hand & ~np.asarray(within)[seat])):
            raise TichujaxError(f"{foreign[0]} is not among seat {seat}'s fourteen cards")


def _check_values(name: str, values: Any, shape: tuple[int, ...], below: int) -> None:
    if isinstance(values, jax.core.Tracer):
        return
    if np.shape(values) != shape or not np.isin(values, range(below)).all():
        count = f"{shape[0]} numbers" if shape else "a number"
        raise TichujaxError(f"{name} must be {count} from 0 to {below - 1}, not {values!r}")
