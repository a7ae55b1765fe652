"""`tichujax bench`: time the environment."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tichujax.arena.report import markdown
from tichujax.arena.timing.speed import HEADLINE_BATCH, benchmark, check_settings
from tichujax.arena.timing.suite import Suite, summary
from tichujax.cli.terminal import parse, say
from tichujax.core import make
from tichujax.support import storage
from tichujax.support.errors import TichujaxError, printable

_SIZES = (410, HEADLINE_BATCH, 10 * HEADLINE_BATCH)
_SUITE_SIZES = (HEADLINE_BATCH, 2**16, 2**20, 2**22)
_MAX_MINUTES = 24 * 60
_COLUMNS = {  # Each key of the report has a heading and a format.
    "batch_size": ("batch", ","),
    "steps_per_cpu_second": ("steps/CPU-second", ",.0f"),
    "steps_per_second": ("steps/second", ",.0f"),
    "compile_seconds": ("compile s", ".1f"),
    "peak_memory_mb": ("peak MB", ",.0f"),
    "peak_device_memory_mb": ("device MB", ",.0f"),
}


@dataclass(frozen=True)
class Flags:
    """Time the environment under random play, in steps a second.

    A step covers the observation, the legal actions, a random one of them, the move, and new deals
    for finished games. To measure an agent's playing strength, use `tichujax benchmark`.
    """

    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    batch_sizes: tuple[int, ...] | None = None
    """How many games run in parallel. Each size is timed in a new process. The default is 410 4096
    40960, and in the suite four sizes from 4096 up."""
    seconds: float = 2.0
    """Time each batch size, and the nearest game in OpenSpiel, for at least this many seconds."""
    json: bool = False
    """Print one JSON object instead of a table."""
    suite: bool = False
    """Also time --other-games, pgx, the learners and a single game from Python, and check that the
    accelerator plays the same games as the CPU. If it does not, the exit code is 1. This needs
    --out."""
    out: str | None = None
    """A new JSON file for the results of --suite."""
    other_games: tuple[str, ...] = ("wizard", "doppelkopf")
    """The games that --suite times besides --game."""
    learners: tuple[Literal["ppo", "dqn", "dmc", "bc"], ...] = ("ppo", "dqn", "dmc", "bc")
    """The learners that --suite times."""
    minutes: float = 4.9
    """The time limit of --suite, in minutes. Its report says what was left out."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "bench")
    if flags.suite != (flags.out is not None):
        raise TichujaxError("--suite and --out FILE go together")
    defaults = _SUITE_SIZES if flags.suite else _SIZES
    sizes = defaults if flags.batch_sizes is None else flags.batch_sizes
    if flags.out is not None:
        _run_suite(flags, sorted(set(sizes)), storage.expanded(flags.out))
        return
    report = benchmark(flags.game, sizes, flags.seconds, lambda task: say(f"{task} ..."))
    if flags.json:
        print(json.dumps(report, indent=2))
    else:
        _print_table(report)


def _run_suite(flags: Flags, sizes: list[int], out: Path) -> None:
    games = list(dict.fromkeys(map(make, (flags.game, *flags.other_games))))
    check_settings(games, sizes, flags.seconds)
    if not 0 < flags.minutes <= _MAX_MINUTES:
        raise TichujaxError(f"--minutes must be above 0 and at most 1,440, not {flags.minutes}")
    if out.exists():
        raise TichujaxError(f"{out} exists already: name a new file")
    suite = Suite(out, flags.seconds, flags.minutes, say)
    suite.run(games, sizes, flags.learners)
    if flags.json:
        print(json.dumps(suite.report, indent=2))
    else:
        print("\n".join(map(printable, summary(suite.report))))
    say(f"saved in {out}")
    if any(check.get("same_as_cpu") is False for check in suite.report["checks"]):
        sys.exit(1)


def _print_table(report: dict[str, Any]) -> None:
    columns = {key: column for key, column in _COLUMNS.items() if report[key] is not None}
    rows = [[heading for heading, _ in columns.values()]]
    for batch in report["batches"]:
        rows.append([format(batch[key], style) for key, (_, style) in columns.items()])
    versions = ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    print(f"{report['game']} on {report['device']} ({versions})")
    print(f"\n{markdown(rows)}\n")
    if dense := report.get("dense"):
        print(
            "That is with the legal actions in compact form. With the dense mask, at batch "
            f"{dense['batch_size']:,}: {dense['steps_per_cpu_second']:,.0f} steps/CPU-second"
        )
    if rate := report.get("peer_steps_per_cpu_second"):
        print(
            f"OpenSpiel's {report['peer']}: {rate:,.0f} steps/CPU-second; at batch "
            f"{report['batch_size']:,}, {report['game']} runs "
            f"{report['steps_per_cpu_second'] / rate:.1f} times as many"
        )
