"""`tichujax bench --suite`: all timings of a machine in one file, within a set time."""

import contextlib
import json
import os
import platform
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tichujax import __version__
from tichujax.arena import fresh
from tichujax.arena.speed import LEAST_STEPS, BatchSpeed, time_batch
from tichujax.cli import timings
from tichujax.cli.terminal import say
from tichujax.core import Env
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

FORMAT, VERSION = "tichujax benchmark suite", 1
BRIDGE = "pgx bridge_bidding"

_PACKAGES = ("jax", "jaxlib", "flax", "pettingzoo", "pgx", "open_spiel")
_LONGEST_BATCH = 20  # seconds of stepping
_BEFORE_THE_LEARNERS = 2  # batch sizes


class Suite:
    """What matters most is measured first, and the file is written after each measurement."""

    def __init__(self, out: Path, seconds: float, minutes: float) -> None:
        self.out, self.seconds, self.deadline = out, seconds, time.monotonic() + 60 * minutes
        self.report: dict[str, Any] = {
            "format": FORMAT,
            "format_version": VERSION,
            "machine": {"system": platform.platform(), "cores": os.cpu_count()},
            "versions": _versions(),
            "finished": False,
            **{section: [] for section in ("checks", "batches", "python", "learners")},
        }

    def run(self, games: Sequence[Env], sizes: Sequence[int], learners: Sequence[str]) -> None:
        self._save()
        first, name = games[0], games[0].full_id
        for game in games:
            self._measure("checks", {"game": game.full_id}, self._check, game)
        self._batches(games, sizes[:1])
        if find_spec("pettingzoo"):
            self._measure("python", {"game": name}, self._call, timings.time_python, first)
        self._batches(games, sizes[1:_BEFORE_THE_LEARNERS])
        for learner in learners:
            task = timings.time_learner, first, learner, sizes[0]
            self._measure("learners", {"learner": learner, "game": name}, self._call, *task)
        self._batches(games, sizes[_BEFORE_THE_LEARNERS:])
        self.report["finished"] = True
        self._save()

    def _batches(self, games: Sequence[Env], sizes: Sequence[int]) -> None:
        timers: dict[str, Any] = {game.full_id: (time_batch, game) for game in games}
        if find_spec("pgx"):
            timers[BRIDGE] = timings.time_bridge, games[0]
        for size in sizes:
            for name, task in timers.items():
                row = {"game": name, "batch_size": size}
                self._measure("batches", row, self._batch, name, size, task)

    def _batch(self, name: str, size: int, task: tuple[Any, Env]) -> dict[str, Any]:
        for smaller in (row for row in self.report["batches"][::-1] if row["game"] == name):
            if "missing" in smaller:
                raise TichujaxError("skipped, like a smaller batch")
            if LEAST_STEPS * size > _LONGEST_BATCH * smaller["steps_per_second"]:
                raise TichujaxError("skipped, as it would take too long")
            break
        return BatchSpeed(*self._call(*task, size))._asdict()

    def _check(self, game: Env) -> dict[str, Any]:
        """Where the CPU is the device, there is nothing to compare."""
        found = fresh.call(timings.fingerprint, game, timeout=self._time_left())
        if found["platform"] == "cpu":
            return found | {"same_as_cpu": None}
        only_cpu = {"JAX_PLATFORMS": "cpu"}
        cpu = fresh.call(timings.fingerprint, game, settings=only_cpu, timeout=self._time_left())
        return found | {"same_as_cpu": found["sha256"] == cpu["sha256"]}

    def _call(self, function: Callable[..., Any], game: Env, *arguments: Any) -> Any:
        return fresh.call(function, game, *arguments, self.seconds, timeout=self._time_left())

    def _time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TichujaxError("ran out of time")
        return left

    def _measure(self, section: str, row: dict[str, Any], measure: Any, *arguments: Any) -> None:
        say(f"{section}: {', '.join(map(str, row.values()))} ...")
        try:
            row = row | measure(*arguments)
        except TichujaxError as error:
            row = row | {"missing": str(error)}
        self.report[section].append(row)
        self._save()

    def _save(self) -> None:
        storage.write_whole(self.out, (json.dumps(self.report, indent=2) + "\n").encode())


def _versions() -> dict[str, str]:
    versions = {"tichujax": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def summary(report: dict[str, Any]) -> list[str]:
    """A line for each measurement."""
    verdicts = {True: "the same games as the CPU", False: "OTHER GAMES THAN THE CPU"}
    lines = []
    for section in ("checks", "batches", "python", "learners"):
        for row in report[section]:
            if "missing" in row:
                result = row["missing"]
            elif section == "checks":
                result = verdicts.get(row["same_as_cpu"], "there is only the CPU")
            elif section == "python":
                result = f"{row['steps_per_cpu_second']:,.0f} steps/CPU-second"
                if peer := row.get("peer_steps_per_cpu_second"):
                    result += f", and {peer:,.0f} in OpenSpiel's {row['peer']}"
            else:
                result = f"{row['steps_per_second']:,.0f} steps/second on {row['device']}"
            how = f"batch {row['batch_size']:,}" if section == "batches" else row.get("learner")
            how = how or {"checks": "checked", "python": "from Python"}[section]
            lines.append(f"{row['game']}, {how}: {result}")
    return lines
