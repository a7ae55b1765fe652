"""The experiment's entrants, and how each did."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tichujax.arena.results import ratio
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS

# Table 1 of the paper: up to which round a mixed agent bids by rule, SEP and then TOG
_RULE_ROUNDS = {"LR": (6, 14), "MLP": (10, 8), "RBF": (10, 10), "NGnet": (9, 6)}


class Entrant(NamedTuple):
    estimator: str
    separate: bool  # an estimator for each round, or one for all
    mixed: bool

    @property
    def rule_rounds(self) -> int:
        return _RULE_ROUNDS[self.estimator][not self.separate] if self.mixed else 0

    @property
    def unmixed(self) -> "Entrant":
        return self._replace(mixed=False)

    @property
    def way(self) -> str:
        return ("SEP" if self.separate else "TOG") + " mixed" * self.mixed

    def __str__(self) -> str:
        return f"{self.estimator} {self.way}"


ENTRANTS = [
    Entrant(estimator, separate, mixed)
    for mixed in (False, True)
    for separate in (True, False)
    for estimator in _RULE_ROUNDS
]


class Scores(NamedTuple):
    """Of one seat among rule agents. The first axis is the deals, each a mean over its seatings."""

    wins: Any  # [deals]: a tie for the best total is shared
    points: Any  # [deals]: a round
    round_wins: Any  # [deals, rounds]
    exact_bids: Any  # [deals, rounds]

    @classmethod
    def of(cls, points: np.ndarray) -> "Scores":
        """From int[games, rounds, seats], with the seat first and a deal's seatings together."""
        own = points[..., 0]
        by_game = _share_of_win(points.sum(1)), own.sum(1) / ROUNDS, _share_of_win(points), own > 0
        return cls(*(x.reshape(-1, PLAYERS, *x.shape[1:]).mean(1) for x in by_game))


Test: TypeAlias = dict[Entrant, list[Scores]]  # by unmixed entrant, and then by rounds bid by rule


class Findings(NamedTuple):
    tests: list[Test]  # before training, and after each episode
    episode_games: int
    ppo: Scores
    ppo_name: str

    def scores(self, entrant: Entrant, test: int = -1) -> Scores:
        return self.tests[test][entrant.unmixed][entrant.rule_rounds]

    @property
    def rule_bidding(self) -> Scores:
        return self.tests[-1][ENTRANTS[0]][ROUNDS]


def mean(by_deal: np.ndarray) -> tuple[float, float]:
    """With half its 95% interval."""
    return ratio(by_deal, np.ones(len(by_deal)))


def _share_of_win(points: np.ndarray) -> np.ndarray:
    best = points == points.max(-1, keepdims=True)
    return best[..., 0] / best.sum(-1)
