"""Asking an agent for a move, and carrying its memory from one of a seat's moves to the next.

An agent with memory has `initial_memory(key)`, and `act(key, state, memory) -> action, memory`.
Whoever plays a game calls `new_memories` when an episode begins, and `ask` for each move. Both take
any agent: the memories of one that has none are None.
"""

from typing import Any, TypeAlias

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import key_from
from tichujax.compute.ops import rarely, rows, select
from tichujax.core import Env, State
from tichujax.core.state import is_typed_key, with_raw_keys
from tichujax.support.errors import TichujaxError

Memory: TypeAlias = chex.ArrayTree | None  # one seat's
Memories: TypeAlias = chex.ArrayTree | None  # all seats', as [num_players, ...], with keys as data

_STREAM = 0x3E3021  # This keeps the keys of `initial_memory` apart from those of the moves.


def has_memory(agent: object) -> bool:
    """Return whether an agent or a network has memory."""
    return hasattr(agent, "initial_memory")


def refuse_memory(agent: object, reason: str) -> None:
    """Raise an error that gives the `reason`, if the agent has memory."""
    if has_memory(agent):
        raise TichujaxError(f"{reason}, so it cannot use an agent with memory")


def initial_memory(agent: Any, key: Array) -> Memory:
    """Return one seat's memory at the start of an episode."""
    return jax.tree.map(jnp.asarray, agent.initial_memory(key)) if has_memory(agent) else None


def act(agent: Any, key: Array, state: State, memory: Memory = None) -> tuple[Array, Memory]:
    """Return the agent's action as an int32, and the mover's next memory. Check both."""
    if has_memory(agent):
        answer = agent.act(key, state, memory)
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise TichujaxError("an agent with initial_memory must return (action, memory)")
        action, later = jax.tree.map(jnp.asarray, answer)
        if (new := _types(later)) != (old := _types(memory)):
            raise TichujaxError(f"act must return a memory like initial_memory's {old}, not {new}")
    else:
        action, later = agent.act(key, state), None
    if (action := jnp.asarray(action)).shape or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TichujaxError(f"act must return one integer, not {action.dtype}{action.shape}")
    return action.astype(jnp.int32), later


def new_memories(agent: object, env: Env, key: Array, sides: ArrayLike | None = None) -> Memories:
    """Return every seat's memory at the start of an episode.

    Seats with the same number in `sides` get the same key. By default those are the game's teams.
    """
    if not has_memory(agent):
        return None
    sides = jnp.asarray(env.seatings.argmax(0) if sides is None else sides, jnp.uint32)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(key, _STREAM), sides)
    return with_raw_keys(jax.vmap(lambda key: initial_memory(agent, key))(keys))


def ask(
    agent: object,
    env: Env,
    key: Array,
    state: State,
    memories: Memories,
    due: Array | None = None,
    otherwise: ArrayLike = -1,
    **chunking: int,
) -> tuple[Array, Memories]:
    """Return the agent's action in one game, and the memories with the mover's brought up to date.

    Unless it is `due`, the action is `otherwise`; `chunking` goes to `rarely`. A forced move leaves
    the memory as it was, so that an agent plays alike whether or not a caller skips such moves.
    """

    def decide(turn: tuple[Array, State, Memory]) -> tuple[Array, Memory]:
        key, state, stored = turn
        like = jax.eval_shape(lambda: initial_memory(agent, key_from(0)))
        action, memory = act(agent, key, state, jax.tree.map(_as_type_of, like, stored))
        return action, with_raw_keys(memory)

    turn = key, state, (own := rows(memories, state.current_player))
    if due is None:
        action, own = decide(turn)
    else:
        action, own = rarely(due, decide, turn, (jnp.asarray(otherwise), own), **chunking)
    if memories is None:
        return action, None
    chose = (jnp.arange(env.num_players) == state.current_player) & (env.forced_action(state) < 0)
    return action, select(chose, own, memories)


def _types(memory: Memory) -> object:
    return jax.tree.map(lambda x: f"{x.dtype}{list(x.shape)}", memory)


def _as_type_of(like: Array, data: Array) -> Array:
    return jax.random.wrap_key_data(data, impl="threefry2x32") if is_typed_key(like) else data
