"""Asking an agent for a move, and carrying its memory from one of a seat's moves to the next.

An agent with memory has `initial_memory(key)`, and `act(key, state, memory) -> action, memory`.
Whoever plays a game calls `new_memories` when an episode begins, and `ask` for each move. Both take
any agent: the memories of one that has none are None.
"""

from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import key_from
from tichujax.compute.ops import rarely, rows, select
from tichujax.core import Env, State
from tichujax.core.state import is_typed_key, with_raw_keys
from tichujax.support.errors import TichujaxError

# One seat's memory, and those of all seats as [num_players, ...]. Outside the agent's own methods,
# a random key in them is held as its data.
Memory: TypeAlias = Any
Memories: TypeAlias = Any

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
    if not has_memory(agent):
        return None
    return with_raw_keys(jax.tree.map(jnp.asarray, agent.initial_memory(key)))


def as_arguments(agent: Any, memory: Memory) -> tuple[Memory, ...]:
    """Return what the agent's methods take after the state: its memory, or nothing."""
    if not has_memory(agent):
        return ()

    def typed(like: Array, x: Array) -> Array:
        return jax.random.wrap_key_data(x, impl="threefry2x32") if is_typed_key(like) else x

    like = jax.eval_shape(lambda: agent.initial_memory(key_from(0)))
    return (jax.tree.map(typed, like, memory),)


def split_answer(answer: Any, memory: Memory, method: str) -> tuple[Any, Memory]:
    """Return the result and the next memory that a `method` gave, which must be like `memory`."""
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise TichujaxError(f"with initial_memory, {method} must return a pair: result, memory")
    later = with_raw_keys(jax.tree.map(jnp.asarray, answer[1]))
    old, new = (jax.tree.map(lambda x: f"{x.dtype}{list(x.shape)}", m) for m in (memory, later))
    if new != old:
        raise TichujaxError(f"{method} must return a memory like the one it got, {old}, not {new}")
    return answer[0], later


def act(agent: Any, key: Array, state: State, memory: Memory = None) -> tuple[Array, Memory]:
    """Return the agent's action as an int32, and the mover's next memory. Check both."""
    action = agent.act(key, state, *as_arguments(agent, memory))
    if has_memory(agent):
        action, memory = split_answer(action, memory, "act")
    if (action := jnp.asarray(action)).shape or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TichujaxError(f"act must return one integer, not {action.dtype}{action.shape}")
    return action.astype(jnp.int32), memory


def new_memories(agent: object, env: Env, key: Array, sides: ArrayLike | None = None) -> Memories:
    """Return every seat's memory at the start of an episode.

    Seats with the same number in `sides` get the same key. By default those are the game's teams.
    """
    if not has_memory(agent):
        return None
    sides = jnp.asarray(env.seatings.argmax(0) if sides is None else sides, jnp.uint32)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(key, _STREAM), sides)
    return jax.vmap(partial(initial_memory, agent))(keys)


def has_choice(env: Env, state: State) -> Array:
    """Tell whether the move is free. Only such a move changes the mover's memory.

    So an agent plays alike whether or not a caller skips forced moves.
    """
    return env.forced_action(state) < 0


def with_row(memories: Memories, seat: Array, memory: Memory) -> Memories:
    """Return all seats' memories with one replaced. Compiled, this copies none of the others."""
    return jax.tree.map(lambda old, new: old.at[seat].set(new), memories, memory)


def remember(env: Env, state: State, memory: Memory, memories: Memories) -> Memories:
    """Return all seats' memories, with the `memory` that the mover has after acting in `state`."""
    if memories is None:
        return None
    seat = state.current_player
    return with_row(memories, seat, select(has_choice(env, state), memory, rows(memories, seat)))


def act_if(
    agent: object,
    due: Array,
    key: Array,
    state: State,
    otherwise: ArrayLike,
    memory: Memory,
    **chunking: Any,
) -> tuple[Array, Memory]:
    """Do as `act` if the agent is `due` to move. Under `vmap` it runs only there, by `rarely`."""
    skipped = jnp.asarray(otherwise), memory
    if hasattr(agent, "skips_ended_games"):  # A pool needs the whole batch, to sort it by member.
        return select(due, act(agent, key, state.replace(terminated=~due), memory), skipped)
    return rarely(due, lambda turn: act(agent, *turn), (key, state, memory), skipped, **chunking)


def ask(
    agent: object,
    env: Env,
    key: Array,
    state: State,
    memories: Memories,
    due: Array | None = None,
    otherwise: ArrayLike = -1,
    **chunking: Any,
) -> tuple[Array, Memories]:
    """Return the agent's action in one game, and all seats' memories after it.

    The last arguments are for `act_if`. Without them the agent is always due.
    """
    memory = rows(memories, state.current_player)
    if due is None:
        action, memory = act(agent, key, state, memory)
    else:
        action, memory = act_if(agent, due, key, state, otherwise, memory, **chunking)
    return action, remember(env, state, memory, memories)
