"""DouZero and DeltaDou, trained and then measured as the DouZero paper measures them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from tichujax.agents import Agent, load_agent
from tichujax.arena.duplicate import play
from tichujax.arena.results import by_deal
from tichujax.compute.compiling import key_from
from tichujax.core import make
from tichujax.learn.learner import Config
from tichujax.learn.run.loop import train
from tichujax.papers.deltadou.learner import DeltaDouConfig
from tichujax.papers.deltadou.search import with_tree
from tichujax.papers.douzero import report
from tichujax.papers.douzero.learner import DouZeroConfig
from tichujax.papers.experiment import MOST, Experiment, Results, train_or_resume
from tichujax.papers.progress import Progress

GAME = make("doudizhu_simple")

_BATCH = 500  # A match is saved after this many deals.
_STREAM = 0xD0D12  # This keeps the deals apart from those of training with the same seed.


@dataclass(frozen=True, kw_only=True)
class DouDizhuPaper(Experiment):
    """Train DouZero and DeltaDou by self-play, and print their scores beside the published ones."""

    files = ()

    ppo: str = "pretrained"
    """The agent to compare with, and to start DeltaDou from: pretrained, or a PPO run's folder."""
    network: str = "douzero"
    """DouZero's network: douzero, or douzero_paper for the paper's size."""
    douzero_steps: int = 20_000_000
    """How many environment steps DouZero trains for, for each of its two objectives."""
    deltadou_steps: int = 200_000
    """How many environment steps DeltaDou trains for."""
    simulations: int = 48
    """How many simulations DeltaDou's search runs for each move."""
    deals: int = 10_000
    """How many deals each match plays, once from each side."""
    search_deals: int = 10_000
    """How many deals a match plays if one of its agents searches."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("douzero_steps", "deltadou_steps", at_least=1)
        self.require("simulations", at_least=1, at_most=1024)
        self.require("deals", "search_deals", at_least=2, at_most=MOST)

    def run(self, progress: Progress) -> Results:
        agents = {name: load_agent(name, GAME) for name in ("random", "rule")}
        agents[report.PPO] = load_agent(self.ppo, GAME)
        with_tree(agents[report.PPO], GAME, simulations=self.simulations)  # This checks the agent.
        configs = self._configs()
        # This is saved at once, so that after a stop --resume still replaces the old runs.
        overwrites = progress.once("begun", np.zeros(0), partial(np.array, [self.overwrite])).any()

        def mark_replaced(folder: str, _: object) -> None:
            progress.once(folder, np.zeros(0), partial(np.zeros, 0))

        steps = {}
        for name, (folder, config) in configs.items():
            path = progress.file.parent / folder
            if overwrites and folder not in progress.steps:
                run = train(config, path, overwrite=True, on_metrics=partial(mark_replaced, folder))
            else:
                run = train_or_resume(config, path)
            agents[name], steps[name] = run.agent, run.metrics[-1]["steps"]

        searching = partial(with_tree, agents[report.POLICY], GAME, simulations=self.simulations)
        agents |= {report.BLIND: searching(pool=0), report.DELTADOU: searching()}
        scores = {}
        for pair in report.MATCHES:
            deals = self.search_deals if pair[0] in report.SEARCHING else self.deals
            title = " against ".join(pair)
            progress.say(f"{title} ...")
            scores[pair] = self._scores(progress, title, [agents[name] for name in pair], deals)
        return Results(report.tables(GAME, scores, steps, self.ppo_name), lambda folder: None)

    def _configs(self) -> dict[str, tuple[str, Config]]:
        """Return each run's folder and config. None evaluates, so none meets the rule agent."""
        shared: dict[str, Any] = {"seed": self.seed, "evals": 0}
        douzero = partial(
            DouZeroConfig, network=self.network, total_steps=self.douzero_steps, **shared
        )
        deltadou = DeltaDouConfig(
            init=self.ppo, simulations=self.simulations, total_steps=self.deltadou_steps, **shared
        )
        return {
            report.ADP: ("douzero-adp", douzero(objective="adp")),
            report.WP: ("douzero-wp", douzero(objective="wp")),
            report.POLICY: ("deltadou", deltadou.settled()),
        }

    def _scores(self, progress: Progress, title: str, sides: list[Agent], deals: int) -> np.ndarray:
        """Return a match's scores as `by_deal` does. It may take hours, so each batch is saved."""
        size = min(deals, _BATCH)
        stream = jax.random.fold_in(key_from(np.uint32(self.seed)), _STREAM)

        def batch(number: int, so_far: np.ndarray) -> np.ndarray:
            keys = jax.vmap(partial(jax.random.fold_in, stream))(so_far.shape[1] + np.arange(size))
            (games,) = play(GAME, sides[0], sides[1], keys, number)
            return np.hstack([so_far, by_deal(GAME, games)])

        return progress.repeat(title, np.zeros((3, 0)), -(-deals // size), batch)[:, :deals]
