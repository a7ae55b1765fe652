"""The stages that the three poker systems' experiments share."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from tichujax.agents.shipped import file_stem
from tichujax.arena.results import ratio
from tichujax.core import make
from tichujax.games.holdem.betting import BIG_BLIND
from tichujax.games.holdem.cards import STREETS
from tichujax.papers.poker.gain import gains
from tichujax.papers.poker.ranges import RangeAgent
from tichujax.papers.poker.thinker import Thinker
from tichujax.papers.poker.training import DEALS, Trainer
from tichujax.papers.progress import Progress
from tichujax.solve import Report, exploitability

MOST_DEALS = 10**12

_ITERATIONS_A_SAVE = 256
_HANDS_A_SAVE = 12


def file_names(*games: str) -> tuple[str, ...]:
    return tuple(f"{file_stem(make(game))}.safetensors" for game in games)


def saver(*agents: Thinker) -> Callable[[Path], None]:
    def save(folder: Path) -> None:
        for agent in agents:
            agent.save(folder / f"{file_stem(agent.env)}.safetensors")

    return save


def train(progress: Progress, stage: str, trainer: Trainer, deals: int) -> Trainer:
    """The trainer, after so many more deals."""
    first, iterations = trainer.iterations, -(-deals // DEALS)

    def stretch(number: int, sums: np.ndarray) -> np.ndarray:
        done = (number - 1) * _ITERATIONS_A_SAVE
        progress.say(f"{stage}: {done * DEALS:,} of {deals:,} deals ...")
        trainer.sums, trainer.iterations = sums, first + done
        return trainer.run(min(iterations - done, _ITERATIONS_A_SAVE)).sums

    sums = progress.repeat(stage, trainer.sums, -(-iterations // _ITERATIONS_A_SAVE), stretch)
    trainer.sums, trainer.iterations = sums, first + iterations
    return trainer


def exact(progress: Progress, stage: str, agent: RangeAgent) -> Report:
    """The agent's exploitability in its small game."""

    def measure() -> np.ndarray:
        progress.say(f"{stage} ...")
        report = exploitability(agent, agent.env)
        return np.array([report.values, report.gains])

    values, more = map(tuple, progress.once(stage, np.zeros((2, 0)), measure).tolist())
    return Report(float(np.mean(more)), sum(more), values[0], values, more)


def by_hand(
    progress: Progress, stage: str, hands: int, play: Callable[[int], object]
) -> np.ndarray:
    """float[hands, n]: what `play` gives for each hand's number."""

    def some(number: int, so_far: np.ndarray) -> np.ndarray:
        first = (number - 1) * _HANDS_A_SAVE
        progress.say(f"{stage}: {first:,} of {hands:,} hands ...")
        return np.append(so_far, [*map(play, range(first, min(first + _HANDS_A_SAVE, hands)))])

    found = progress.repeat(stage, np.zeros(0), -(-hands // _HANDS_A_SAVE), some)
    return found.reshape(hands, -1)


def against_blueprint(progress: Progress, agent: Thinker, hands: int, seed: int) -> list[list[str]]:
    """A table of what the agent wins from its blueprint in hold'em, by AIVAT."""
    found = by_hand(progress, "against the blueprint", hands, partial(gains, agent, seed=seed))
    parts: Mapping[str, np.ndarray] = {
        "all": found.sum(1),
        **{f"on the {name}": x for name, x in zip(STREETS, found.T, strict=True) if x.any()},
    }
    title = f"against its blueprint, {hands:,} hands"
    return [[title, "mbb a hand"], *([name, in_mbb(chips)] for name, chips in parts.items())]


def in_mbb(chips: np.ndarray) -> str:
    """The mean and its 95% interval, in thousandths of a big blind."""
    mean, half = ratio(chips.ravel() * 1000 / BIG_BLIND, np.ones(chips.size))
    return f"{mean:+,.0f} ± {half:,.0f}"
