"""The paper's training, and then PPO against its agent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.arena import evaluate
from tichujax.arena.report import markdown
from tichujax.papers.doppelkopf import agent as linear
from tichujax.papers.doppelkopf.features import NAMES
from tichujax.papers.doppelkopf.games import SIMPLE, recorded, self_play
from tichujax.papers.doppelkopf.regression import Regression
from tichujax.papers.experiment import MOST, Experiment, Results
from tichujax.records import Tally
from tichujax.support.errors import TichujaxError

_AGENT = "linear.safetensors"
_TITLES = ("points a round", "games won")


@dataclass(frozen=True, kw_only=True)
class DoppelkopfPaper(Experiment):
    """Fit the paper's linear agent to records and to its own games, and play PPO against it."""

    files = (_AGENT,)

    data: tuple[str, ...] = ()
    """Records of Doppelkopf games: files, folders and archives. By default the rule agent's."""
    rule_games: int = 1000
    """How many games the rule agent plays, without --data."""
    batches: int = 5
    """How many batches of self-play follow, each with a new fit to all games so far."""
    batch_games: int = 10_000
    """How many games a batch has."""
    discount: float = 1.0
    """What a reward is worth for each trick that it lies ahead."""
    deals: int = 5000
    """How many duplicate deals each measurement plays."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("rule_games", "batch_games", at_least=1, at_most=MOST)
        self.require("batches", at_least=0, at_most=MOST)
        self.require("deals", at_least=2, at_most=MOST)
        self.require("discount", at_least=0, at_most=1)

    def run(self, say: Callable[[str], None]) -> Results:
        random, rule, ppo = (load_agent(name, SIMPLE) for name in ("random", "rule", self.ppo))
        fits, scores = {}, [["linear agent against random", "examples", *_TITLES]]
        for stage, regression in self._stages(rule, say):
            fits[stage] = fitted = regression.agent()
            scores.append(
                [f"after {stage}", f"{regression.examples:,}", *self._score(fitted, random)]
            )

        weights = [["weight, in card points", *fits]]
        by_feature = np.transpose([fit.weights for fit in fits.values()])
        for name, row in zip(NAMES, by_feature, strict=True):
            weights.append([name, *(f"{weight:+.2f}" for weight in row)])

        opponents = {"random": random, "linear": fitted, "rule": rule}
        pairs = [("linear", fitted, "rule"), ("rule", rule, "random")]
        pairs += [(self.ppo_name, ppo, opponent) for opponent in opponents]
        matches = [["one against three", *_TITLES]]
        for name, agent, opponent in pairs:
            say(f"{name} against {opponent} ...")
            matches.append([f"{name} against {opponent}", *self._score(agent, opponents[opponent])])

        tables = "\n\n".join(map(markdown, (weights, scores, matches)))
        return Results(tables, lambda folder: linear.write(folder / _AGENT, fitted))

    def _stages(self, rule: Agent, say: Callable[[str], None]) -> Iterator[tuple[str, Regression]]:
        """The regression after the records, and after each batch."""
        regression = Regression(self.discount)
        key_of = partial(jax.random.fold_in, jax.random.key(self.seed))
        if self.data:
            regression.add(recorded(self.data, tally := Tally()))
            say(_account(tally))
        else:
            say("playing the rule agent's games ...")
            regression.add(self_play(rule, key_of(0), self.rule_games))
        yield "records", regression
        for batch in range(1, self.batches + 1):
            say(f"playing batch {batch} of {self.batches} ...")
            regression.add(self_play(regression.agent(), key_of(batch), self.batch_games))
            yield f"batch {batch}", regression

    def _score(self, agent: Agent, opponent: Agent) -> list[str]:
        result = evaluate(SIMPLE, agent, opponent, self.deals, self.seed)
        points = f"{result.mean:+.2f} ± {result.ci95:.2f}"
        return [points, f"{result.win_rate:.1%} ± {result.win_rate_ci95:.1%}"]


def _account(tally: Tally) -> str:
    left_out = (
        f"left out: {tally.unfit:,} solos, weddings, unfinished or other games, "
        f"{tally.damaged:,} damaged, {tally.bad_files:,} unreadable files"
    )
    if tally.first_problem:
        left_out += f"; the first problem: {tally.first_problem}"
    if not tally.rounds:
        raise TichujaxError(f"--data holds no normal game of Doppelkopf ({left_out})")
    return f"using {tally.rounds:,} recorded games ({left_out})"
