"""`tichujax eval A B`: two agents on duplicate deals."""

import itertools
import json
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tyro.conf import Positional

from tichujax import Env, load_agent, make, records
from tichujax.arena.duplicate import Games, evaluate
from tichujax.cli.terminal import parse
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.support.errors import printable


@dataclass(frozen=True)
class Flags:
    """Play each deal in every seating, and give A's points a round."""

    a: Positional[str]
    """An agent: random, rule, pretrained, a run's folder, a weights file, or module:name."""
    b: Positional[str]
    """Its opponent."""
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    deals: int = 5000
    """How many deals to play."""
    seed: int = 0
    """The same seed deals the same cards to any two agents."""
    record: str | None = None
    """Save the games in this file: .jsonl or .tch, with or without .gz."""
    json: bool = False
    """Print one JSON object."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "eval")
    use_a_device_for_each_core()
    env = make(flags.game)
    first, second = load_agent(flags.a, env), load_agent(flags.b, env)
    played: list[Games] = []
    if flags.record is not None:
        records.check_destination(flags.record, env)
    if sys.stderr.isatty():
        print("compiling and playing ...", file=sys.stderr)
    keep = None if flags.record is None else played.append
    result = evaluate(env, first, second, flags.deals, flags.seed, on_games=keep)

    if flags.json:
        summary = {name: x if math.isfinite(x) else None for name, x in vars(result).items()}
        print(json.dumps(summary | {"a": flags.a, "b": flags.b, "game": env.full_id}))
    else:
        places = max(env.decimals, 1)
        print(
            f"{printable(flags.a)} against {printable(flags.b)}: {result.mean:+.{places}f} ± "
            f"{result.ci95:.{places}f} points a round, and {result.win_rate:.1%} ± "
            f"{result.win_rate_ci95:.1%} of games won (95%; {result.rounds:,} rounds of "
            f"{env.full_id})"
        )
    if flags.record is not None:
        records.save(flags.record, _records(env, played, flags.a, flags.b))


def _records(env: Env, played: list[Games], a: str, b: str) -> Iterator[records.Record]:
    """A deal's playings share a group, so that cloning holds them out together."""
    batches = (
        records.record_games(env, games.keys, games.actions, np.where(games.seats, a, b).tolist())
        for games in played
    )
    for number, record in enumerate(itertools.chain.from_iterable(batches)):
        yield replace(record, group=number // len(env.seatings))
