"""Two sides on duplicate deals: each deal is played once in every seating."""

import contextlib
from collections.abc import Callable, Generator
from numbers import Integral

from tichujax.arena import lockstep
from tichujax.arena.deals import Deals, Given, deals_of
from tichujax.arena.results import Batch, Breakdown, Games, Result, Stopped, sums_of, take_apart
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
    """Play the deals in every seating. The same seed gives any pair the same deals.

    A side is an agent or a player, or a list with one for each of its seats. `deals` is their
    number, or keys, first states or records. With players, `tables` games are played at once.
    If one fails, `Stopped` holds the result so far.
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
    """`evaluate`'s result, with the parts of its score, the first side's calls and its roles."""
    env = make(env)
    return match(Lineup(env, first, second), deals_of(env, deals, seed), tables, on_games)


def play(
    env: Env, first: Side, second: Side, deals: Given, seed: int
) -> Generator[Games, None, None]:
    """The finished games, a batch at a time."""
    batches = _batches(Lineup(env, first, second), deals_of(env, deals, seed), None)
    return (batch.games for batch in batches)


def match(
    lineup: Lineup, deals: Deals, tables: int | None, on_games: Callable[[Games], None] | None
) -> Breakdown:
    sums = []
    try:
        with contextlib.closing(_batches(lineup, deals, tables)) as batches:
            for batch in batches:
                if on_games:
                    on_games(batch.games)
                sums.append(sums_of(lineup.env, batch))
    except Stopped as stop:
        stop.result = take_apart(lineup.env, sums).result if sums else None
        raise
    return take_apart(lineup.env, sums)


def _batches(lineup: Lineup, deals: Deals, tables: int | None) -> Generator[Batch, None, None]:
    if tables is not None and not (isinstance(tables, Integral) and 1 <= tables <= _MOST_TABLES):
        raise TichujaxError(f"tables must be from 1 to {_MOST_TABLES:,}, not {tables!r}")
    return lockstep.play(lineup, deals, tables) if lineup.players else play_compiled(lineup, deals)
