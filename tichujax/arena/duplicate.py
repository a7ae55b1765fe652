"""Matches on duplicate deals: each deal is played once in every seating, to reduce variance."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from numbers import Integral

import numpy as np

from tichujax.agents.base import unwrapped
from tichujax.agents.pool import Pool
from tichujax.arena import lockstep
from tichujax.arena.deals import Deals, Given, deals_of
from tichujax.arena.results import (
    Breakdown,
    Games,
    Result,
    Stopped,
    breakdown_of,
    by_deal,
    summarise,
    sums_of,
)
from tichujax.arena.tables import Lineup, Side, play_compiled
from tichujax.core import Env, make
from tichujax.support.errors import TichujaxError

_MOST_TABLES = 1024


def evaluate(
    env: Env | str,
    first: Side,
    second: Side,
    deals: Given = 5000,
    seed: int = 0,
    on_games: Callable[[Games], None] | None = None,
    *,
    tables: int | None = None,
) -> Result:
    """Play every deal in every seating, and return how the first side did.

    A side is an agent or a player, or a list with one for each of its seats. `deals` is their
    number, or else keys, first states or records. The same seed gives any two sides the same deals.
    `on_games` is given each batch of finished games. With players, `tables` games are played at
    once, and if one of them fails, `Stopped` holds the result so far.
    """
    return breakdown(env, first, second, deals, seed, on_games, tables=tables).result


def breakdown(
    env: Env | str,
    first: Side,
    second: Side,
    deals: Given = 5000,
    seed: int = 0,
    on_games: Callable[[Games], None] | None = None,
    *,
    tables: int | None = None,
) -> Breakdown:
    """Return `evaluate`'s result, with the parts of its score, its calls, roles and members."""
    env = make(env)
    return match(Lineup(env, first, second), deals_of(env, deals, seed), tables, on_games)


def lead(env: Env, first: Side, second: Side, deals: Given, seed: int) -> Result:
    """Return `evaluate`'s result, less the mean of all seats, which in a zero-sum game is 0."""
    scores = [by_deal(env, games.centred()) for games in play(env, first, second, deals, seed)]
    return summarise(env, np.hstack(scores))


def play(env: Env, first: Side, second: Side, deals: Given, seed: int) -> Iterator[Games]:
    """Yield the games that `evaluate` would play, a batch at a time."""
    return _batches(Lineup(env, first, second), deals_of(env, deals, seed), None)


def match(
    lineup: Lineup, deals: Deals, tables: int | None, on_games: Callable[[Games], None] | None
) -> Breakdown:
    """Play checked deals with a checked lineup, and return the first side's figures."""
    sums, pools = [], _labels_of_pools(lineup)
    try:
        with contextlib.closing(_batches(lineup, deals, tables)) as batches:
            for games in batches:
                if on_games:
                    on_games(games)
                sums.append(sums_of(lineup.env, games))
    except Stopped as stop:
        stop.result = breakdown_of(lineup.env, sums, {}).result if sums else None
        raise
    return breakdown_of(lineup.env, sums, pools)


def _labels_of_pools(lineup: Lineup) -> dict[int, list[str]]:
    """Label the members of each pool that is seated, as "with NAME" or "against NAME"."""
    first = lineup.who[np.resize(lineup.env.seatings, lineup.who.shape)]
    return {
        number: [f"{'with' if number in first else 'against'} {name}" for name in pool.names]
        for number, fitted in lineup.agents.items()
        if isinstance(pool := unwrapped(fitted), Pool) and number in lineup.who
    }


def _batches(lineup: Lineup, deals: Deals, tables: int | None) -> Generator[Games, None, None]:
    if tables is not None and not (isinstance(tables, Integral) and 1 <= tables <= _MOST_TABLES):
        raise TichujaxError(f"tables must be from 1 to {_MOST_TABLES:,}, not {tables!r}")
    return lockstep.play(lineup, deals, tables) if lineup.players else play_compiled(lineup, deals)
