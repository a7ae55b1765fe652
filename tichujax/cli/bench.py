"""`tichujax bench`: time the environment."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from tichujax.arena.speed import HEADLINE_BATCH, benchmark
from tichujax.cli.terminal import parse

_COLUMNS = {  # key: heading, format
    "batch_size": ("batch", ","),
    "steps_per_cpu_second": ("steps/CPU-second", ",.0f"),
    "steps_per_second": ("steps/second", ",.0f"),
    "compile_seconds": ("compile s", ".1f"),
    "peak_memory_mb": ("peak MB", ",.0f"),
    "peak_device_memory_mb": ("device MB", ",.0f"),
}


@dataclass(frozen=True)
class Flags:
    """Time random play: observation, dense mask, a legal action, the step and fresh deals."""

    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    batch_sizes: tuple[int, ...] = (410, HEADLINE_BATCH, 10 * HEADLINE_BATCH)
    """How many games run side by side. Each size is timed in a fresh process."""
    seconds: float = 2.0
    """How long to time each batch size and the peer, at least."""
    json: bool = False
    """Print one JSON object instead of a table."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "bench")
    report = benchmark(flags.game, flags.batch_sizes, flags.seconds, _announce)
    if flags.json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)


def _announce(task: str) -> None:
    print(f"{task} ...", file=sys.stderr, flush=True)


def _show(report: dict[str, Any]) -> None:
    columns = {key: column for key, column in _COLUMNS.items() if report[key] is not None}
    table = Table(box=box.SIMPLE_HEAD)
    for heading, _ in columns.values():
        table.add_column(heading, justify="right")
    for batch in report["batches"]:
        table.add_row(*(format(batch[key], style) for key, (_, style) in columns.items()))

    versions = ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    print(f"{report['game']} on {report['device']} ({versions})")
    Console().print(table)
    if rate := report.get("peer_steps_per_cpu_second"):
        print(
            f"OpenSpiel's {report['peer']}: {rate:,.0f} steps/CPU-second; at batch "
            f"{report['batch_size']:,}, {report['game']} runs "
            f"{report['steps_per_cpu_second'] / rate:.1f} times as many"
        )
