"""A tournament's standings as tables, CSV files and a heat map."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tichujax.arena.tournament import Standings
from tichujax.core import Env
from tichujax.support import storage
from tichujax.support.errors import printable

FILES = ("scores.csv", "standings.csv", "scores.png")

# Where a spreadsheet would see a formula begin. In many countries it parts cells at ";".
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-+=@])')


def as_text(env: Env, standings: Standings) -> str:
    """Tables in Markdown, which also reads well in a terminal."""

    def plus_minus(mean: float, interval: float) -> str:
        return f"{mean:+.{env.decimals}f} ± {interval:.{env.decimals}f}"

    names = list(standings.results)
    scores, wins = [["points a round", *names, "total", "rank", "rating"]], [["games won", *names]]
    for a, row in standings.results.items():
        cells = (plus_minus(row[b].mean, row[b].ci95) if b in row else "" for b in names)
        total, rating = plus_minus(*standings.totals[a]), plus_minus(*standings.ratings[a])
        scores.append([a, *cells, total, str(standings.ranks[a]), rating])
        rates = (
            f"{row[b].win_rate:.1%} ± {row[b].win_rate_ci95:.1%}" if b in row else "" for b in names
        )
        wins.append([a, *rates])

    styles = [["for a seat in a round", *names, "people"]]
    for event in env.event_names:
        rates = (f"{standings.styles[a][event]:.3f}" for a in names)
        people = f"{env.spec.human_rates[event]:.3f}" if event in env.spec.human_rates else ""
        styles.append([event.replace("_", " "), *rates, people])
    return "\n\n".join(markdown(table) for table in (scores, wins, styles) if len(table) > 1)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell).replace("|", "\\|") for cell in row] for row in rows]
    first, *widths = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    lines = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in cells]
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def save(standings: Standings, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    scores_file, standings_file, picture = (folder / name for name in FILES)
    pairs = [
        {"agent": a, "opponent": b, **vars(result)}
        for a, row in standings.results.items()
        for b, result in row.items()
    ]
    agents = [
        {"agent": a, "rank": standings.ranks[a]}
        | dict(zip(("total", "total_ci95"), standings.totals[a], strict=True))
        | dict(zip(("rating", "rating_ci95"), standings.ratings[a], strict=True))
        | standings.styles[a]
        for a in standings.results
    ]
    _write_csv(scores_file, pairs)
    _write_csv(standings_file, agents)
    _draw_heat_map(picture, standings)


def _write_csv(path: Path, rows: Iterable[dict]) -> None:
    rows, text = list(rows), io.StringIO()
    lines = [list(rows[0]), *([row[column] for column in rows[0]] for row in rows)]
    csv.writer(text).writerows(map(_cell, line) for line in lines)
    storage.write_whole(path, text.getvalue().encode())


def _cell(value: object) -> object:
    """Text stays text in a spreadsheet, and a number a number."""
    return _FORMULA.sub(r"\1'", printable(value)) if isinstance(value, str) else value


def _draw_heat_map(path: Path, standings: Standings) -> None:
    from matplotlib.figure import Figure

    names = list(standings.results)
    means = np.array(
        [[row[b].mean if b in row else np.nan for b in names] for row in standings.results.values()]
    )
    side, limit = 3 + 0.7 * len(names), max(np.nanmax(np.abs(means)), 1)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.add_subplot(title="points a round of each row against each column")
    axes.imshow(means, cmap="RdBu", vmin=-limit, vmax=limit)
    labels = [printable(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), labels, parse_math=False)
    for (row, column), mean in np.ndenumerate(means):
        if row != column:
            colour = "white" if abs(mean) > 0.6 * limit else "black"
            shown = f"{mean:+.{int(limit < 10)}f}"
            axes.text(column, row, shown, ha="center", va="center", color=colour)
    storage.save_figure(path, figure)
