"""A scorecard as tables for a paper, in Markdown or LaTeX."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tichujax.arena.ladder.protocols import has_teams, protocol_for
from tichujax.arena.ladder.scores import Scorecard
from tichujax.arena.report import markdown
from tichujax.arena.results import Result
from tichujax.core import Env
from tichujax.support.errors import printable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


class _Table(NamedTuple):
    caption: str
    rows: list[list[str]]


def as_markdown(env: Env, card: Scorecard) -> str:
    tables = (f"{table.caption}\n\n{markdown(table.rows)}" for table in _tables(env, card))
    return "\n\n".join([printable(_heading(card)), *tables])


def as_latex(env: Env, card: Scorecard) -> str:
    """For the booktabs package."""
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


def _tables(env: Env, card: Scorecard) -> Iterator[_Table]:
    def points(mean: float, ci95: float) -> str:
        return f"{mean:+.{env.decimals}f}" + _interval(ci95, f".{env.decimals}f")

    def cells(result: Result) -> list[str]:
        won = f"{result.win_rate:.1%}" + _interval(result.win_rate_ci95, ".1%")
        return [points(result.mean, result.ci95), won]

    def listing(head: str, games: str, results: Mapping[str, Result]) -> list[list[str]]:
        rows = ([name, *cells(result)] for name, result in results.items())
        return [[head, "points a round", f"{games} won"], *rows]

    ladder, protocol = card.method.ladder, protocol_for(env)
    parts = env.part_names if len(env.part_names) > 1 else ()
    rows = listing("against", "games", {rung: figures.result for rung, figures in ladder.items()})
    rows[0] += map(_spoken, parts)
    for row, figures in zip(rows[1:], ladder.values(), strict=True):
        row += (points(*figures.parts[part]) for part in parts)
    yield _Table("The ladder" + ", and where the points come from" * bool(parts) + ".", rows)

    if calls := ladder[protocol.anchor].calls:
        rows = [["against", *(head for call in calls for head in (_spoken(call), "won"))]]
        for rung, figures in ladder.items():
            shares = (share for call in figures.calls.values() for share in call)
            rows.append([rung, *("" if math.isnan(x) else f"{x:.1%}" for x in shares)])
        yield _Table("The share of hands that call, and of those calls that are won.", rows)

    for role in env.role_names:
        if results := {rung: f.roles[role] for rung, f in ladder.items() if role in f.roles}:
            yield _Table(f"As {_spoken(role)}.", listing("against", "games", results))

    if card.method.matches:
        caption = f"Whole matches, {2 * card.match_deals:,} against each."
        yield _Table(caption, listing("against", "matches", card.method.matches))

    as_team = f"against {protocol.anchor}" + f" as {protocol.team_role}s" * bool(protocol.team_role)
    if card.method.partners:
        caption = f"With an unfamiliar partner, {as_team}."
        yield _Table(caption, listing("partner", "games", card.method.partners))

    if card.cross_play:
        rows = [["points a round", *card.cross_play]]
        rows += ([a, *(cells(r)[0] for r in row.values())] for a, row in card.cross_play.items())
        seating = f"as partners, {as_team}" if has_teams(env) else "against each other"
        yield _Table(f"Cross-play: row and column {seating}, with intervals over the deals.", rows)


def _interval(half: float, style: str) -> str:
    return "" if math.isnan(half) else f" ± {half:{style}}"


def _spoken(name: str) -> str:
    return name.replace("_", " ")
