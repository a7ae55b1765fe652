"""The thesis's open questions on other games: transfer from Tichu, and PPO against DQN.

Every run gets the same CPU time, and its schedules follow that clock. So a cheaper network takes
more steps, and no run repeats bit for bit.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import jax
import numpy as np

from tichujax.agents import load_agent
from tichujax.agents.networks.contract import architecture_of
from tichujax.arena import evaluate
from tichujax.arena.report import markdown
from tichujax.arena.results import estimate
from tichujax.compute.ops import on_cpu
from tichujax.core import make
from tichujax.learn.dqn import DQNConfig
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.runner import SelfPlayLearner
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.progress import Progress
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

_FROM_TICHU, _CONTROL = "PPO from Tichu", "PPO, that network anew"
_SHARES = np.array([0, 1 / 8, 1 / 4, 1 / 2, 1])  # of a run, after which it is evaluated
_NOMINAL_STEPS = 3_000_000  # This only sets for how long a copied policy waits for its critic.
_FINE_TUNING = 0.003  # The default learning rate would erase what was copied.

_Runs = np.ndarray  # [seeds, _SHARES, 2]: the lead over the rule agent, and the steps so far


@dataclass(frozen=True, kw_only=True)
class TransferExperiment(Resumable):
    """Train PPO, DQN and PPO from Tichu's weights for the same CPU time, in several games."""

    files = ("transfer.png",)

    games: tuple[str, ...] = (
        "tichu",
        "threechu",
        "tientsin",
        "doudizhu_simple",
        "wizard",
        "doppelkopf",
    )
    """The games in which PPO and DQN are compared. Each needs a rule agent."""
    transfer_to: tuple[str, ...] = ("threechu", "tientsin", "doudizhu_simple", "wizard")
    """Those of --games in which PPO also starts from an agent for Tichu."""
    seconds: float = 40
    """The CPU time of each run, after compiling. On an accelerator it is the wall time."""
    seeds: int = 3
    """How many runs each curve has."""
    deals: int = 2000
    """How many duplicate deals each evaluation plays against the rule agent."""
    num_envs: int = 2048
    """How many games are played in parallel in training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("seconds", at_least=0.001, at_most=MOST)
        self.require("seeds", "deals", at_least=2, at_most=MOST)
        if not self.games:
            raise TichujaxError("--games needs at least one game")

    def run(self, progress: Progress) -> Results:
        rules = {game: load_agent("rule", make(game)) for game in self.games}  # It may be refused.
        curves: dict[str, dict[str, _Runs]] = {game: {} for game in rules}
        for game in curves:
            for name, config in self._configs(game):
                progress.say(f"{game}: {name} ...")
                add = partial(self._add_run, cache(config.settled().learner))
                none = np.zeros((0, len(_SHARES), 2))
                curves[game][name] = progress.repeat(f"{game}: {name}", none, self.seeds, add)
        return Results(_table(curves, self.seconds), partial(_plot, curves, self.seconds))

    def _configs(self, game: str) -> Iterator[tuple[str, PPOConfig | DQNConfig]]:
        ppo = PPOConfig(game=game, num_envs=self.num_envs, total_steps=_NOMINAL_STEPS)
        yield "PPO", ppo
        yield "DQN", DQNConfig(game=game, num_envs=self.num_envs, total_steps=_NOMINAL_STEPS)
        if game not in self.transfer_to:
            return
        if make(game).spec.extends:
            yield (
                _FROM_TICHU,
                replace(ppo, init="pretrained-small@tichu", learning_rate=_FINE_TUNING),
            )
            return
        # Only inner layers fit another game's network, so a control shows what they add.
        copied = replace(ppo, init="pretrained-v3@tichu", network=ppo.settled().network).settled()
        widths = architecture_of(copied.transfer().agent.network).hidden
        yield _FROM_TICHU, copied
        yield _CONTROL, replace(copied, init=None, hidden=widths)

    def _add_run(self, shared: Callable[[], SelfPlayLearner], number: int, runs: _Runs) -> _Runs:
        """Train with one more seed. The seeds share a learner, so that it is compiled once."""
        learner, seed = shared(), (self.seed + number) % 2**32
        clock, rule = time.process_time if on_cpu() else time.time, load_agent("rule", learner.env)
        carry = learner.start(learner.initial_network(), learner.architecture, seed)
        learner.iterate(carry, 0, 0.0, seed)  # This compiles, so it is not timed.
        curve, spent, steps = [], 0.0, 0
        for share in _SHARES:
            while spent < share * self.seconds:
                began = clock()
                carry, metrics = learner.iterate(carry, 0, spent / self.seconds, seed)
                spent, steps = spent + clock() - began, steps + int(metrics["steps"])
            agent = jax.device_put(jax.device_get(learner.agent(carry)))
            curve.append((evaluate(learner.env, agent, rule, self.deals, self.seed).mean, steps))
        return np.concatenate([runs, [curve]])


def _table(curves: dict[str, dict[str, _Runs]], seconds: float) -> str:
    rows = [["game", "learner", "untrained", f"after {seconds:g} s", "less PPO's", "steps"]]
    for game, arms in curves.items():
        digits = max(make(game).decimals, 1)
        for name, runs in arms.items():
            first, last = runs[:, 0, 0], runs[:, -1, 0]
            scores = map(estimate, (first, last, last - arms["PPO"][:, -1, 0]))
            cells = [f"{mean:+.{digits}f} ± {interval:.{digits}f}" for mean, interval in scores]
            cells[-1] = "" if name == "PPO" else cells[-1]
            rows.append([game, name, *cells, f"{runs[:, -1, 1].mean():,.0f}"])
    key = "Cells are points a round against the rule agent, with 95% intervals over the seeds."
    return f"{markdown(rows)}\n\n{key}"


def _plot(curves: dict[str, dict[str, _Runs]], seconds: float, folder: Path) -> None:
    from matplotlib.figure import Figure

    rows, lines = -(-len(curves) // 3), {}
    figure = Figure(figsize=(10, 1 + 2.6 * rows), layout="constrained")
    for number, (game, arms) in enumerate(curves.items(), start=1):
        axes = figure.add_subplot(rows, 3, number, title=game)
        for name, runs in arms.items():
            times, scores = seconds * _SHARES, runs[..., 0]
            (lines[name],) = axes.plot(times, scores.mean(0), ".-")
            axes.fill_between(times, scores.min(0), scores.max(0), alpha=0.2)
        axes.set_ylim(bottom=min(runs[:, 1:, 0].min() for runs in arms.values()))
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("CPU-seconds of training; a band spans the seeds")
    figure.supylabel("points a round against the rule agent")
    storage.save_figure(folder / "transfer.png", figure)
