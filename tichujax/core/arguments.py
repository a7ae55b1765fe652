"""Checks and conversions for the keys, states, actions and seats that a game's methods receive."""

from types import ModuleType
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.state import State, is_typed_key
from tichujax.support.errors import TichujaxError
from tichujax.support.storage import named_leaves

_FOR_BATCHES = "use jax.vmap or VectorEnv for a batch"
_LARGEST = 2**31 - 1


def check_key(key: Any) -> None:
    """Refuse anything but a single random key."""
    typed = is_typed_key(key)
    if not typed and (getattr(key, "dtype", None) != np.uint32 or not np.ndim(key)):
        raise TichujaxError("a key comes from jax.random.key(seed); a plain seed will not do")
    if batch := key.shape if typed else key.shape[:-1]:
        raise TichujaxError(f"this takes one key, not {list(batch)} of them; {_FOR_BATCHES}")


def check_state(state: object) -> None:
    """Refuse anything but a single state."""
    if not isinstance(state, State):
        raise TichujaxError(f"this takes a game's state, not {type(state).__name__}")
    if batch := np.shape(state.current_player):
        raise TichujaxError(f"this takes one state, not {list(batch)} of them; {_FOR_BATCHES}")


def check_fits(moved: State, state: State) -> None:
    """Refuse a result of `_step` that would lose something when cast to the dtypes of `state`."""
    if jax.tree.structure(moved) != jax.tree.structure(state):  # type: ignore[operator]
        raise TichujaxError("_step must return a state like that of reset, with arrays for fields")
    for (name, old), new in zip(named_leaves(state).items(), jax.tree.leaves(moved), strict=True):
        was, now = jnp.result_type(old), jnp.result_type(new)
        cut = jnp.issubdtype(now, jnp.floating) and not jnp.issubdtype(was, jnp.floating)
        if cut or (np.shape(new) != np.shape(old) and not np.isscalar(new)):
            raise TichujaxError(
                f"reset makes {name} {was}{list(np.shape(old))}, "
                f"but _step makes it {now}{list(np.shape(new))}"
            )


def narrowed(actions: Any) -> Any:
    """Convert wide integers to int32 before JAX wraps them round into the range of actions."""
    if type(actions) is int:
        return np.int32(min(max(actions, -1), _LARGEST))
    if isinstance(actions, list | tuple) and all(type(action) is int for action in actions):
        return np.array([narrowed(action) for action in actions], np.int32)
    if isinstance(actions, np.ndarray | np.integer) and actions.dtype.kind in "iu":
        return _as_int32(actions, np)
    if isinstance(actions, Array) and actions.dtype in (np.int64, np.uint64):
        return _as_int32(actions, jnp)
    return actions


def one_action(action: ArrayLike) -> Array:
    """Return the action as an int32 scalar, and refuse anything but one integer."""
    action = jnp.asarray(action)
    if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TichujaxError(
            f"an action is one integer, not {action.dtype}{list(action.shape)}; {_FOR_BATCHES}"
        )
    return _as_int32(action, jnp)


def _as_int32(actions: Any, numbers: ModuleType) -> Any:
    if actions.dtype.itemsize > 4:
        actions = numbers.where((actions < 0) | (actions > _LARGEST), _LARGEST, actions)
    return actions.astype(np.int32)  # a uint32 that is too large turns negative


def one_seat(seat: ArrayLike, num_players: int) -> Array:
    """Return the seat as an int32. A traced seat has no value to check, so it wraps round."""
    value = seat if isinstance(seat, jax.core.Tracer) else np.asarray(jax.device_get(seat))
    whole = not value.shape and jnp.issubdtype(value.dtype, jnp.integer)
    if not whole or (isinstance(value, np.ndarray) and not 0 <= value < num_players):
        raise TichujaxError(f"a seat is one integer from 0 to {num_players - 1}, not {seat!r}")
    if isinstance(value, np.ndarray):
        return cast(Array, (seat if isinstance(seat, Array) else value).astype(np.int32))
    return (value % num_players).astype(np.int32)  # type: ignore[operator]
