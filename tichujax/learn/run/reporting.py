"""Reporting a run's metrics: in its log file, on the console, to TensorBoard and as plots."""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from rich import progress
from rich.console import Console

from tichujax.learn.evaluation import EXPLOITABILITIES
from tichujax.learn.learner import Metrics, evaluation_opponent
from tichujax.support import storage
from tichujax.support.errors import printable

_LINE_SECONDS = 15.0


# The log file


class Log:
    """The metrics of all iterations, in memory and as one line each in a file."""

    def __init__(self, file: Path, history: list[Metrics]) -> None:
        self.file, self.history = file, history
        self.in_sync = False  # whether the file has just these lines; only `save` makes it so

    def add(self, metrics: Metrics) -> None:
        """Append the metrics. If their line cannot be written now, `save` writes it later."""
        self.history.append(metrics)
        if self.in_sync:
            try:
                with self.file.open("ab") as file:
                    file.write(_line(metrics))
            except OSError:
                self.in_sync = False

    def save(self) -> None:
        """Bring every line to the disk, by appending if possible, so that `tail -f` works."""
        if self.in_sync:
            try:
                with self.file.open("ab") as file:
                    return os.fsync(file.fileno())
            except OSError:
                self.in_sync = False
        storage.write_whole(self.file, b"".join(map(_line, self.history)))
        self.in_sync = True


def read_history(file: Path, iterations: int) -> list[Metrics]:
    """Return the readable metrics of the first `iterations`.

    A power cut may have dropped the last lines, cut one short, or left NUL bytes.
    """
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


# The console


class Display:
    """Shows a spinner while a run compiles, and then a progress bar.

    A log file, a pipe or a notebook without ipywidgets cannot be redrawn, so there it prints a line
    now and then.
    """

    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(quiet=quiet, markup=False, highlight=False, emoji=False)
        widgets = self.console.is_jupyter and find_spec("ipywidgets") is not None
        self.live = not quiet and (widgets if self.console.is_jupyter else self.console.is_terminal)
        self.bars: progress.Progress | None = None

    def say(self, *lines: str) -> None:
        for line in lines:
            self.console.print(printable(line), soft_wrap=True)

    def warn(self, problem: str) -> None:
        """Print a warning, even if the display is quiet."""
        print(f"warning: {printable(problem)}", file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def waiting(self, task: str) -> Iterator[None]:
        """Show a spinner while the body runs, and then how long it took."""
        began = time.monotonic()
        if not self.live:
            self.say(f"{task} ...")
        columns = progress.SpinnerColumn(), progress.TextColumn(task), progress.TimeElapsedColumn()
        with self._progress(*columns, transient=True) as spinner:
            spinner.add_task(task)
            yield
        self.say(f"{task} took {time.monotonic() - began:.0f} s")

    @contextlib.contextmanager
    def bar(self, total: int, decimals: int = 0) -> Iterator[None]:
        """Show a progress bar over `total` steps while the body runs."""
        self.decimals = decimals
        self.total, self.began, self.printed = total, time.monotonic(), time.monotonic()
        self.first_steps: int | None = None
        text = progress.TextColumn("{task.description}", markup=False)
        with self._progress(progress.BarColumn(bar_width=None), text, expand=True) as self.bars:
            self.task = self.bars.add_task("", total=total)
            yield

    def update(self, history: list[Metrics]) -> None:
        """Show the progress, the speed and the latest evaluation."""
        assert self.bars
        if not history:
            return
        last, now = history[-1], time.monotonic()
        steps = min(last["steps"], self.total)
        if self.first_steps is None:
            self.first_steps = steps
        parts = [f"{steps / self.total:4.0%}"]
        if steps > self.first_steps:
            left = (now - self.began) * (self.total - steps) / (steps - self.first_steps)
            parts += [f"{last['steps_per_second']:,} steps/s"]
            parts += [f"{timedelta(seconds=round(left))} left"]
        other = evaluation_opponent(history)
        if scored := next((entry for entry in reversed(history) if f"vs_{other}" in entry), None):
            mean, interval = scored[f"vs_{other}"], scored[f"vs_{other}_ci95"] or 0
            parts += [f"vs {other} {mean:+.{self.decimals}f} ± {interval:.{self.decimals}f}"]
            if "exploitability" in scored:
                parts[-1] += f"  exploitability {scored['exploitability']:.3g}"
            for form in ("sampling", "pool"):
                if f"exploitability_{form}" in scored:
                    parts[-1] += f" ({form} {scored[f'exploitability_{form}']:.3g})"
        text = "  ".join(parts)
        self.bars.update(self.task, completed=steps, description=text)

        # On a terminal, the evaluations stay on the screen above the bar.
        overdue = now - self.printed > _LINE_SECONDS or steps == self.total
        if scored is last or (overdue and not self.live):
            self.say(f"{last['steps']:>12,} steps  {parts[-1] if self.live else text}")
            self.printed = now

    def _progress(self, *columns: progress.ProgressColumn, **options: bool) -> progress.Progress:
        return progress.Progress(
            *columns,
            console=self.console if self.live else Console(quiet=True),
            disable=not self.live,
            refresh_per_second=4,
            **options,  # type: ignore[arg-type]
        )


# TensorBoard


def event_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("events.out.tfevents.*"))


@contextlib.contextmanager
def board(folder: Path, history: list[Metrics]) -> Iterator[Callable[[Metrics], None]]:
    """Yield a function that writes metrics. The files start anew from `history`, so none repeat."""
    from tensorboardX import SummaryWriter

    def add(metrics: Metrics) -> None:
        rounds, events = metrics.get("rounds"), metrics.get("events", {})
        rates = {name: count / rounds for name, count in events.items()} if rounds else {}
        for tag, value in _scalars(metrics | {"events": rates}):
            writer.add_scalar(tag, value, metrics["steps"])

    for file in event_files(folder):
        file.unlink()
    with SummaryWriter(str(folder.resolve()), flush_secs=5) as writer:
        for metrics in history:
            add(metrics)
        yield add


def _scalars(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{name}/")
        elif value is not None and name != "steps":
            yield prefix + name, value


# Plots


def draw_curve(path: Path, history: list[Metrics], title: str) -> None:
    """Plot the evaluation score, any exploitability, and the losses."""
    from matplotlib.figure import Figure  # not pyplot, which would take over a notebook's backend

    exact = [name for name in EXPLOITABILITIES if any(name in entry for entry in history)]
    heights = (2, 2, 1) if exact else (2, 1)
    figure = Figure(figsize=(7, 2 * len(heights) + 2), layout="constrained")
    top, *middle, bottom = figure.subplots(len(heights), sharex=True, height_ratios=heights)

    def series(name: str) -> np.ndarray:
        """Return two rows: the steps in millions, and the values of this metric."""
        points = [(entry["steps"] / 1e6, entry[name]) for entry in history if name in entry]
        return np.array(points, float).reshape(-1, 2).T

    other = evaluation_opponent(history)
    (steps, score), (_, interval) = series(f"vs_{other}"), series(f"vs_{other}_ci95")
    opponent = other if other == "opponent" else f"{other} agent"
    top.axhline(0, color="grey", linewidth=0.8)
    top.plot(steps, score, marker="o")
    top.fill_between(steps, score - interval, score + interval, alpha=0.2)
    top.set(title=title, ylabel=f"points a round against the {opponent}")
    for axes in middle:
        for name in exact:
            axes.plot(*series(name), marker="o", label=EXPLOITABILITIES[name])
        axes.set(ylabel="exploitability", yscale="log")
        axes.legend(frameon=False)
    for name in history[-1]:
        if name.endswith("loss"):
            bottom.plot(*series(name), label=name.replace("_", " "))
    bottom.set(xlabel="million steps")
    losses = bottom.get_legend_handles_labels()
    figure.legend(*losses, loc="outside lower center", ncols=3, frameon=False)

    storage.save_figure(path, figure)


def draw_events(path: Path, histories: dict[str, list[Metrics]]) -> None:
    """Plot how often each of the game's events occurs in a round, over the course of some runs."""
    from matplotlib.figure import Figure

    names = list(next(iter(histories.values()))[-1]["events"])
    rows = -(-len(names) // 4)
    figure = Figure(figsize=(11, height := 1 + 2 * rows))
    # The margins are set by hand, since fitting so many plots takes seconds.
    figure.subplots_adjust(0.08, 0.6 / height, 0.98, 1 - 0.7 / height, wspace=0.3, hspace=0.4)
    for number, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, 4, number, title=name.replace("_", " "))
        for label, history in histories.items():
            table = np.array([(e["steps"], e["events"][name], e["rounds"]) for e in history], float)
            # The games all start together, so only a long stretch has whole rounds in it.
            stretches = np.clip(table[:, 2].sum() // 20_000, 1, min(30, len(table)))
            parts = np.array_split(table, int(stretches))
            rates = [part[:, 1].sum() / max(part[:, 2].sum(), 1) for part in parts]
            axes.plot([part[:, 0].mean() / 1e6 for part in parts], rates, ".-", label=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="upper center", ncols=4)
    figure.supxlabel("million steps")
    figure.supylabel("a round, over all seats")
    storage.save_figure(path, figure)
