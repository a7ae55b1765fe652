"""The experiment's entrants and their scores, as tables and as the paper's figures."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tichujax.arena.report import markdown
from tichujax.arena.results import estimate
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS
from tichujax.support import storage
from tichujax.support.errors import printable

# The paper's Table 1 gives the last round in which a mixed agent bids by rule, for SEP and TOG.
_RULE_ROUNDS = {"LR": (6, 14), "MLP": (10, 8), "RBF": (10, 10), "NGnet": (9, 6)}


class Entrant(NamedTuple):
    """An entrant is one of the paper's 16 agents."""

    estimator: str
    separate: bool  # It has an estimator for each round (SEP), or else one for all (TOG).
    mixed: bool  # It bids by rule in the early rounds.

    @property
    def rule_rounds(self) -> int:
        return _RULE_ROUNDS[self.estimator][not self.separate] if self.mixed else 0

    @property
    def unmixed(self) -> "Entrant":
        return self._replace(mixed=False)

    @property
    def variant(self) -> str:
        variant = "SEP" if self.separate else "TOG"
        return f"{variant} mixed" if self.mixed else variant

    def __str__(self) -> str:
        return f"{self.estimator} {self.variant}"


ENTRANTS = [
    Entrant(estimator, separate, mixed)
    for mixed in (False, True)
    for separate in (True, False)
    for estimator in _RULE_ROUNDS
]


class Scores(NamedTuple):
    """The scores of one seat among rule agents. Each row is a deal's mean over its seatings."""

    wins: np.ndarray  # [deals]: a tie for the best total is shared
    points: np.ndarray  # [deals]: the mean for a round
    round_wins: np.ndarray  # [deals, rounds]
    exact_bids: np.ndarray  # [deals, rounds]

    @classmethod
    def of(cls, points: np.ndarray) -> "Scores":
        """Score int[games, rounds, seats], where seat 0 is ours and a deal's games are adjacent."""
        own = points[..., 0]
        by_game = _share_of_win(points.sum(1)), own.sum(1) / ROUNDS, _share_of_win(points), own > 0
        return cls(*(x.reshape(-1, PLAYERS, *x.shape[1:]).mean(1) for x in by_game))


Test: TypeAlias = dict[Entrant, list[Scores]]  # by unmixed entrant, and then by rounds bid by rule


class Findings(NamedTuple):
    """These are the scores of all entrants in every test, and those of PPO."""

    tests: list[Test]  # before training, and after each episode
    episode_games: int
    ppo: Scores
    ppo_name: str

    def scores(self, entrant: Entrant, test: int = -1) -> Scores:
        return self.tests[test][entrant.unmixed][entrant.rule_rounds]

    @property
    def rule_bidding(self) -> Scores:
        return self.tests[-1][ENTRANTS[0]][ROUNDS]


def _share_of_win(points: np.ndarray) -> np.ndarray:
    best = points == points.max(-1, keepdims=True)
    return best[..., 0] / best.sum(-1)


PICTURES = ("by_game.png", "by_round.png", "rule_rounds.png")

_VARIANTS = {"SEP": "one for each round (SEP)", "TOG": "one for all rounds (TOG)"}
_UNMIXED = [entrant for entrant in ENTRANTS if not entrant.mixed]
_NUMBERS = np.arange(1, ROUNDS + 1)


def as_text(findings: Findings) -> str:
    """Return the tables of the final scores and of exact bids by round, in Markdown."""
    entrants = [(str(entrant), findings.scores(entrant)) for entrant in ENTRANTS]
    others = [("rule bidding", findings.rule_bidding), (findings.ppo_name, findings.ppo)]
    games = [["against three rule agents", "games won", "points a round", "exact bids"]]
    for name, scores in entrants + others:
        points = "{:+.1f} ± {:.1f}".format(*estimate(scores.points))
        games.append([name, _share(scores.wins), points, _share(scores.exact_bids.mean(1))])

    compared = [max(entrants, key=lambda named: named[1].wins.mean()), *others]
    rounds = [["exact bids in round", *(name for name, _ in compared)]]
    for number in _NUMBERS:
        rounds.append([str(number), *(_share(s.exact_bids[:, number - 1]) for _, s in compared)])
    return f"{markdown(games)}\n\n{markdown(rounds)}"


def _share(by_deal: np.ndarray) -> str:
    return "{:.1%} ± {:.1%}".format(*estimate(by_deal))


def draw(findings: Findings, folder: Path) -> None:
    """Save the `PICTURES` in this folder."""
    for name, make in zip(PICTURES, (_by_game, _by_round, _by_rule_rounds), strict=True):
        figure = make(findings)
        entries = figure.axes[0].get_legend_handles_labels()
        legend = figure.legend(*entries, loc="outside upper center", ncols=6)
        legend.get_texts()[-1].set(text=printable(findings.ppo_name), parse_math=False)
        storage.save_figure(folder / name, figure)


def _by_game(findings: Findings) -> Figure:
    """Plot the win rate during training, as in the paper's Figures 3, 4, 7 and 8."""
    titles = _VARIANTS | {f"{x} mixed": f"{x}, with rule bidding at first" for x in _VARIANTS}
    figure, panels = _panels(titles, "training games", "games won", rows=2)
    tests = np.arange(len(findings.tests))
    for entrant in ENTRANTS:
        wins = [findings.scores(entrant, test).wins for test in tests.tolist()]
        _plot(panels[entrant.variant], findings.episode_games * tests, wins, entrant.estimator)
    _add_levels(panels, findings)
    return figure


def _by_round(findings: Findings) -> Figure:
    """Plot the rounds won, as in the paper's Figures 5 and 6, and the exact bids below them."""
    titles = _VARIANTS | {f"{variant} exact": "" for variant in _VARIANTS}
    figure, panels = _panels(titles, "round", "rounds won", rows=2)
    panels["SEP exact"].set_ylabel("exact bids")

    def add(variant: str, scores: Scores, name: str, **style: str) -> None:
        _plot(panels[variant], _NUMBERS, scores.round_wins.T, name, **style)
        _plot(panels[f"{variant} exact"], _NUMBERS, scores.exact_bids.T, name, **style)

    for entrant in _UNMIXED:
        add(entrant.variant, findings.scores(entrant), entrant.estimator)
    for variant in _VARIANTS:
        add(variant, findings.rule_bidding, "rule bidding", color="grey", linestyle="--")
        add(variant, findings.ppo, "PPO", color="black")
        panels[variant].axhline(1 / PLAYERS, color="grey", linewidth=0.6)
    return figure


def _by_rule_rounds(findings: Findings) -> Figure:
    """Plot the win rate against the number of rounds bid by rule, as in the paper's Figure 9."""
    figure, panels = _panels(_VARIANTS, "rounds bid by rule", "games won", rows=1)
    for entrant in _UNMIXED:
        wins = [scores.wins for scores in findings.tests[-1][entrant]]
        _plot(panels[entrant.variant], np.arange(ROUNDS + 1), wins, entrant.estimator)
    _add_levels(panels, findings)
    return figure


def _panels(
    titles: dict[str, str], xlabel: str, ylabel: str, rows: int
) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure(figsize=(9, 0.8 + 2.8 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, sharex=True, sharey="row", squeeze=False)
    for axes, title in zip(grid.flat, titles.values(), strict=True):
        axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.label_outer()
    return figure, dict(zip(titles, grid.flat, strict=True))


def _plot(
    axes: Axes, x: np.ndarray, samples: Iterable[np.ndarray], name: str, **style: Any
) -> None:
    means, intervals = np.transpose([estimate(by_deal) for by_deal in samples])
    (line,) = axes.plot(x, means, marker=".", label=name, **style)
    axes.fill_between(x, means - intervals, means + intervals, color=line.get_color(), alpha=0.1)


def _add_levels(panels: dict[str, Axes], findings: Findings) -> None:
    for axes in panels.values():
        axes.axhline(findings.rule_bidding.wins.mean(), color="grey", ls="--", label="rule bidding")
        axes.axhline(findings.ppo.wins.mean(), color="black", label="PPO")
        axes.axhline(1 / PLAYERS, color="grey", linewidth=0.6)
