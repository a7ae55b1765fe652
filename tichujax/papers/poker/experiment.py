"""The stages that the three poker systems' experiments share."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.loading import file_stem
from tichujax.arena.results import ratio
from tichujax.compute.compiling import jit_of_pytree
from tichujax.core import make
from tichujax.games.holdem.betting import BIG_BLIND
from tichujax.games.holdem.cards import STREETS
from tichujax.papers.poker.blueprint import (
    Blueprint,
    BlueprintAgent,
    Cards,
    Position,
    deal,
    played_out,
    winnings,
)
from tichujax.papers.poker.ranges import Line, RangeAgent
from tichujax.papers.poker.resolving import Thinker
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


_DEALS = 2**13
_SURE = 16  # bets. A hand with less in the pot may be left out, and the others count for more
_RARE = 0.004  # a line that is less likely is not followed ahead
_STREAM = 0xA1FA8


def gains(agent: Thinker, number: int, seed: int) -> np.ndarray:
    """float[streets]: in chips, in the hand of this number. The agent takes the seats in turn."""
    variant, plain = agent.variant, agent.plain
    assert plain
    dealer, random = (np.random.default_rng([_STREAM, seed, number, n]) for n in range(2))
    hero, cards = number % variant.seats, dealer.permutation(variant.num_cards)
    board = tuple(cards[: variant.open_cards[-1]].tolist())
    held = cards[len(board) :][: variant.hands.shape[1] * variant.seats].reshape(variant.seats, -1)
    line, ranges = Line.start(variant), np.ones((variant.seats, len(variant.hands)))
    found, counted = np.zeros(variant.streets), set[tuple[int, ...]]()
    ticket, share = random.random(), 0.0
    while line.bets.street < variant.streets and line.bets.is_live(hero):
        seat, strategy = line.bets.player, plain.strategy(line)
        if seat == hero and line.bets.street >= agent.first_street:
            share = share or min(line.bets.pot / (_SURE * variant.min_bet), 1) ** 0.5
            if ticket >= share:
                break
            strategy = agent.strategy(line)
            if line.moves not in counted:
                ahead = _Ahead(agent, plain, line, ranges, held, random, counted)
                found[line.bets.street] += np.subtract(*ahead.values(line, 1.0)).mean() / share
        chances = np.array([x[variant.hand_with(held[seat])] for x in strategy.values()], float)
        move = int(dealer.choice(list(strategy), p=chances / chances.sum()))
        ranges[seat] *= strategy[move]
        line = line.then(move, variant, board)
    return found


class _Ahead:
    """The rest of a street, over deals that fit a line at which the agent is to act.

    Its later decisions count here too, by their chances, if they need no new solving.
    """

    def __init__(
        self,
        agent: Thinker,
        plain: BlueprintAgent,
        line: Line,
        ranges: np.ndarray,
        held: np.ndarray,
        random: np.random.Generator,
        counted: set[tuple[int, ...]],
    ) -> None:
        self.agent, self.plain, self.random, self.counted = agent, plain, random, counted
        self.start, self.hero, self.street = line, line.bets.player, line.bets.street
        live = [seat for seat in range(len(held)) if line.bets.is_live(seat)]
        gone, levels = np.delete(held, live, 0).ravel().tolist(), plain.blueprint.layout.levels
        given = agent.variant, levels, line.board, ranges, live, _DEALS, random, gone
        self.hands, cards = deal(*given)
        self.cards = jax.device_put(cards)
        self.luck = random.integers(2**32, size=_DEALS, dtype=np.uint32)

    def values(self, line: Line, reach: Any) -> Any:
        """[2, deals]: the agent's chips with the decisions that are counted, and without."""
        seat = line.bets.player
        goes_on = line.bets.street == self.street and line.bets.is_live(self.hero)
        goes_on = goes_on and np.mean(reach) >= _RARE
        if goes_on and seat == self.hero and line is not self.start:
            goes_on = self.agent.has_solved(line)
        if not goes_on:
            return np.tile(self._played_out(line), (2, 1))
        strategies, total = [self.plain.strategy(line)] * 2, np.zeros((2, _DEALS))
        if seat == self.hero:
            strategies[0] = self.agent.strategy(line)
            self.counted.add(line.moves)
        for move in sorted({*strategies[0], *strategies[1]}):
            chances = np.zeros((2, _DEALS))
            for row, strategy in zip(chances, strategies, strict=True):
                row += strategy[move][self.hands[:, seat]] if move in strategy else 0
            after = line.then(move, self.agent.variant, line.board)
            total += chances * self.values(after, reach * chances.max(0)) if chances.any() else 0
        return total

    def _played_out(self, line: Line) -> Array:
        readings = self.plain.blueprint.menu.readings(line.bets)
        faced = self.random.choice(list(readings), _DEALS, p=list(readings.values()))
        start = Position(jax.tree.map(np.int32, line.bets), faced.astype(np.int32))
        return _won(self.plain.blueprint, start, self.cards, self.luck, self.hero)


@jit_of_pytree
def _won(blueprint: Blueprint, start: Position, cards: Cards, luck: Any, seat: Any) -> Array:
    start = jax.tree.map(lambda x: jnp.broadcast_to(x, luck.shape), start)
    end = played_out(blueprint, start, cards, jnp.arange(len(luck)), luck)
    return winnings(end, cards.strengths, seat)
