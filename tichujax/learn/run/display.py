"""What a run shows: a spinner while it compiles, then a progress bar.

In a log file, a pipe or a notebook without ipywidgets, nothing can be redrawn, so it prints
a line now and then.
"""

import contextlib
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from tichujax.learn.learner import Metrics, evaluation_opponent
from tichujax.support.errors import printable

_LINE_SECONDS = 15.0


class Display:
    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(quiet=quiet, markup=False, highlight=False, emoji=False)
        widgets = self.console.is_jupyter and find_spec("ipywidgets") is not None
        self.live = not quiet and (widgets if self.console.is_jupyter else self.console.is_terminal)
        self.progress: Progress | None = None

    def say(self, *lines: str) -> None:
        for line in lines:
            self.console.print(printable(line), soft_wrap=True)

    def warn(self, problem: str) -> None:
        """Even when quiet."""
        print(f"warning: {printable(problem)}", file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def waiting(self, task: str) -> Iterator[None]:
        began = time.monotonic()
        if not self.live:
            self.say(f"{task} ...")
        columns = SpinnerColumn(), TextColumn(task), TimeElapsedColumn()
        with self._progress(*columns, transient=True) as progress:
            progress.add_task(task)
            yield
        self.say(f"{task} took {time.monotonic() - began:.0f} s")

    @contextlib.contextmanager
    def bar(self, total: int, decimals: int = 0) -> Iterator[None]:
        self.decimals = decimals
        self.total, self.began, self.printed = total, time.monotonic(), time.monotonic()
        self.first_steps: int | None = None
        columns = BarColumn(bar_width=None), TextColumn("{task.description}", markup=False)
        with self._progress(*columns, expand=True) as self.progress:
            self.task = self.progress.add_task("", total=total)
            yield

    def update(self, history: list[Metrics]) -> None:
        assert self.progress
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
            if "exploitability_sampling" in scored:
                parts[-1] += f" (sampling {scored['exploitability_sampling']:.3g})"
        text = "  ".join(parts)
        self.progress.update(self.task, completed=steps, description=text)

        # On a terminal, the measurements stay on the screen above the bar.
        overdue = now - self.printed > _LINE_SECONDS or steps == self.total
        if scored is last or (overdue and not self.live):
            self.say(f"{last['steps']:>12,} steps  {parts[-1] if self.live else text}")
            self.printed = now

    def _progress(self, *columns: object, **options: bool) -> Progress:
        return Progress(
            *columns,  # type: ignore[arg-type]
            console=self.console if self.live else Console(quiet=True),
            disable=not self.live,
            refresh_per_second=4,
            **options,  # type: ignore[arg-type]
        )
