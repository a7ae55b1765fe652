"""A run's metrics, in memory and as a line each in a file that may fall behind."""

import json
import os
import re
from pathlib import Path

from tichujax.learn.learner import Metrics
from tichujax.support import storage


class Log:
    def __init__(self, file: Path, history: list[Metrics]) -> None:
        self.file, self.history = file, history
        self.in_step = False  # whether the file has just these lines; only `save` makes it so

    def add(self, metrics: Metrics) -> None:
        """If its line cannot be written, `save` makes up for that."""
        self.history.append(metrics)
        if self.in_step:
            try:
                with self.file.open("ab") as file:
                    file.write(_line(metrics))
            except OSError:
                self.in_step = False

    def save(self) -> None:
        """Bring every line to the disk. Where it can, it keeps the file, for `tail -f`."""
        if self.in_step:
            try:
                with self.file.open("ab") as file:
                    return os.fsync(file.fileno())
            except OSError:
                self.in_step = False
        storage.write_whole(self.file, b"".join(map(_line, self.history)))
        self.in_step = True


def read_history(file: Path, iterations: int) -> list[Metrics]:
    """What is left of the first lines. A power cut drops the last, or cuts them, or leaves NULs."""
    found = {}
    for line in re.split(rb"[\n\0]+", file.read_bytes() if file.is_file() else b""):
        try:
            entry = json.loads(line)
            if entry["iteration"] <= iterations and entry["steps"] >= 0:
                found[entry["iteration"]] = entry
        except (ValueError, TypeError, KeyError):
            continue
    return [found[iteration] for iteration in sorted(found)]


def _line(metrics: Metrics) -> bytes:
    return json.dumps(metrics).encode() + b"\n"
