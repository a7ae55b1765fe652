"""The paper's experiment: fit the linear agent, and then play PPO against it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.arena import evaluate
from tichujax.arena.report import markdown
from tichujax.papers.doppelkopf import agent as linear
from tichujax.papers.doppelkopf.agent import NAMES, LinearAgent
from tichujax.papers.doppelkopf.regression import SIMPLE, Regression, recorded, self_play
from tichujax.papers.experiment import MOST, Experiment, Results
from tichujax.papers.progress import Progress
from tichujax.records import Tally
from tichujax.support.errors import TichujaxError

_AGENT = "linear.safetensors"
_TITLES = ("points a round", "games won")


class _Fits(NamedTuple):
    moments: np.ndarray  # the last regression's
    examples: np.ndarray  # [fits]
    weights: np.ndarray  # float32[fits, NAMES]
    scores: np.ndarray  # [fits, 4]: against random, the points and wins, each with its interval


_NO_FITS = _Fits(
    np.zeros(0), np.zeros(0, np.int64), np.zeros((0, len(NAMES)), np.float32), np.zeros((0, 4))
)


@dataclass(frozen=True, kw_only=True)
class DoppelkopfPaper(Experiment):
    """Fit the paper's linear agent to records and to its own games, and play PPO against it."""

    files = (_AGENT,)

    data: tuple[str, ...] = ()
    """Records of Doppelkopf games for the first fit: files, folders and archives. Without them, the
    rule agent's games are used."""
    rule_games: int = 1000
    """How many games the rule agent plays for the first fit, if there is no --data."""
    batches: int = 5
    """How many batches of self-play follow. After each, the agent is refitted to all games."""
    batch_games: int = 10_000
    """How many games each batch of self-play has."""
    discount: float = 1.0
    """The discount factor for each trick."""
    deals: int = 5000
    """How many duplicate deals each evaluation plays."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("rule_games", "batch_games", at_least=1, at_most=MOST)
        self.require("batches", at_least=0, at_most=MOST)
        self.require("deals", at_least=2, at_most=MOST)
        self.require("discount", at_least=0, at_most=1)

    def run(self, progress: Progress) -> Results:
        random, rule, ppo = (load_agent(name, SIMPLE) for name in ("random", "rule", self.ppo))
        fits = progress.repeat("fits", _NO_FITS, 1 + self.batches, partial(self._fit, progress))
        stages = ["records", *(f"batch {batch + 1}" for batch in range(self.batches))]
        fitted = LinearAgent(jnp.asarray(fits.weights[-1]))

        weights = [["weight, in card points", *stages]]
        for name, row in zip(NAMES, fits.weights.T, strict=True):
            weights.append([name, *(f"{weight:+.2f}" for weight in row)])
        scores = [["linear agent against random", "examples", *_TITLES]]
        for stage, examples, score in zip(stages, fits.examples, fits.scores, strict=True):
            scores.append([f"after {stage}", f"{examples:,}", *_cells(score)])

        opponents = {"random": random, "linear": fitted, "rule": rule}
        pairs = [("linear", fitted, "rule"), ("rule", rule, "random")]
        pairs += [(self.ppo_name, ppo, opponent) for opponent in opponents]
        titles = [f"{name} against {opponent}" for name, _, opponent in pairs]

        def match(number: int, before: np.ndarray) -> np.ndarray:
            progress.say(f"{titles[number - 1]} ...")
            _, agent, opponent = pairs[number - 1]
            return np.vstack([before, self._score(agent, opponents[opponent])])

        played = progress.repeat("matches", _NO_FITS.scores, len(pairs), match)
        matches = [["one against three", *_TITLES]]
        matches += [[title, *_cells(score)] for title, score in zip(titles, played, strict=True)]

        tables = "\n\n".join(map(markdown, (weights, scores, matches)))
        return Results(tables, lambda folder: linear.write(folder / _AGENT, fitted))

    def _fit(self, progress: Progress, number: int, before: _Fits) -> _Fits:
        """Append fit `number`. The first uses the records, and each later one adds a batch."""
        regression, batch = Regression(self.discount), number - 1
        key = jax.random.fold_in(jax.random.key(self.seed), batch)
        if batch:
            progress.say(f"playing batch {batch} of {self.batches} ...")
            regression.moments += before.moments
            regression.examples = int(before.examples[-1])
            regression.add(self_play(regression.agent(), key, self.batch_games))
        elif self.data:
            regression.add(recorded(self.data, tally := Tally()))
            progress.say(_describe_data(tally))
        else:
            progress.say("playing the rule agent's games ...")
            regression.add(self_play(load_agent("rule", SIMPLE), key, self.rule_games))
        fitted = regression.agent()
        return _Fits(
            regression.moments,
            np.append(before.examples, regression.examples),
            np.vstack([before.weights, fitted.weights]),
            np.vstack([before.scores, self._score(fitted, load_agent("random", SIMPLE))]),
        )

    def _score(self, agent: Agent, opponent: Agent) -> list[float]:
        result = evaluate(SIMPLE, agent, opponent, self.deals, self.seed)
        return [result.mean, result.ci95, result.win_rate, result.win_rate_ci95]


def _cells(score: np.ndarray) -> list[str]:
    return ["{:+.2f} ± {:.2f}".format(*score[:2]), "{:.1%} ± {:.1%}".format(*score[2:])]


def _describe_data(tally: Tally) -> str:
    left_out = (
        f"left out: {tally.unfit:,} solos, weddings, unfinished or other games, "
        f"{tally.damaged:,} damaged, {tally.bad_files:,} unreadable files{tally.harmless}"
    )
    if tally.first_problem:
        left_out += f"; the first problem: {tally.first_problem}"
    if not tally.rounds:
        raise TichujaxError(f"--data holds no normal game of Doppelkopf ({left_out})")
    return f"using {tally.rounds:,} recorded games ({left_out})"
