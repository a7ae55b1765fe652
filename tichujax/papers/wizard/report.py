"""The findings as tables, and as the paper's figures."""

from pathlib import Path
from typing import Any

import numpy as np

from tichujax import storage
from tichujax.arena.report import markdown
from tichujax.papers.wizard.findings import Findings, Scores, mean
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS

FILES = ("tables.md", "by_game.png", "by_round.png", "rule_rounds.png")

_WAYS = {"SEP": "one for each round (SEP)", "TOG": "one for all rounds (TOG)"}
_NUMBERS = np.arange(1, ROUNDS + 1)


def as_text(findings: Findings, ppo: str) -> str:
    final = {str(entrant): curve[-1] for entrant, curve in findings.curves.items()}
    best = max(final, key=lambda name: final[name].wins.mean())
    final |= {"rule bidding": findings.rule_bidding, ppo: findings.ppo}
    games = [["against three rule agents", "games won", "points a round", "exact bids"]]
    for name, (wins, points, _, exact) in final.items():
        games.append(
            [name, _share(wins), "{:+.1f} ± {:.1f}".format(*mean(points)), _share(exact.mean(1))]
        )
    compared = (ppo, best, "rule bidding")
    rounds = [["exact bids in round", *compared]]
    rounds += [
        [str(n), *(_share(final[a].exact_bids[:, n - 1]) for a in compared)] for n in _NUMBERS
    ]
    return f"{markdown(games)}\n\n{markdown(rounds)}\n"


def _share(by_deal: np.ndarray) -> str:
    return "{:.1%} ± {:.1%}".format(*mean(by_deal))


def save(findings: Findings, ppo: str, folder: Path) -> None:
    tables, *pictures = (folder / name for name in FILES)
    storage.write_whole(tables, as_text(findings, ppo).encode())
    for path, draw in zip(pictures, (_by_game, _by_round, _by_rule_rounds), strict=True):
        figure = draw(findings)
        lines, names = figure.axes[0].get_legend_handles_labels()
        legend = figure.legend(lines, [*names[:-1], ppo], loc="outside upper center", ncols=6)
        legend.get_texts()[-1].set_parse_math(False)
        storage.save_figure(path, figure)


def _by_game(findings: Findings) -> Any:
    """The paper's Figures 3, 4, 7 and 8."""
    titles = _WAYS | {f"{way} mixed": f"{way}, with rule bidding at first" for way in _WAYS}
    figure, panels = _panels(titles, "training games", "games won", rows=2)
    for entrant, curve in findings.curves.items():
        _plot(panels[entrant.way], findings.games, [s.wins for s in curve], entrant.estimator)
    _add_levels(panels, findings)
    return figure


def _by_round(findings: Findings) -> Any:
    """The paper's Figures 5 and 6, and below them the exact bids."""
    titles = _WAYS | {f"{way} exact": "" for way in _WAYS}
    figure, panels = _panels(titles, "round", "rounds won", rows=2)
    panels["SEP exact"].set_ylabel("exact bids")

    def add(way: str, scores: Scores, name: str, **style: str) -> None:
        _plot(panels[way], _NUMBERS, scores.round_wins.T, name, **style)
        _plot(panels[f"{way} exact"], _NUMBERS, scores.exact_bids.T, name, **style)

    for entrant, curve in findings.curves.items():
        if not entrant.mixed:
            add(entrant.way, curve[-1], entrant.estimator)
    for way in _WAYS:
        add(way, findings.rule_bidding, "rule bidding", color="grey", linestyle="--")
        add(way, findings.ppo, "PPO", color="black")
        panels[way].axhline(1 / PLAYERS, color="grey", linewidth=0.6)
    return figure


def _by_rule_rounds(findings: Findings) -> Any:
    """The paper's Figure 9, for every estimator."""
    figure, panels = _panels(_WAYS, "rounds bid by rule", "games won", rows=1)
    for entrant, scores in findings.by_rule_rounds.items():
        _plot(
            panels[entrant.way], np.arange(ROUNDS + 1), [s.wins for s in scores], entrant.estimator
        )
    _add_levels(panels, findings)
    return figure


def _panels(titles: dict[str, str], across: str, up: str, rows: int) -> tuple[Any, dict[str, Any]]:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(9, 0.8 + 2.8 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, sharex=True, sharey="row", squeeze=False)
    for axes, title in zip(grid.flat, titles.values(), strict=True):
        axes.set(title=title, xlabel=across, ylabel=up)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.label_outer()
    return figure, dict(zip(titles, grid.flat, strict=True))


def _plot(axes: Any, across: np.ndarray, samples: Any, name: str, **style: str) -> None:
    means, intervals = np.transpose([mean(by_deal) for by_deal in samples])
    (line,) = axes.plot(across, means, marker=".", label=name, **style)
    axes.fill_between(
        across, means - intervals, means + intervals, color=line.get_color(), alpha=0.1
    )


def _add_levels(panels: dict[str, Any], findings: Findings) -> None:
    for axes in panels.values():
        axes.axhline(findings.rule_bidding.wins.mean(), color="grey", ls="--", label="rule bidding")
        axes.axhline(findings.ppo.wins.mean(), color="black", label="PPO")
        axes.axhline(1 / PLAYERS, color="grey", linewidth=0.6)
