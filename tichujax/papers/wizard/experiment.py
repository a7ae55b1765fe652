"""The paper's protocol: episodes of training games, each followed by a test on the same deals."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents import load_agent
from tichujax.arena.duplicate import Games, play
from tichujax.games.wizard import Wizard, WizardState
from tichujax.papers.experiment import MOST, Experiment, Results
from tichujax.papers.progress import Progress
from tichujax.papers.wizard import agent, report
from tichujax.papers.wizard.agent import Bidder, new_bidder, trained
from tichujax.papers.wizard.estimators import ESTIMATORS
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS
from tichujax.papers.wizard.outcomes import Outcomes, outcomes
from tichujax.papers.wizard.report import ENTRANTS, Entrant, Findings, Scores, Test
from tichujax.papers.wizard.tricks import TrickPlayer, fitted_evaluator, new_evaluator

_ENV = Wizard(PLAYERS)
_AGENTS = "agents"
_PLACEHOLDER: Any = 0  # It stands for an array where only a pytree's structure matters.


class _Learning(NamedTuple):
    bidders: dict[Entrant, Bidder]  # by unmixed entrant, stacked for 0 to 15 rounds bid by rule
    bids: dict[Entrant, np.ndarray]  # in each test so far: int8[tests, 16, games, rounds]


class _Run(NamedTuple):
    player: TrickPlayer
    bidders: dict[Entrant, Bidder]
    tests: list[Test]

    def agent_of(self, entrant: Entrant) -> agent.PaperAgent:
        bidder = jax.tree.map(itemgetter(entrant.rule_rounds), self.bidders[entrant.unmixed])
        return agent.PaperAgent(bidder, self.player)


@dataclass(frozen=True, kw_only=True)
class WizardPaper(Experiment):
    """Train the paper's bid estimators against three rule agents, and compare them with PPO."""

    files = (*report.PICTURES, _AGENTS)

    runs: int = 3
    """How many times the experiment is repeated, with other deals. The results pool all runs."""
    episodes: int = 10
    """How many episodes of training each run has. A test precedes the first, and follows each."""
    games: int = 500
    """How many training games each episode has."""
    deals: int = 100
    """How many deals each test plays, each in four seatings."""
    samples: int = 8
    """How many times the hidden cards are sampled for each card that is played."""
    evaluator_rounds: int = 100_000
    """How many rounds between rule agents the value network for card play is fitted to."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("runs", "episodes", "games", "evaluator_rounds", at_least=1, at_most=MOST)
        self.require("deals", at_least=2, at_most=MOST)
        self.require("samples", at_least=1, at_most=1024)

    def run(self, progress: Progress) -> Results:
        def measure_ppo() -> tuple[np.ndarray, Array]:
            ppo, rule = load_agent(self.ppo, _ENV), load_agent("rule", _ENV)
            progress.say(f"{self.ppo_name} against three rule agents ...")
            batches = list(play(_ENV, ppo, rule, self.runs * self.deals, self.seed))
            keys = jnp.concatenate([games.keys for games in batches])
            return np.concatenate(list(map(points_by_round, batches))), jax.random.key_data(keys)

        points, keys = progress.once("ppo", (_PLACEHOLDER,) * 2, measure_ppo)
        by_ppo, test_keys = Scores.of(points), jax.random.wrap_key_data(keys).reshape(self.runs, -1)
        runs = [self._run_once(run, keys, progress) for run, keys in enumerate(test_keys)]
        pooled = jax.tree.map(lambda *by_run: np.concatenate(by_run), *(run.tests for run in runs))
        findings = Findings(pooled, self.games, by_ppo, self.ppo_name)

        def save(folder: Path) -> None:
            report.draw(findings, folder)
            (folder / _AGENTS).mkdir(exist_ok=True)
            for entrant in ENTRANTS:
                name = str(entrant).lower().replace(" ", "-")
                agent.write(folder / _AGENTS / f"{name}.safetensors", runs[0].agent_of(entrant))

        return Results(report.as_text(findings), save)

    def _run_once(self, run: int, test_keys: Array, progress: Progress) -> _Run:
        label = f"run {run + 1} of {self.runs}"
        run_key = jax.random.fold_in(jax.random.key(self.seed), run)
        evaluator_key, start_key, *episode_keys = jax.random.split(run_key, 2 + self.episodes)

        def prepare() -> tuple[TrickPlayer, Outcomes]:
            progress.say(f"{label}: fitting the evaluator, and playing the test deals ...")
            fitted = fitted_evaluator(evaluator_key, self.evaluator_rounds)
            player = TrickPlayer(fitted, self.samples)
            return player, outcomes(player, test_keys, np.arange(len(test_keys)) % PLAYERS)

        blank = TrickPlayer(jax.eval_shape(new_evaluator, run_key), self.samples)
        like = blank, Outcomes(*[_PLACEHOLDER] * 4)
        player, test = progress.once(f"{label}, test", like, prepare)

        def episode(number: int, before: _Learning) -> _Learning:
            progress.say(f"{label}: episode {number} of {self.episodes} ...")
            keys = jax.random.split(episode_keys[number - 1], self.games + 1)
            seats = np.asarray(jax.random.randint(keys[0], (self.games,), 0, PLAYERS))
            games = outcomes(player, keys[1:], seats)
            bidders = {e: _trained(b, games, e.separate) for e, b in before.bidders.items()}
            bids = {e: np.vstack([before.bids[e], [_bids(b, test)]]) for e, b in bidders.items()}
            return _Learning(bidders, bids)

        bidders = {e: _new_bidders(e.estimator, start_key) for e in ENTRANTS if not e.mixed}
        start = _Learning(bidders, {e: np.stack([_bids(b, test)]) for e, b in bidders.items()})
        bidders, bids = progress.repeat(f"{label}, learning", start, self.episodes, episode)
        tests = [{e: _scores(test, bids[e][n]) for e in bids} for n in range(self.episodes + 1)]
        return _Run(player, bidders, tests)


@partial(jax.jit, static_argnums=0)
def _new_bidders(estimator: str, key: Array) -> Bidder:
    rule_rounds = jnp.arange(ROUNDS + 1, dtype=jnp.int32)
    return jax.vmap(partial(new_bidder, ESTIMATORS[estimator], key))(rule_rounds)


# These two take the stacked bidders of one entrant.
_trained = jax.jit(jax.vmap(trained, (0, None, None)), static_argnums=2)
_bids = jax.jit(jax.vmap(Bidder.bids, (0, None)))


def _scores(games: Outcomes, bids: np.ndarray) -> list[Scores]:
    game, number = np.indices(games.rule_bid.shape)
    return [Scores.of(np.asarray(games.points)[game, number, own]) for own in bids]


def points_by_round(games: Games) -> np.ndarray:
    """Return the games' points as float32[games, rounds, seats], with the first agent as seat 0."""
    return np.asarray(_replayed(games.keys, games.actions, games.seats.argmax(1)))


@jax.jit
@jax.vmap
def _replayed(key: Array, actions: Array, seat: Array) -> Array:
    def step(game: tuple[WizardState, Array], action: Array) -> tuple:
        state, points = game
        after = _ENV.step(state, action)
        return (after, points.at[state.round - 1].add(after.rewards)), None

    start = _ENV.reset(key), jnp.zeros((ROUNDS, PLAYERS), jnp.float32)
    return jnp.roll(jax.lax.scan(step, start, actions)[0][1], -seat, 1)
