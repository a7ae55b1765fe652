"""The benchmark's check that an agent does not read what its seat cannot know."""

from functools import partial

import jax
import numpy as np
from jax import Array

from tichujax.arena.deals import Deals
from tichujax.arena.players.player import quote_action
from tichujax.arena.tables import (
    Lineup,
    Seating,
    Table,
    check_legal,
    deal_tables,
    play_to_end,
    turn_taker,
)
from tichujax.compute.compiling import jax_defaults, jit_method
from tichujax.compute.ops import select
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError

_MOST_DEALS = 512
_POSITIONS_PER_GAME = 8

_select = jax.jit(select)


def check_fair(lineup: Lineup, member: int, name: str, deals: Deals) -> int:
    """Refuse the lineup's `member` if its move or its memory depends on the hidden cards.

    It is asked in positions from its own games, and again with the same key and memory after
    `resample`. On a CPU that reuses the program that plays the lineup's games. Return the number of
    positions.
    """
    env, count = lineup.env, min(deals.count, _MOST_DEALS)
    alone = lineup.reseated(np.full_like(lineup.who, member))
    seating, (_, first) = Seating.of(alone, count), deal_tables(alone, deals, 0, count)
    take_turn = partial(turn_taker(env, count), alone.agents, seating, 1)

    # This is reservoir sampling: each position is a uniform draw from the turns of its game.
    positions, rng = [first] * _POSITIONS_PER_GAME, np.random.default_rng(0)
    for seen, (tables, _) in enumerate(play_to_end(env, take_turn, first), 2):
        check_legal(env, tables, seating)
        live = ~np.asarray(tables.state.terminated)
        positions = [
            _select(live & (rng.random(len(live)) < 1 / seen), tables, x) for x in positions
        ]

    for draw, real in enumerate(positions):
        twins = real._replace(state=_resampled(env, real.key, np.uint32(draw), real.state))
        with jax_defaults(env):
            _compare(env, name, take_turn(real)[0], take_turn(twins)[0])
    return _POSITIONS_PER_GAME * len(seating.who)


def _compare(env: Env, name: str, real: Table, twins: Table) -> None:
    """Raise an error if the agent has answered differently at any table."""
    moves = [np.asarray(tables.last_action) for tables in (real, twins)]
    changed, what, example = moves[0] != moves[1], "move", ""
    if changed.any():
        before, after = (quote_action(env, chosen[changed.argmax()]) for chosen in moves)
        example = f", for example from {before} to {after}"
    else:
        what, leaves = "memory", (jax.tree.leaves(tables.memories) for tables in (real, twins))
        for own, other in zip(*leaves, strict=True):
            differs = ~np.isclose(own, other, rtol=0, atol=0, equal_nan=True)
            changed |= differs.any(tuple(range(1, differs.ndim)))
    if changed.any():
        raise TichujaxError(
            f"{name} is refused as a cheat: it reads what its seat cannot know. In "
            f"{changed.sum():,} of {len(changed):,} positions its {what} changed when resample "
            f"dealt the hidden cards anew{example}"
        )


@jit_method
def _resampled(env: Env, keys: Array, draw: np.uint32, states: State) -> State:
    keys = jax.vmap(jax.random.fold_in, (0, None))(keys, draw + 2)  # A split uses 0 and 1.
    return jax.vmap(env.resample)(keys, states, states.current_player)
