"""`tichujax eval A B`: two sides on duplicate deals."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tyro.conf import Positional

from tichujax import Env, make, records
from tichujax.arena import Breakdown, Result, Stopped, breakdown
from tichujax.arena.players.loading import load_side, names_in
from tichujax.arena.results import Games, as_json, joined
from tichujax.arena.tables import members_by_seat
from tichujax.cli.matches import MatchFlags, details, ending_programs, summary
from tichujax.cli.terminal import parse
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.pictures.scene import counted
from tichujax.solve.scoring import Aivat, Score
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True)
class Flags(MatchFlags):
    """Play each deal in every seating, and give A's points a round."""

    a: Positional[str]
    """One of random, rule, pretrained, a run's folder, a weights file, module:name, and a program
    such as "cmd:node bot.js"; or one for each seat of the side, as in "rule & my_bots:Greedy"."""
    b: Positional[str]
    """Its opponent."""
    record: str | None = None
    """Save the games in this file: .jsonl or .tch, with or without .gz."""
    aivat: bool = False
    """In poker, also give A's points less its luck, which are as fair and far less noisy."""
    json: bool = False
    """Print one JSON object."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "eval")
    use_a_device_for_each_core()
    env = make(flags.game)
    first, second = (load_side(side, env, flags.time_limit) for side in (flags.a, flags.b))
    if flags.record is not None:
        records.check_destination(flags.record, env)
    if flags.aivat and flags.deals_from is not None:
        raise TichujaxError("--aivat needs fair random deals, so it cannot go with --deals-from")
    scorer = Aivat(env, first) if flags.aivat else None
    played: list[Games] = []

    def keep(games: Games) -> None:
        if scorer:
            scorer.add(games)
        count(len(games.seats) // len(env.seatings))
        if flags.record is not None:
            played.append(games)

    try:
        with ending_programs(first, second), _counter() as count:
            deals = flags.dealt(env)
            result = breakdown(env, first, second, deals, flags.seed, keep, tables=flags.tables)
    except Stopped as stop:
        if stop.result:
            _report(flags, env, stop.result, stopped=str(stop))
        # The games that were cut short show what led to it, but a log cannot hold them.
        if stop.unfinished and ".jsonl" in Path(flags.record or "").name.lower():
            played.append(stop.unfinished)
        _save(flags, env, played)
        raise
    _report(flags, env, result, scorer.score() if scorer else None)
    _save(flags, env, played)


@contextlib.contextmanager
def _counter() -> Iterator[Callable[[int], None]]:
    """In a terminal, a line that says how many deals have been played."""
    done = 0

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text:40}\r", end="", file=sys.stderr, flush=True)

    def count(deals: int) -> None:
        nonlocal done
        done += deals
        show(f"played {counted(done, 'deal')} ...")

    show("compiling and playing ...")
    try:
        yield count
    finally:
        show("")


def _report(
    flags: Flags, env: Env, result: Breakdown | Result, score: Score | None = None, **more: str
) -> None:
    if flags.json:
        about = {"a": flags.a, "b": flags.b, "game": env.full_id, **more}
        print(json.dumps(as_json(result) | about | as_json({"aivat": score} if score else {})))
    elif isinstance(result, Breakdown):
        print(summary(env, flags.a, flags.b, result.result), *details(env, result), sep="\n")
        if score:
            print(_by_aivat(env, score))
    else:
        print(summary(env, flags.a, flags.b, result) + ", until it stopped")


def _by_aivat(env: Env, score: Score) -> str:
    places, scope = env.decimals + 1, ", for the cards alone" * (not score.knows_strategy)
    return (
        f"  by AIVAT{scope}: {score.mean:+.{places}f} ± {score.ci95:.{places}f}; the deviation of "
        f"a round falls from {score.plain_deviation:.{places}f} to {score.deviation:.{places}f}"
    )


def _save(flags: Flags, env: Env, played: list[Games]) -> None:
    if flags.record is not None and played:
        records.save(flags.record, _records(env, joined(played), flags.a, flags.b))


def _records(env: Env, games: Games, a: str, b: str) -> Iterator[records.Record]:
    """A deal's playings share a group, so that cloning holds them out together."""
    sides = names_in(a), names_in(b)
    names = np.array(sides[0] + sides[1], object)[members_by_seat(env, *map(len, sides))]
    players = np.resize(names, games.seats.shape).tolist()
    for number, record in enumerate(records.record_games(env, games.keys, games.actions, players)):
        yield replace(record, group=number // len(env.seatings))
