"""The comparison in Nicolas Wyss's thesis: DQN and PPO, from scratch and after cloning."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tichujax.agents import load_agent
from tichujax.arena import report, tournament
from tichujax.arena.deals import check_deals
from tichujax.core import make
from tichujax.learn.bc import BCConfig
from tichujax.learn.dqn import DQNConfig
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.run.folder import RunFolder
from tichujax.learn.run.reporting import Display, draw_events
from tichujax.papers import experiment
from tichujax.papers.experiment import TABLES, Results, train_or_resume
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Settings

_EVENTS = "events.png"

# Table 4.1 of Nicolas Wyss, "Reinforcement Learning for Tichu"
_THESIS_TABLE = [
    ["in the thesis", "DQN", "DQN/BC", "PPO", "PPO/BC", "random", "rule", "total", "rank"],
    ["DQN", "", "-113", "-154", "-325", "+32", "-197", "-757", "16"],
    ["DQN/BC", "+113", "", "-29", "-191", "+168", "-136", "-75", "11"],
    ["PPO", "+154", "+29", "", "-223", "+257", "-210", "+7", "12"],
    ["PPO/BC", "+325", "+191", "+223", "", "+414", "+90", "+1243", "5"],
]


@dataclass(frozen=True, kw_only=True)
class ThesisConfig(Settings):
    """Train DQN and PPO, from scratch and after behavioural cloning, and play them in a tournament.

    To continue after a stop, run the same command again.
    """

    out: str = "runs/thesis"
    """The folder for the five runs and the results."""
    data: tuple[str, ...] = ()
    """Logs and records of human play to clone. Without them, the rule agent is cloned."""
    total_steps: int = 150_000_000
    """How many environment steps each of the four agents trains for."""
    epochs: int = 10
    """How many epochs behavioural cloning runs for."""
    deals: int = 5000
    """How many duplicate deals each pair of agents plays in the tournament."""
    num_envs: int = 4096
    """How many games are played in parallel in training."""
    evals: int = 10
    """How many times each agent is evaluated against the rule agent during training."""
    game: str = "tichu_simple"
    """The game's id and options."""
    seed: int = 0
    """The seed of training and of the deals."""

    def run(self) -> str:
        """Train whatever is still to be trained, play the tournament, and return the tables."""
        out, env, say = storage.named_folder(self.out), make(self.game), Display().say
        shared: dict[str, Any] = {"game": self.game, "seed": self.seed}
        cloning = BCConfig(**shared, data=self.data, winners_only=True, epochs=self.epochs, evals=1)
        shared |= {"total_steps": self.total_steps, "num_envs": self.num_envs}
        shared |= {"evals": self.evals, "older_opponents": 0.2}
        clone = str(out.resolve() / "clone")
        entrants = {
            "DQN": DQNConfig(**shared),
            "DQN/BC": DQNConfig(**shared, init=clone),
            "PPO": PPOConfig(**shared),
            "PPO/BC": PPOConfig(**shared, init=clone),
        }
        check_deals(self.deals)
        _check_free(out)

        if (out / "dqn-bc").exists():  # An agent has started from the clone, so it must not change.
            cloned = RunFolder(Path(clone)).read_config(BCConfig)
            if isinstance(cloned, BCConfig) and cloned.epochs != self.epochs:
                raise TichujaxError(f"{out} was started with --epochs {cloned.epochs}")
        train_or_resume(cloning, Path(clone))
        paths = {name: out / name.lower().replace("/", "-") for name in entrants}
        runs = {name: train_or_resume(config, paths[name]) for name, config in entrants.items()}
        agents = {name: run.agent for name, run in runs.items()}
        agents |= {name: load_agent(name, env) for name in ("random", "rule")}
        standings = tournament(
            env, agents, self.deals, self.seed, lambda a, b: say(f"{a} against {b} ...")
        )
        tables = f"{report.as_text(env, standings)}\n\n{report.markdown(_THESIS_TABLE)}\n"
        histories = {name: run.metrics for name, run in runs.items() if run.metrics}

        def save(draft: Path) -> None:
            report.save(standings, draft)
            if env.event_names and histories:
                draw_events(draft / _EVENTS, histories)

        with folders.claimed(out):
            experiment.save_results(out, Results(tables, save), "run the same command again")
        return tables


def _check_free(out: Path) -> None:
    """Refuse a folder with results from elsewhere, since every start writes the results anew."""
    storage.folder_for_results(out)
    folders.recover(out)
    tables = storage.start_of(out / TABLES)
    if _THESIS_TABLE[0][0].encode() in tables or (not tables and (out / "ppo-bc").is_dir()):
        return
    files = (out / name for name in (TABLES, _EVENTS, *report.FILES))
    experiment.refuse_to_replace(filter(Path.exists, files), "this comparison")
