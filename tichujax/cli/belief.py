"""`tichujax belief`: learn where the hidden cards tend to be, and measure how well that went."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from tyro.conf import Positional, arg

from tichujax import load_agent, make
from tichujax.agents import Agent
from tichujax.agents.search import load_belief
from tichujax.agents.search.learned import FORMAT, write_belief
from tichujax.arena.positions import placing
from tichujax.cli.terminal import choose, parse
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.core import Env
from tichujax.learn.belief import BeliefConfig, learn_belief
from tichujax.play.opinion import check_resample
from tichujax.support import storage
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import Settings, check_seed

_JOBS = {
    "train": "learn from an agent's games where the hidden cards tend to be",
    "measure": "compare how well a belief and resample place the hidden cards",
}
_LINES = 20  # of progress


@dataclass(frozen=True)
class TrainFlags(BeliefConfig):
    """Learn from an agent's games against itself where the hidden cards tend to be."""

    agent: Annotated[Positional[str], arg(metavar="AGENT")] = "pretrained"
    """Whose play it learns to read."""
    game: str = "tichu"
    """The game's id."""
    out: str = "belief.safetensors"
    """The file, for `AGENT+search:belief=FILE`. It is kept up to date as the belief learns."""
    overwrite: bool = False
    """Replace a belief that is there."""


@dataclass(frozen=True)
class MeasureFlags(Settings):
    """Compare how well a belief and resample place the hidden cards, in new games."""

    belief: Annotated[Positional[str], arg(metavar="FILE")] = "pretrained"
    """From `tichujax belief train`; by default the one that is shipped for the game."""
    agent: str = "pretrained"
    """Who plays the games."""
    game: str = "tichu"
    """The game's id."""
    games: int = 2048
    """One choice is taken from each."""
    seed: int = 0
    """For the games."""


def main(argv: Sequence[str]) -> None:
    job, rest = choose(_JOBS, argv, "belief", "Beliefs about the hidden cards, for search.")
    if job == "train":
        _train(parse(TrainFlags, rest, "belief train"))
    else:
        _measure(parse(MeasureFlags, rest, "belief measure"))


def _train(flags: TrainFlags) -> None:
    file = storage.expanded(flags.out)
    if file.exists() and not storage.holds(file, FORMAT):
        raise TichujaxError(f"{file} exists and holds no belief: give --out a new file's name")
    folder = storage.folder_for_results(file.parent, [file.name], flags.overwrite)
    env, agent = _game_and_agent(flags)
    storage.made(folder, FORMAT)
    print(f"learning from {printable(flags.agent)} in {env.full_id}\n    games    loss  CPU-s")
    lines = 0
    for lesson in learn_belief(env, agent, flags):
        if not np.isfinite(lesson.loss):
            raise TichujaxError("the belief has diverged: try a lower --learning-rate")
        write_belief(file, lesson.belief)
        if (due := min(_LINES * lesson.games // flags.games, _LINES) + 1) > lines:
            print(f"{lesson.games:9,}{lesson.loss:8.4f}{time.process_time():7.0f}", flush=True)
            lines = due
    print(f"saved {printable(str(file))}")


def _measure(flags: MeasureFlags) -> None:
    flags.require("games", at_least=2, at_most=1e7)
    check_seed(flags.seed)
    env, agent = _game_and_agent(flags)
    belief: Any = load_belief(flags.belief, env)
    print(f"{flags.games:,} games of {printable(flags.agent)} in {env.full_id}, with 95% intervals")
    print(f"{'':42}resample  belief      difference")
    for name, found in placing(belief, agent, flags.games, flags.seed).items():
        (even, learned), gains = found.mean(0), found[:, 1] - found[:, 0]
        ci95 = 1.96 * gains.std(ddof=1) / len(gains) ** 0.5
        print(f"{name:42}{even:8.3f}{learned:8.3f}{gains.mean():+8.3f} ± {ci95:.3f}")


def _game_and_agent(flags: TrainFlags | MeasureFlags) -> tuple[Env, Agent]:
    use_a_device_for_each_core()
    env = make(flags.game)
    check_resample(env, "a belief")
    return env, load_agent(flags.agent, env)
