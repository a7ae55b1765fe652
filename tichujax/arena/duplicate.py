"""Two sides on duplicate deals: each deal is played once in every seating."""

import contextlib
from collections.abc import Callable, Generator
from numbers import Integral

import numpy as np

from tichujax.arena import compiled, lockstep
from tichujax.arena.deals import Deals, Given, deals_of
from tichujax.arena.lineup import Lineup, Side
from tichujax.arena.results import Games, Result, Stopped, by_deal, summarise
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
    """Play the deals in every seating. The same seed gives any pair the same deals.

    A side is an agent or a player, or a list with one for each of its seats. `deals` is their
    number, or keys, first states or records. With players, `tables` games are played at once.
    If one fails, `Stopped` holds the result so far.
    """
    env = make(env)
    return match(Lineup(env, first, second), deals_of(env, deals, seed), tables, on_games)


def play(
    env: Env, first: Side, second: Side, deals: Given, seed: int
) -> Generator[Games, None, None]:
    """The finished games, a batch at a time."""
    return _batches(Lineup(env, first, second), deals_of(env, deals, seed), None)


def match(
    lineup: Lineup, deals: Deals, tables: int | None, on_games: Callable[[Games], None] | None
) -> Result:
    scores = []
    try:
        with contextlib.closing(_batches(lineup, deals, tables)) as batches:
            for games in batches:
                if on_games:
                    on_games(games)
                scores.append(by_deal(lineup.env, games))
    except Stopped as stop:
        stop.result = summarise(lineup.env, np.hstack(scores)) if scores else None
        raise
    return summarise(lineup.env, np.hstack(scores))


def _batches(lineup: Lineup, deals: Deals, tables: int | None) -> Generator[Games, None, None]:
    if tables is not None and not (isinstance(tables, Integral) and 1 <= tables <= _MOST_TABLES):
        raise TichujaxError(f"tables must be from 1 to {_MOST_TABLES:,}, not {tables!r}")
    return lockstep.play(lineup, deals, tables) if lineup.players else compiled.play(lineup, deals)
