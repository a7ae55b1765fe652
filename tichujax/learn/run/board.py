"""A run's metrics as TensorBoard event files."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tichujax.learn.learner import Metrics
from tichujax.support.errors import TichujaxError


def check_installed() -> None:
    if not find_spec("tensorboardX"):
        raise TichujaxError(
            'TensorBoard output needs an extra: in a clone, pip install ".[tensorboard]"'
        )


def event_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("events.out.tfevents.*"))


class Board:
    """Starts anew from `history`, so that a resumed run shows no iteration twice."""

    def __init__(self, folder: Path, history: list[Metrics]) -> None:
        from tensorboardX import SummaryWriter

        for file in event_files(folder):
            file.unlink()
        self.writer = SummaryWriter(str(folder.resolve()), flush_secs=5)
        for metrics in history:
            self.add(metrics)

    def add(self, metrics: Metrics) -> None:
        rounds, events = metrics.get("rounds"), metrics.get("events", {})
        rates = {name: count / rounds for name, count in events.items()} if rounds else {}
        for tag, value in _scalars(metrics | {"events": rates}):
            self.writer.add_scalar(tag, value, metrics["steps"])

    def close(self) -> None:
        self.writer.close()


def _scalars(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{name}/")
        elif value is not None and name != "steps":
            yield prefix + name, value
