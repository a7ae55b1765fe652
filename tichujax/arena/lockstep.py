"""Matches with Python players or programs. All tables make one move between their choices."""

import contextlib
from collections.abc import Generator, Mapping
from functools import partial

import jax
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, Untraced
from tichujax.arena.deals import Deals, Starts
from tichujax.arena.players.player import PlayerError
from tichujax.arena.players.seat import PlayerSeat, is_stateful, sightings
from tichujax.arena.results import Games, Stopped
from tichujax.arena.tables import (
    Lineup,
    Seating,
    Table,
    check_legal,
    deal_tables,
    games_at,
    take_turn,
)
from tichujax.compute.compiling import jit_method
from tichujax.compute.ops import rows
from tichujax.core import Env, State
from tichujax.core.history import inner_game, inner_state

_TABLES = 128
_TABLES_WITH_COPIES = 8  # Each copy of a player may be a process.

Seated = list[dict[int, PlayerSeat]]  # by table and seat


def play(lineup: Lineup, deals: Deals, tables: int | None) -> Generator[Games, None, None]:
    """Yield the finished games batch by batch. A table keeps its players from deal to deal."""
    env, seatings = inner_game(lineup.env), len(lineup.env.seatings)
    default = _TABLES_WITH_COPIES if any(map(is_stateful, lineup.players.values())) else _TABLES
    batch = min(deals.count, max((tables or default) // seatings, 1))
    seating = Seating.of(lineup, batch)
    try:
        with contextlib.ExitStack() as leaving:
            seated = [
                {
                    seat: leaving.enter_context(PlayerSeat(lineup.players[member], env, seat))
                    for seat, member in enumerate(members)
                    if member in lineup.players
                }
                for members in seating.who.tolist()
            ]
            for first in range(0, deals.count, batch):
                dealt = deal_tables(lineup, deals, first, batch)
                yield from _play_batch(lineup, seating, seated, *dealt)
    except PlayerError as error:  # A player failed in being copied or closed.
        raise Stopped(str(error)) from error.__cause__


def _play_batch(
    lineup: Lineup, seating: Seating, seated: Seated, starts: Starts, tables: Table
) -> Generator[Games, None, None]:
    """Play one batch. After a failure, yield the deals that were finished, and then raise."""
    env, stop = lineup.env, None
    dealt = ~np.asarray(tables.state.terminated)
    log = [np.zeros((len(dealt), 0), np.int32)]
    try:
        for row in np.flatnonzero(dealt):
            for player in seated[row].values():
                player.start()
        while not np.asarray(tables.state.terminated).all():
            movers = np.asarray(tables.state.current_player).tolist()
            chosen = _ask(env, seated, tables)
            after, actions, seen = _turn(env, lineup.agents, seating, tables, chosen)
            check_legal(env, after, seating)
            tables = after
            log.append(np.asarray(actions)[:, None])
            seen = np.asarray(seen).tolist()
            for row in np.flatnonzero(log[-1] >= 0):
                for seat, player in seated[row].items():
                    player.see(movers[row], seen[row][seat])
    except (PlayerError, Stopped) as error:
        stop = Stopped(str(error))
        stop.__cause__ = error.__cause__

    played, seatings = games_at(env, starts, seating, tables, np.hstack(log)), len(env.seatings)
    over = np.asarray(tables.state.terminated).reshape(-1, seatings).all(1).repeat(seatings)
    if (dealt & over).any():
        yield played if (dealt & over).all() else rows(played, dealt & over)
    if stop:
        stop.unfinished = None if over.all() else rows(played, ~over)
        raise stop


def _ask(env: Env, seated: Seated, tables: Table) -> np.ndarray:
    """Return the players' actions as int32[tables], with -1 where no player is to move."""
    chosen, states = np.full(len(seated), -1, np.int32), tables.state
    movers = np.where(np.asarray(states.terminated), -1, np.asarray(states.current_player)).tolist()
    if due := [row for row, seat in enumerate(movers) if seat in seated[row]]:
        states = inner_state(states)
        masks, observations = map(np.asarray, _views(inner_game(env), states))
        states = jax.tree.map(np.asarray, states)
        for row in due:
            legal, mover = np.flatnonzero(masks[row]).tolist(), seated[row][movers[row]]
            if len(legal) == 1:
                chosen[row] = legal[0]
            elif isinstance(mover.player, Untraced):
                chosen[row] = mover.player.act(tables.key[row], rows(states, row))
            else:
                chosen[row] = mover.choose(rows(states, row), observations[row], legal)
    return chosen


@jit_method
def _views(env: Env, states: State) -> tuple[Array, Array]:
    return jax.vmap(env.legal_action_mask)(states), jax.vmap(env.observe)(states)


@jit_method
def _turn(
    env: Env, agents: Mapping[int, Agent], seating: Seating, tables: Table, chosen: np.ndarray
) -> tuple[Table, Array, Array]:
    """Make one move at every table. Return the tables, the actions and what each seat saw."""
    after, actions = take_turn(env, agents, seating, tables, chosen)
    known = actions.clip(0, env.num_actions - 1)
    return after, actions, jax.vmap(partial(sightings, env))(tables.state, known)
