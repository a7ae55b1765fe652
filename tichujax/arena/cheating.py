"""The benchmark's check that an agent does not read what its seat cannot know."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.arena.deals import Deals
from tichujax.arena.players.player import quote_action
from tichujax.arena.tables import Lineup, Seating, Table, deal_tables, play_compiled, turn_taker
from tichujax.compute.compiling import jax_defaults, jit_method
from tichujax.compute.ops import select
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

_MOST_DEALS = 512
_POSITIONS_PER_GAME = 8
_MOVES_AT_ONCE = 32


def check_fair(lineup: Lineup, member: int, name: str, deals: Deals) -> int:
    """Refuse the lineup's `member` if its move changes when the hidden cards are dealt anew.

    It is asked in positions from its own games, and again with the same key after `resample`. On a
    CPU that reuses the program that plays the lineup's games. Return the number of positions.
    """
    env, count = lineup.env, min(deals.count, _MOST_DEALS)
    alone, deals = lineup.reseated(np.full_like(lineup.who, member)), Deals(count, deals.seed)
    (games,) = play_compiled(alone, deals)
    actions, (_, tables) = games.actions, deal_tables(alone, deals, 0, count)
    seating, take_turns = Seating.of(alone, count), turn_taker(env, count)

    def moves(tables: Table) -> np.ndarray:
        with jax_defaults(env):
            return np.asarray(take_turns(alone.agents, seating, tables)[1])[:, 0]

    for draw in range(_POSITIONS_PER_GAME):
        times = np.random.default_rng(draw).integers((actions >= 0).sum(1).clip(1))
        states = _positions(env, tables.state, actions, times)
        twins = _resampled(env, tables.key, np.uint32(draw), states)
        real, resampled = (moves(tables._replace(state=s)) for s in (states, twins))
        if len(changed := np.flatnonzero(real != resampled)):
            before, after = (quote_action(env, chosen[changed[0]]) for chosen in (real, resampled))
            raise TichujaxError(
                f"{name} is refused as a cheat: it reads what its seat cannot know. In "
                f"{len(changed):,} of {len(real):,} positions its move changed when resample dealt "
                f"the hidden cards anew, for example from {before} to {after}"
            )
    return _POSITIONS_PER_GAME * len(actions)


def _positions(env: Env, states: State, actions: np.ndarray, times: np.ndarray) -> State:
    """Replay each game for as many moves as its entry of `times` says."""
    early = np.where(np.arange(actions.shape[1]) < times[:, None], actions, -1)
    early = np.pad(early, ((0, 0), (0, _MOVES_AT_ONCE)), constant_values=-1)
    for first in range(0, times.max(), _MOVES_AT_ONCE):
        states = _replayed(env, jax.device_get(states), early[:, first : first + _MOVES_AT_ONCE])
    return states


@jit_method
def _replayed(env: Env, states: State, actions: np.ndarray) -> State:
    def move(state: State, action: Array) -> State:
        return select(action >= 0, env.step(state, action), state)

    moves = jnp.transpose(actions)
    return jax.lax.scan(lambda states, row: (jax.vmap(move)(states, row), None), states, moves)[0]


@jit_method
def _resampled(env: Env, keys: Array, draw: np.uint32, states: State) -> State:
    keys = jax.vmap(jax.random.fold_in, (0, None))(keys, draw + 2)  # A split uses 0 and 1.
    return jax.vmap(env.resample)(keys, states, states.current_player)
