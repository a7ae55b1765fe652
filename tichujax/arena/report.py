"""Reports of matches, tournaments and benchmarks, as text, CSV files and a heat map."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from tichujax.arena.duplicate import Standings
from tichujax.arena.ladder import Scorecard, has_teams, protocol_for
from tichujax.arena.results import Breakdown, Result
from tichujax.core import Env
from tichujax.support import storage
from tichujax.support.errors import printable

FILES = ("scores.csv", "standings.csv", "scores.png")

# This finds where a spreadsheet would see a formula. In many countries ";" separates cells.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-+=@])')

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


def summary(env: Env, a: str, b: str, result: Result) -> str:
    """Return the result of a match between the sides `a` and `b` as one line."""
    line = f"{a} against {b}: {score(env, result)} (95%; {result.rounds:,} rounds of {env.full_id})"
    return printable(line)


def details(env: Env, figures: Breakdown) -> Iterator[str]:
    """Yield the lines that break a result down by role, member, source of points and call."""
    roles = {f"as {_spoken(role)}": result for role, result in figures.roles.items()}
    for label, result in (roles | figures.members).items():
        yield f"  {printable(label)}: {score(env, result)} ({result.rounds:,} rounds)"
    if len(figures.parts) > 1:
        parts = (f"{_spoken(name)} {_points(env, *x, 1)}" for name, x in figures.parts.items())
        yield f"  points from: {', '.join(parts)}"
    calls = [
        f"{_spoken(name)} on {rate:.1%} of hands, {won:.0%} won" if rate else f"no {_spoken(name)}"
        for name, (rate, won) in figures.calls.items()
    ]
    if calls:
        yield f"  its calls: {'; '.join(calls)}"


def score(env: Env, result: Result) -> str:
    """Return a result's points and its share of games won, in words."""
    points = _points(env, result.mean, result.ci95, least_places=1)
    return f"{points} points a round, and {_won(result)} of games won"


def as_text(env: Env, standings: Standings) -> str:
    """Return a tournament's standings as Markdown tables, which also read well in a terminal."""
    names = list(standings.results)
    scores, wins = [["points a round", *names, "total", "rank", "rating"]], [["games won", *names]]
    for a, row in standings.results.items():
        cells = (_points(env, row[b].mean, row[b].ci95) if b in row else "" for b in names)
        total, rating = _points(env, *standings.totals[a]), _points(env, *standings.ratings[a])
        scores.append([a, *cells, total, str(standings.ranks[a]), rating])
        wins.append([a, *(_won(row[b]) if b in row else "" for b in names)])

    styles = [["for a seat in a round", *names, "people"]]
    for event in env.event_names:
        rates = (f"{standings.styles[a][event]:.3f}" for a in names)
        people = f"{env.spec.human_rates[event]:.3f}" if event in env.spec.human_rates else ""
        styles.append([_spoken(event), *rates, people])
    members = [["by a pool's member", "points a round"]]
    for a, b in itertools.permutations(names, 2):
        for label, result in standings.members[a].get(b, {}).items():
            members.append([f"{a} against {b}: {label}", _points(env, result.mean, result.ci95)])
    tables = scores, wins, members, styles
    return "\n\n".join(markdown(table) for table in tables if len(table) > 1)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """Return rows as a Markdown table with aligned columns. The first row is the head."""
    cells = [[printable(cell).replace("|", "\\|") for cell in row] for row in rows]
    first, *widths = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    lines = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in cells]
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def save(standings: Standings, folder: Path) -> None:
    """Write a tournament's `FILES` into the folder."""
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


def _write_csv(path: Path, rows: list[dict]) -> None:
    text = io.StringIO()
    lines = [list(rows[0]), *([row[column] for column in rows[0]] for row in rows)]
    csv.writer(text).writerows(map(_cell, line) for line in lines)
    storage.write_whole(path, text.getvalue().encode())


def _cell(value: object) -> object:
    """Escape text that a spreadsheet would run as a formula. Numbers stay numbers."""
    return _FORMULA.sub(r"\1'", printable(value)) if isinstance(value, str) else value


def _draw_heat_map(path: Path, standings: Standings) -> None:
    from matplotlib.figure import Figure

    names = list(standings.results)
    rows = standings.results.values()
    means = np.array([[row[b].mean if b in row else np.nan for b in names] for row in rows])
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


def as_markdown(env: Env, card: Scorecard) -> str:
    """Return a benchmark's scorecard as Markdown tables."""
    tables = (f"{caption}\n\n{markdown(rows)}" for caption, rows in _tables(env, card))
    return "\n\n".join([printable(_heading(card)), *tables])


def as_latex(env: Env, card: Scorecard) -> str:
    """Return a benchmark's scorecard as LaTeX tables, for the booktabs package."""
    lines = []
    for caption, rows in _tables(env, card):
        head, *body = (f"  {' & '.join(map(_escaped, row))} \\\\" for row in rows)
        lines += [
            r"\begin{table}\centering",
            rf"\caption{{{_escaped(f'{caption} {_heading(card)}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
            *(r"  \toprule", head, r"  \midrule", *body, r"  \bottomrule"),
            "\\end{tabular}\n\\end{table}\n",
        ]
    return "\n".join(lines).rstrip()


def _escaped(text: str) -> str:
    plain = "".join(_LATEX.get(sign, sign) for sign in printable(text))
    return re.sub(r"^-(?=\d)", "$-$", plain)


def _heading(card: Scorecard) -> str:
    protocol = f"Protocol {card.protocol}" if card.complete else f"NOT protocol {card.protocol}"
    samples = f"{len(card.agents)} seeds" if len(card.agents) > 1 else "the deals"
    unchecked = [name for name, positions in card.checked.items() if not positions]
    return (
        f"{protocol}: {card.deals:,} duplicate deals of {card.game} for each figure of "
        f"{', '.join(card.agents)}. ± is the 95% interval over {samples}."
        + (f" Not checked with resample: {', '.join(unchecked)}." if unchecked else "")
    )


def _tables(env: Env, card: Scorecard) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield the caption and rows of each table that the scorecard has figures for."""

    def listing(head: str, games: str, results: Mapping[str, Result]) -> list[list[str]]:
        rows = ([name, _points(env, r.mean, r.ci95), _won(r)] for name, r in results.items())
        return [[head, "points a round", f"{games} won"], *rows]

    ladder, protocol = card.method.ladder, protocol_for(env, card.protocol)
    parts = env.part_names if len(env.part_names) > 1 else ()
    rows = listing("against", "games", {rung: figures.result for rung, figures in ladder.items()})
    rows[0] += map(_spoken, parts)
    for row, figures in zip(rows[1:], ladder.values(), strict=True):
        row += (_points(env, *figures.parts[part]) for part in parts)
    yield "The ladder, and where the points come from." if parts else "The ladder.", rows

    if calls := ladder[protocol.anchor].calls:
        rows = [["against", *(head for call in calls for head in (_spoken(call), "won"))]]
        for rung, figures in ladder.items():
            shares = (share for call in figures.calls.values() for share in call)
            rows.append([rung, *("" if math.isnan(x) else f"{x:.1%}" for x in shares)])
        yield "The share of hands that call, and of those calls that are won.", rows

    for role in env.role_names:
        if results := {rung: f.roles[role] for rung, f in ladder.items() if role in f.roles}:
            yield f"As {_spoken(role)}.", listing("against", "games", results)

    if card.method.matches:
        caption = f"Whole matches, {2 * card.match_deals:,} against each."
        yield caption, listing("against", "matches", card.method.matches)

    as_team = f"against {protocol.anchor}"
    if protocol.team_role:
        as_team += f" as {protocol.team_role}s"
    if card.method.partners:
        caption = f"With an unfamiliar partner, {as_team}."
        yield caption, listing("partner", "games", card.method.partners)

    if card.cross_play:
        rows = [["points a round", *card.cross_play]]
        for a, results in card.cross_play.items():
            rows.append([a, *(_points(env, r.mean, r.ci95) for r in results.values())])
        seating = f"as partners, {as_team}" if has_teams(env) else "against each other"
        yield f"Cross-play: row and column {seating}, with intervals over the deals.", rows


def _points(env: Env, mean: float, ci95: float, least_places: int = 0) -> str:
    """Return a score as "+1.5 ± 0.3". A single deal has no interval."""
    style = f".{max(env.decimals, least_places)}f"
    return f"{mean:+{style}}" + _interval(ci95, style)


def _won(result: Result) -> str:
    return f"{result.win_rate:.1%}" + _interval(result.win_rate_ci95, ".1%")


def _interval(half: float, style: str) -> str:
    return "" if math.isnan(half) else f" ± {half:{style}}"


def _spoken(name: str) -> str:
    return printable(name.replace("_", " "))
