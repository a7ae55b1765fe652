"""AIVAT's figures for a match."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from tichujax.agents import Agent
from tichujax.arena import evaluate
from tichujax.arena.lineup import Side
from tichujax.arena.players.loading import listed
from tichujax.arena.results import Games, points_of, ratio
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.core.solvable import Solvable
from tichujax.games.holdem import Holdem
from tichujax.solve.asking import Asked
from tichujax.solve.luck import holdem, small
from tichujax.support.errors import TichujaxError

_MOST_SURPRISES = 0.01  # the share of games in which rounding may explain an unforeseen move


@dataclass(frozen=True)
class Score:
    """How the first side did, by AIVAT."""

    mean: float  # its points a round
    ci95: float  # half the width of the 95% confidence interval
    deviation: float  # of one round's estimate, from the mean of its seat
    plain_deviation: float  # of one round's result, likewise
    knows_strategy: bool  # if not, only the luck of the cards is taken out


def aivat(env: Env | str, first: Side, second: Side, deals: int = 5000, seed: int = 0) -> Score:
    """The match that `evaluate` plays, scored by AIVAT. Only the first side's strategy is used."""
    if not isinstance(deals, Integral):
        raise TichujaxError("AIVAT needs fair random deals: give their number")
    scorer = Aivat(make(env), first)
    evaluate(env, first, second, deals, seed, scorer.add)
    return scorer.score()


class Aivat:
    """Scores the games of a match as they are played."""

    def __init__(self, env: Env, first: Side) -> None:
        self.env = env = inner_game(env)
        if not isinstance(env, Holdem | Solvable) or (env.seatings.sum(1) != 1).any():
            raise TichujaxError(
                f"AIVAT is for holdem and for games that can be solved, with each seat for itself, "
                f"not for {env.full_id}"
            )
        member = listed(first)[0]
        asked = Asked.of(member, env) if isinstance(member, Agent) else None
        self.known = asked if asked and asked.is_exact else None
        kind = holdem if isinstance(env, Holdem) else small
        self.estimates: Callable[[Games], np.ndarray] = kind.estimator(env, self.known)
        self.found: list[np.ndarray] = []  # each [2, games]: by AIVAT, and plain

    def add(self, games: Games) -> None:
        estimates, plain = self.estimates(games), points_of(self.env, games.returns, games.seats)
        surprises = ~np.isfinite(estimates)
        if surprises.sum() > max(_MOST_SURPRISES * len(plain), 1):
            raise TichujaxError(
                "the first agent made moves to which its probabilities give no chance, "
                "so AIVAT cannot use them"
            )
        self.found.append(np.stack([np.where(surprises, plain, estimates), plain]))

    def score(self) -> Score:
        found = np.hstack(self.found).astype(float).reshape(2, -1, len(self.env.seatings))
        by_deal = found[0].mean(1)
        deviation, plain = np.sqrt(found.var(1).mean(1)).tolist()
        return Score(*ratio(by_deal, np.ones_like(by_deal)), deviation, plain, bool(self.known))
