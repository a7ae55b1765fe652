"""`tichujax search` and `belief`: measure search, and learn a belief over the hidden cards."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from tyro.conf import Positional, arg

from tichujax import load_agent, make
from tichujax.agents import Agent, with_search
from tichujax.agents.search import load_belief
from tichujax.agents.search.agent import named_search
from tichujax.agents.search.learned import FORMAT, write_belief
from tichujax.arena import evaluate
from tichujax.arena.deals import check_deals
from tichujax.arena.players.loading import baseline
from tichujax.arena.positions import placing
from tichujax.arena.results import estimate
from tichujax.arena.timing.speed import thinking_time
from tichujax.cli.terminal import choose, parse
from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.core import Env
from tichujax.learn.belief import BeliefConfig, learn_belief
from tichujax.play.opinion import check_resample
from tichujax.support import storage
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.settings import Settings, check_seed


@dataclass(frozen=True)
class SearchFlags:
    """Play an agent with search against the same agent without it, and time the search."""

    agent: Positional[str | None] = None
    """The agent that proposes moves and plays the rollouts. The default is rule, or random in a
    game without a rule agent."""
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    samples: tuple[int, ...] = (4, 16, 64)
    """How many determinizations, which are samples of the hidden cards, are drawn for a decision.
    Each number gets a row of the table."""
    candidates: int = 6
    """How many moves are compared at a decision."""
    depth: int | None = None
    """Stop a rollout after this many moves, and use the value from the agent's critic. By default a
    rollout runs to the end of the round."""
    caution: float = 1.5
    """A move replaces the agent's own only if it is better by this many standard errors."""
    min_probability: float = 0.02
    """Moves to which a trained agent gives a lower probability than this are not searched."""
    strong: Annotated[tuple[str, ...] | None, arg(metavar="[NAME=VALUE ...]")] = None
    """Measure the search that AGENT+search names, with these options or with none. The five flags
    above are then ignored."""
    deals: int = 200
    """How many duplicate deals are played for each row."""
    seed: int = 0
    """The seed of the deals."""


def run_search(argv: Sequence[str]) -> None:
    flags = parse(SearchFlags, argv, "search")
    use_a_device_for_each_core()
    env = make(flags.game)
    check_resample(env, "search")
    name = baseline(env) if flags.agent is None else flags.agent
    policy = load_agent(name, env)
    check_deals(flags.deals)
    check_seed(flags.seed)
    if flags.strong is None:
        shared = ("candidates", "depth", "caution", "min_probability")
        options = {option: getattr(flags, option) for option in shared}
        searchers = [with_search(policy, env, samples=n, **options) for n in flags.samples]
    else:
        searchers = [named_search(policy, env, ",".join(flags.strong))]
    print(f"search against plain {printable(name)} in {env.full_id}, with 95% intervals")
    print("samples  CPU-ms a decision  points a round       games won   rounds", flush=True)
    for searcher in searchers:
        seconds = thinking_time(env, searcher, flags.seed)
        result = evaluate(env, searcher, policy, flags.deals, flags.seed)
        points = f"{result.mean:+.2f} ± {result.ci95:.2f}"
        won = f"{result.win_rate:.1%} ± {result.win_rate_ci95:.1%}"
        row = f"{searcher.samples:7}{1000 * seconds:19.1f}{points:>16}{won:>16}{result.rounds:9,}"
        print(row, flush=True)


_BELIEF_COMMANDS = {
    "train": "learn from an agent's games to predict where the hidden cards are",
    "measure": "compare a belief's predictions with uniform sampling",
}
_PROGRESS_LINES = 20


@dataclass(frozen=True)
class TrainFlags(BeliefConfig):
    """Learn from an agent's self-play to predict where the hidden cards are."""

    agent: Positional[str] = "pretrained"
    """The agent whose games are learned from."""
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    out: str = "belief.safetensors"
    """The file to write, which is updated during training. Use it as AGENT+search:belief=FILE."""
    overwrite: bool = False
    """Replace a belief that is already in --out."""


@dataclass(frozen=True)
class MeasureFlags(Settings):
    """Compare how well a belief and uniform sampling predict the hidden cards, in new games."""

    belief: Positional[str] = "pretrained"
    """A file from `tichujax belief train`. The default is the belief that ships for the game."""
    agent: str = "pretrained"
    """The agent that plays the games."""
    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    games: int = 2048
    """How many games are played. One decision of each is measured."""
    seed: int = 0
    """The seed of the games."""


def run_belief(argv: Sequence[str]) -> None:
    about = "A belief predicts where the hidden cards are, so that search samples likely deals."
    command, rest = choose(_BELIEF_COMMANDS, argv, "belief", about)
    if command == "train":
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
        if (due := min(_PROGRESS_LINES * lesson.games // flags.games, _PROGRESS_LINES) + 1) > lines:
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
        (uniform, learned), gains = found.mean(0), found[:, 1] - found[:, 0]
        gain, ci95 = estimate(gains)
        print(f"{name:42}{uniform:8.3f}{learned:8.3f}{gain:+8.3f} ± {ci95:.3f}")


def _game_and_agent(flags: TrainFlags | MeasureFlags) -> tuple[Env, Agent]:
    use_a_device_for_each_core()
    env = make(flags.game)
    check_resample(env, "a belief")
    return env, load_agent(flags.agent, env)
