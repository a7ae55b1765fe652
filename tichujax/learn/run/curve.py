"""A run's plots."""

from pathlib import Path

import numpy as np

from tichujax.learn.evaluation import EXPLOITABILITIES
from tichujax.learn.learner import Metrics, evaluation_opponent
from tichujax.support import storage


def draw_curve(path: Path, history: list[Metrics], title: str) -> None:
    """The score, any exploitability, and the losses."""
    from matplotlib.figure import Figure  # not pyplot, which would take over a notebook's backend

    exact = {
        name: label for name, label in EXPLOITABILITIES.items() if any(name in e for e in history)
    }
    heights = (2, 2, 1) if exact else (2, 1)
    figure = Figure(figsize=(7, 2 * len(heights) + 2), layout="constrained")
    top, *middle, bottom = figure.subplots(len(heights), sharex=True, height_ratios=heights)

    def series(name: str) -> np.ndarray:
        """[2, n]: millions of steps, and the values."""
        points = [(entry["steps"] / 1e6, entry[name]) for entry in history if name in entry]
        return np.array(points, float).reshape(-1, 2).T

    other = evaluation_opponent(history)
    (steps, score), (_, interval) = series(f"vs_{other}"), series(f"vs_{other}_ci95")
    is_named = other != "opponent"
    top.axhline(0, color="grey", linewidth=0.8)
    top.plot(steps, score, marker="o")
    top.fill_between(steps, score - interval, score + interval, alpha=0.2)
    top.set(title=title, ylabel=f"points a round against the {other}" + " agent" * is_named)
    for axes in middle:
        for name, label in exact.items():
            axes.plot(*series(name), marker="o", label=label)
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
    """How often each kind of play, pass and call occurs in a round, through some runs."""
    from matplotlib.figure import Figure

    names = list(next(iter(histories.values()))[-1]["events"])
    rows = -(-len(names) // 4)
    figure = Figure(figsize=(11, height := 1 + 2 * rows))
    # By hand, since fitting so many plots automatically takes seconds.
    figure.subplots_adjust(0.08, 0.6 / height, 0.98, 1 - 0.7 / height, wspace=0.3, hspace=0.4)
    for number, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, 4, number, title=name.replace("_", " "))
        for label, history in histories.items():
            table = np.array([(e["steps"], e["events"][name], e["rounds"]) for e in history], float)
            # The games all start together, so only a long stretch has whole rounds in it.
            parts = np.array_split(
                table, int(np.clip(table[:, 2].sum() // 20_000, 1, min(30, len(table))))
            )
            rates = [part[:, 1].sum() / max(part[:, 2].sum(), 1) for part in parts]
            axes.plot([part[:, 0].mean() / 1e6 for part in parts], rates, ".-", label=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="upper center", ncols=4)
    figure.supxlabel("million steps")
    figure.supylabel("a round, over all seats")
    storage.save_figure(path, figure)
