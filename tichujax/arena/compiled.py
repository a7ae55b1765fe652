"""Agents among themselves: many turns in one call, on all devices."""

from collections.abc import Callable, Generator, Mapping
from functools import cache, partial

import jax
import numpy as np
from jax import Array

from tichujax.agents import Agent
from tichujax.arena.deals import Deals
from tichujax.arena.lineup import Lineup
from tichujax.arena.results import Batch
from tichujax.arena.tables import Seats, Table, batch_at, check_legal, lay, take_turn
from tichujax.compute.compiling import jax_defaults
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import on_cpu
from tichujax.core import Env

_DEALS_AT_ONCE, _ACCELERATED_DEALS = 512, 4096
_TURNS_AT_ONCE = 16


def play(lineup: Lineup, deals: Deals) -> Generator[Batch, None, None]:
    env, batch = lineup.env, batch_size(deals)
    seats, take_turns = Seats.of(lineup, batch), turn_taker(env, batch)
    for first in range(0, deals.count, batch):
        (starts, tables), log = lay(env, deals, first, batch), []
        while not np.asarray(tables.state.terminated).all():
            with jax_defaults(env):
                tables, actions = take_turns(lineup.agents, seats, tables)
            log.append(actions)
        check_legal(env, tables, seats)
        played = batch_at(env, starts, seats, tables, np.hstack(log))
        yield played.only(slice((deals.count - first) * len(env.seatings)))


def batch_size(deals: Deals) -> int:
    return min(deals.count, _DEALS_AT_ONCE if on_cpu() else _ACCELERATED_DEALS)


@cache
def turn_taker(env: Env, deals: int) -> Callable[..., tuple[Table, Array]]:
    """`(agents, seats, tables)` gives the tables some turns later, and those turns' actions."""
    devices = Devices(deals, alone=True)
    return devices.compile(partial(_take_turns, env), (WHOLE, SPLIT, SPLIT), SPLIT)


def _take_turns(
    env: Env, agents: Mapping[int, Agent], seats: Seats, tables: Table
) -> tuple[Table, Array]:
    tables, actions = jax.lax.scan(
        lambda tables, _: take_turn(env, agents, seats, tables), tables, length=_TURNS_AT_ONCE
    )
    return tables, actions.T
