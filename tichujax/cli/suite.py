"""`tichujax bench --suite`: all timings of a machine in one file, within a set time."""

import contextlib
import json
import os
import platform
import time
from collections.abc import Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tichujax import __version__
from tichujax.arena.timing import fresh
from tichujax.arena.timing.speed import LEAST_STEPS, BatchSpeed, time_batch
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
_LATE = "ran out of time"


class _Job(NamedTuple):
    section: str
    row: dict[str, Any]
    task: tuple[Any, ...]  # for a `fresh.Process`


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
        first, name, at_once = games[0], games[0].full_id, 1
        jobs = [_Job("checks", {"game": game.full_id}, (timings.check, game)) for game in games]
        jobs += self._batches(games, sizes[:1])
        if find_spec("pettingzoo"):
            jobs.append(_Job("python", {"game": name}, (timings.time_python, first, self.seconds)))
        jobs += self._batches(games, sizes[1:_BEFORE_THE_LEARNERS])
        for learner in learners:
            task = timings.time_learner, first, learner, sizes[0], self.seconds
            jobs.append(_Job("learners", {"learner": learner, "game": name}, task))
        jobs += self._batches(games, sizes[_BEFORE_THE_LEARNERS:])
        with contextlib.suppress(TichujaxError):  # the rows will give the cause
            at_once = fresh.call(timings.room_for_processes, first, timeout=self._time_left())
        for start in range(0, len(jobs), at_once):
            self._measure(jobs[start : start + at_once])
        self.report["finished"] = True
        self._save()

    def _batches(self, games: Sequence[Env], sizes: Sequence[int]) -> list[_Job]:
        timers: dict[str, Any] = {game.full_id: (time_batch, game) for game in games}
        if find_spec("pgx"):
            timers[BRIDGE] = timings.time_bridge, games[0]
        return [
            _Job("batches", {"game": name, "batch_size": size}, (*task, size, self.seconds))
            for size in sizes
            for name, task in timers.items()
        ]

    def _measure(self, jobs: Sequence[_Job]) -> None:
        """They compile side by side, and are then timed one at a time."""
        settings = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if len(jobs) > 1 else {}
        with contextlib.ExitStack() as stack:
            processes = {}
            for number, job in enumerate(jobs):
                say(f"{job.section}: {', '.join(map(str, job.row.values()))} ...")
                if not self._excuse(job):
                    processes[number] = fresh.Process(*job.task, settings=settings)
                    stack.callback(processes[number].close)
            last_start = self.deadline - len(jobs) * self.seconds
            for number, process in list(processes.items()):
                if not process.is_ready_by(last_start):
                    processes.pop(number).close()
            for number, job in enumerate(jobs):
                self.report[job.section].append(job.row | self._found(job, processes.get(number)))
                self._save()

    def _found(self, job: _Job, process: fresh.Process | None) -> dict[str, Any]:
        if (excuse := self._excuse(job)) or process is None:
            return {"missing": excuse or _LATE}
        try:
            found = process.result(self._time_left())
        except TichujaxError as error:
            return {"missing": str(error)}
        return BatchSpeed(*found)._asdict() if job.section == "batches" else found

    def _excuse(self, job: _Job) -> str | None:
        """Why it is not to be measured, by what is known so far."""
        smaller = [row for row in self.report["batches"] if row["game"] == job.row["game"]]
        if job.section == "batches" and smaller:
            if "missing" in smaller[-1]:
                return "skipped, like a smaller batch"
            steps = LEAST_STEPS * job.row["batch_size"]
            if steps > _LONGEST_BATCH * smaller[-1]["steps_per_second"]:
                return "skipped, as it would take too long"
        return None if self._time_left() else _LATE

    def _time_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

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
