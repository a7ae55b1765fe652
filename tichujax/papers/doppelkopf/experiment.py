"""The paper's training, and then PPO against its agent."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import numpy as np

from tichujax import storage
from tichujax.agents import load_agent
from tichujax.arena import Result, evaluate
from tichujax.arena.report import markdown
from tichujax.errors import TichujaxError
from tichujax.papers.doppelkopf import agent as linear
from tichujax.papers.doppelkopf.features import NAMES
from tichujax.papers.doppelkopf.games import SIMPLE, recorded, self_play
from tichujax.papers.doppelkopf.regression import Regression
from tichujax.papers.settings import PaperConfig
from tichujax.records import Tally

_TABLES, _AGENT = "tables.md", "linear.safetensors"
_MATCHES = (
    ("linear", "rule"),
    ("rule", "random"),
    *(("PPO", b) for b in ("random", "linear", "rule")),
)


@dataclass(frozen=True, kw_only=True)
class DoppelkopfPaper(PaperConfig):
    """Fit the paper's linear agent to records and to its own games, and play PPO against it."""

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
        self.require("rule_games", "batch_games", "deals", at_least=1)
        self.require("batches", at_least=0)
        self.require("discount", at_least=0, at_most=1)

    def run(self, say: Callable[[str], None]) -> str:
        out = storage.folder_for_results(self.out, (_TABLES, _AGENT), self.overwrite)
        agents = {name: load_agent(name, SIMPLE) for name in ("random", "rule")}
        agents["PPO"] = load_agent(self.ppo, SIMPLE)
        regression, key = Regression(self.discount), jax.random.key(self.seed)
        weights, scores = {}, [["linear agent against random", "examples", *_RESULT_TITLES]]

        for batch in range(self.batches + 1):
            stage, games_key = (
                f"batch {batch}" if batch else "records",
                jax.random.fold_in(key, batch),
            )
            if batch:
                say(f"playing {stage} of {self.batches} ...")
                regression.add(self_play(agents["linear"], games_key, self.batch_games))
            elif self.data:
                self._add_records(regression, say)
            else:
                say("playing the rule agent's games ...")
                regression.add(self_play(agents["rule"], games_key, self.rule_games))
            agents["linear"] = fitted = regression.agent()
            weights[stage] = np.asarray(fitted.weights)
            result = evaluate(SIMPLE, fitted, agents["random"], self.deals, self.seed)
            scores.append([f"after {stage}", f"{regression.examples:,}", *_cells(result)])

        matches = [["one against three", *_RESULT_TITLES]]
        for a, b in _MATCHES:
            say(f"{a} against {b} ...")
            result = evaluate(SIMPLE, agents[a], agents[b], self.deals, self.seed)
            matches.append([f"{a} against {b}", *_cells(result)])
        table = [["weight, in card points", *weights]]
        table += [
            [name, *(f"{w[i]:+.2f}" for w in weights.values())] for i, name in enumerate(NAMES)
        ]

        text = "\n\n".join(map(markdown, (table, scores, matches))) + "\n"
        out = storage.made(out, "doppelkopf-paper")
        storage.write_whole(out / _TABLES, text.encode())
        linear.write(out / _AGENT, fitted)
        say(f"saved {_TABLES} and {_AGENT} in {out}")
        return text

    def _add_records(self, regression: Regression, say: Callable[[str], None]) -> None:
        regression.add(recorded(self.data, tally := Tally()))
        left_out = (
            f"left out: {tally.unfit:,} solos, weddings, unfinished or other games, "
            f"{tally.damaged:,} damaged, {tally.bad_files:,} unreadable files"
            + f"; the first problem: {tally.first_problem}"
            * bool(tally.first_problem)
        )
        if not tally.rounds:
            raise TichujaxError(f"--data holds no normal game of Doppelkopf ({left_out})")
        say(f"using {tally.rounds:,} recorded games ({left_out})")


_RESULT_TITLES = ("points a round", "games won")


def _cells(result: Result) -> list[str]:
    points = f"{result.mean:+.2f} ± {result.ci95:.2f}"
    return [points, f"{result.win_rate:.1%} ± {result.win_rate_ci95:.1%}"]
