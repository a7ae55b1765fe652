"""The paper's protocol: episodes of training games, each followed by the same test deals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax import storage
from tichujax.agents import load_agent
from tichujax.arena.duplicate import Games, play
from tichujax.games.wizard import Wizard, WizardState
from tichujax.papers.settings import PaperConfig
from tichujax.papers.wizard import agent, evaluator, report
from tichujax.papers.wizard.bidding import Bidder, new_bidder, trained
from tichujax.papers.wizard.estimators import ESTIMATORS
from tichujax.papers.wizard.findings import ENTRANTS, Entrant, Findings, Scores
from tichujax.papers.wizard.hands import PLAYERS, ROUNDS
from tichujax.papers.wizard.outcomes import Outcomes, outcomes
from tichujax.papers.wizard.tricks import TrickPlayer

_ENV = Wizard(PLAYERS)
_AGENTS = "agents"


@dataclass(frozen=True, kw_only=True)
class WizardPaper(PaperConfig):
    """Train the paper's bid estimators against three rule agents, and compare them with PPO."""

    runs: int = 3
    """How often it is all repeated, with other deals. The results are of all runs together."""
    episodes: int = 10
    """Of training. There is a test before the first, and after each."""
    games: int = 500
    """How many training games an episode has."""
    deals: int = 100
    """How many deals a test plays, each in four seatings."""
    samples: int = 8
    """How many states are sampled for each card that is played."""
    evaluator_rounds: int = 100_000
    """To how many rounds between rule agents the evaluator of those states is fitted."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("runs", "episodes", "games", "evaluator_rounds", at_least=1)
        self.require("deals", at_least=2)
        self.require("samples", at_least=1, at_most=1024)

    def run(self, say: Callable[[str], None]) -> str:
        out = storage.folder_for_results(self.out, (*report.FILES, _AGENTS), self.overwrite)
        ppo, rule = load_agent(self.ppo, _ENV), load_agent("rule", _ENV)
        name = "PPO" if self.ppo == "pretrained" else self.ppo

        say(f"{name} against three rule agents ...")
        batches = list(play(_ENV, ppo, rule, self.runs * self.deals, self.seed))
        keys = jnp.concatenate([games.keys for games in batches]).reshape(self.runs, -1)
        by_ppo = Scores.of(np.concatenate([points_by_round(games) for games in batches]))

        runs, agents = zip(
            *(self._once(run, keys[run], say) for run in range(self.runs)), strict=True
        )
        pooled = jax.tree.map(lambda *by_run: np.concatenate(by_run), *runs)
        curves, by_rule_rounds, rule_bidding = pooled
        findings = Findings(
            self.games * np.arange(self.episodes + 1),
            dict(zip(ENTRANTS, curves, strict=True)),
            dict(zip(ENTRANTS, by_rule_rounds, strict=False)),
            rule_bidding,
            by_ppo,
        )
        out = storage.made(out, "wizard-paper")
        report.save(findings, name, out)
        (out / _AGENTS).mkdir(exist_ok=True)
        for entrant, made in zip(ENTRANTS, agents[0], strict=True):
            agent.write(out / _AGENTS / f"{entrant}.safetensors".lower().replace(" ", "-"), made)
        say(f"saved {', '.join(report.FILES)} and the first run's agents in {out}")
        return report.as_text(findings, name)

    def _once(self, run: int, test_keys: Array, say: Callable[[str], None]) -> tuple[Any, Any]:
        """The scores as `Findings` has them, but in lists by entrant; and the agents."""
        where = f"run {run + 1} of {self.runs}"
        say(f"{where}: fitting the evaluator, and playing the test deals ...")
        run_key = jax.random.fold_in(jax.random.key(self.seed), run)
        evaluator_key, start_key, *episode_keys = jax.random.split(run_key, 2 + self.episodes)
        player = TrickPlayer(evaluator.fitted(evaluator_key, self.evaluator_rounds), self.samples)
        tests = outcomes(player, test_keys, np.arange(len(test_keys)) % PLAYERS)

        # For each estimator and way, a bidder for every number of rounds that are bid by rule
        bidders = {e: _new_bidders(e.estimator, start_key) for e in ENTRANTS if not e.mixed}
        history = [{e: _scores(tests, _bids(b, tests)) for e, b in bidders.items()}]
        for episode, key in enumerate(episode_keys, 1):
            say(f"{where}: episode {episode} of {self.episodes} ...")
            keys = jax.random.split(key, self.games + 1)
            seats = np.asarray(jax.random.randint(keys[0], (self.games,), 0, PLAYERS))
            games = outcomes(player, keys[1:], seats)
            bidders = {e: _trained(b, games, e.separate) for e, b in bidders.items()}
            history.append({e: _scores(tests, _bids(b, tests)) for e, b in bidders.items()})

        def of(entrant: Entrant, table: dict[Entrant, Any]) -> Any:
            return table[entrant._replace(mixed=False)]

        curves = [[of(e, test)[e.rule_rounds] for test in history] for e in ENTRANTS]
        agents = [
            agent.PaperAgent(jax.tree.map(itemgetter(e.rule_rounds), of(e, bidders)), player)
            for e in ENTRANTS
        ]
        (by_rule,) = _scores(tests, tests.rule_bid[None])
        return (curves, list(history[-1].values()), by_rule), agents


@partial(jax.jit, static_argnums=0)
def _new_bidders(estimator: str, key: Array) -> Bidder:
    rule_rounds = jnp.arange(ROUNDS + 1, dtype=jnp.int32)
    return jax.vmap(partial(new_bidder, ESTIMATORS[estimator], key))(rule_rounds)


@partial(jax.jit, static_argnums=2)
def _trained(bidders: Bidder, games: Outcomes, separate: bool) -> Bidder:
    return jax.vmap(lambda bidder: trained(bidder, games, separate))(bidders)


@jax.jit
def _bids(bidders: Bidder, games: Outcomes) -> Array:
    return jax.vmap(lambda bidder: bidder.bids(games))(bidders)


def _scores(games: Outcomes, bids: Array) -> list[Scores]:
    game, number = np.indices(games.rule_bid.shape)
    return [Scores.of(games.points[game, number, own]) for own in np.asarray(bids)]


def points_by_round(games: Games) -> np.ndarray:
    """float32[games, rounds, seats] of the arena's games, with the first agent's seat first."""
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
