"""The stages of training and measuring that the three poker systems' experiments share."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.loading import file_stem
from tichujax.arena.report import markdown
from tichujax.arena.results import estimate
from tichujax.compute.compiling import jit_of_pytree
from tichujax.core import make
from tichujax.games.holdem.betting import BIG_BLIND
from tichujax.games.holdem.cards import STREETS
from tichujax.papers.experiment import Results
from tichujax.papers.poker import blueprint as blueprints
from tichujax.papers.poker.blueprint import Blueprint, Cards, Position
from tichujax.papers.poker.ranges import Line, RangeAgent
from tichujax.papers.poker.resolving import ResolvingAgent
from tichujax.papers.poker.training import DEALS, BlueprintTrainer
from tichujax.papers.poker.variant import Ints, hand_with
from tichujax.papers.progress import Progress
from tichujax.solve import Report, exploitability

MOST_DEALS = 10**12

_ITERATIONS_A_SAVE = 256
_HANDS_A_SAVE = 12
_DEALS = 2**13  # over which the gain at a decision is averaged
_SURE = 16  # hands with fewer bets in the pot are subsampled, with importance weights
_RARE = 0.004  # a line with a lower probability is not looked ahead into
_STREAM = 0xA1FA8


def file_names(*games: str) -> tuple[str, ...]:
    """Return the names of the agents' files for these games."""
    return tuple(f"{file_stem(make(game))}.safetensors" for game in games)


def results(tables: Iterable[list[list[str]]], note: str, *agents: ResolvingAgent) -> Results:
    """Return the tables with a note below them, and the agents as the files to save."""

    def save(folder: Path) -> None:
        for agent in agents:
            agent.save(folder / f"{file_stem(agent.env)}.safetensors")

    return Results("\n\n".join([*map(markdown, tables), note]), save)


def train(
    progress: Progress, stage: str, trainer: BlueprintTrainer, deals: int
) -> BlueprintTrainer:
    """Train on this many more deals, saving the progress on the way."""
    first, iterations = trainer.iterations, -(-deals // DEALS)

    def stretch(number: int, sums: np.ndarray) -> np.ndarray:
        done = (number - 1) * _ITERATIONS_A_SAVE
        progress.say(f"{stage}: {done * DEALS:,} of {deals:,} deals ...")
        trainer.sums, trainer.iterations = sums, first + done
        return trainer.run(min(iterations - done, _ITERATIONS_A_SAVE)).sums

    sums = progress.repeat(stage, trainer.sums, -(-iterations // _ITERATIONS_A_SAVE), stretch)
    trainer.sums, trainer.iterations = sums, first + iterations
    return trainer


def exact_report(progress: Progress, stage: str, agent: RangeAgent) -> Report:
    """Measure the agent's exact exploitability in its small game."""

    def measure() -> np.ndarray:
        progress.say(f"{stage} ...")
        report = exploitability(agent, agent.env)
        return np.array([report.values, report.gains])

    values, gains = progress.once(stage, np.zeros((2, 0)), measure)
    return Report.of(values, gains)


def play_hands(
    progress: Progress, stage: str, hands: int, play: Callable[[int], object]
) -> np.ndarray:
    """Call `play` with each hand's number, and return the results as float[hands, n]."""

    def some(number: int, earlier: np.ndarray) -> np.ndarray:
        first = (number - 1) * _HANDS_A_SAVE
        progress.say(f"{stage}: {first:,} of {hands:,} hands ...")
        return np.append(earlier, [*map(play, range(first, min(first + _HANDS_A_SAVE, hands)))])

    found = progress.repeat(stage, np.zeros(0), -(-hands // _HANDS_A_SAVE), some)
    return found.reshape(hands, -1)


def against_blueprint(
    progress: Progress, agent: ResolvingAgent, hands: int, seed: int
) -> list[list[str]]:
    """Return a table of what the agent wins from its blueprint in hold'em, by AIVAT."""
    play = partial(gain_over_blueprint, agent, seed=seed)
    found = play_hands(progress, "against the blueprint", hands, play)
    parts = {"all": found.sum(1)}
    parts |= {f"on the {name}": x for name, x in zip(STREETS, found.T, strict=True) if x.any()}
    title = f"against its blueprint, {hands:,} hands"
    return [[title, "mbb a hand"], *([name, in_mbb(chips)] for name, chips in parts.items())]


def in_mbb(chips: np.ndarray) -> str:
    """Format the mean and its 95% interval in thousandths of a big blind."""
    mean, half = estimate(chips.ravel() * 1000 / BIG_BLIND)
    return f"{mean:+,.0f} ± {half:,.0f}"


def gain_over_blueprint(agent: ResolvingAgent, number: int, seed: int) -> np.ndarray:
    """Estimate what the agent wins from its blueprint in one hand, in chips by street.

    This is AIVAT with every seat's strategy known, and the blueprint's values as the value
    function. The terms for the cards and for the other seats then cancel the result. What remains
    is the blueprint's value, which is 0 over all seats, plus the advantage of the agent's strategy
    over the blueprint's at each of its decisions. Rollouts of deals that fit the line estimate that
    advantage without bias. The hand's number decides the agent's seat.
    """
    variant, blueprint_agent = agent.variant, agent.blueprint_agent
    assert blueprint_agent
    dealer, random = (np.random.default_rng([_STREAM, seed, number, n]) for n in range(2))
    own_seat, cards = number % variant.seats, dealer.permutation(variant.num_cards)
    board = tuple(cards[: variant.open_cards[-1]].tolist())
    held = cards[len(board) :][: variant.hands.shape[1] * variant.seats].reshape(variant.seats, -1)
    line, ranges = Line.start(variant), np.ones((variant.seats, len(variant.hands)))
    found, counted = np.zeros(variant.streets), set[tuple[int, ...]]()
    threshold, share = random.random(), 0.0
    while line.bets.street < variant.streets and line.bets.is_live(own_seat):
        seat, strategy = line.bets.player, blueprint_agent.strategy(line)
        if seat == own_seat and line.bets.street >= agent.first_street:
            share = share or min(line.bets.pot / (_SURE * variant.min_bet), 1) ** 0.5
            if threshold >= share:
                break
            strategy = agent.strategy(line)
            if line.moves not in counted:
                advantage = _advantage(agent, line, ranges, held, random, counted)
                found[line.bets.street] += advantage / share
        probs = np.array([x[hand_with(held[seat])] for x in strategy.values()], float)
        move = int(dealer.choice(list(strategy), p=probs / probs.sum()))
        ranges[seat] *= strategy[move]
        line = line.then(move, variant, board)
    return found


def _advantage(
    agent: ResolvingAgent,
    start: Line,
    ranges: np.ndarray,
    held: np.ndarray,
    random: np.random.Generator,
    counted: set[tuple[int, ...]],
) -> float:
    """Return what the agent's decision gains over the blueprint's, on deals that fit the line.

    Its later decisions on this street count too, weighted by their reach, if they need no new
    solving. They are added to `counted`.
    """
    assert agent.blueprint_agent
    blueprint, blueprint_strategy = agent.blueprint_agent.blueprint, agent.blueprint_agent.strategy
    own_seat, live = start.bets.player, [s for s in range(len(held)) if start.bets.is_live(s)]
    gone = np.delete(held, live, 0).ravel().tolist()
    given = agent.variant, blueprint.layout.levels, start.board, ranges, live, _DEALS, random, gone
    hands, cards = blueprints.deal(*given)
    cards, hash_key = jax.device_put((cards, random.integers(2**32, size=_DEALS, dtype=np.uint32)))

    def values(line: Line, reach: float | np.ndarray) -> np.ndarray:
        """Return the agent's chips, [2, deals], with its own decisions and with the blueprint's."""
        seat = line.bets.player
        goes_on = line.bets.street == start.bets.street and line.bets.is_live(own_seat)
        goes_on = goes_on and np.mean(reach) >= _RARE
        if goes_on and seat == own_seat and line is not start:
            goes_on = agent.has_solved(line)
        if not goes_on:
            translations = blueprint.abstraction.translations(line.bets)
            faced = random.choice(list(translations), _DEALS, p=list(translations.values()))
            position = Position(jax.tree.map(np.int32, line.bets), faced.astype(np.int32))
            return np.tile(_won(blueprint, position, cards, hash_key, own_seat), (2, 1))
        strategies, total = [blueprint_strategy(line)] * 2, np.zeros((2, _DEALS))
        if seat == own_seat:
            strategies[0] = agent.strategy(line)
            counted.add(line.moves)
        for move in sorted({*strategies[0], *strategies[1]}):
            probs = np.zeros((2, _DEALS))
            for row, strategy in zip(probs, strategies, strict=True):
                row += strategy[move][hands[:, seat]] if move in strategy else 0
            after = line.then(move, agent.variant, line.board)
            total += probs * values(after, reach * probs.max(0)) if probs.any() else 0
        return total

    return np.subtract(*values(start, 1.0)).mean()


@jit_of_pytree
def _won(blueprint: Blueprint, start: Position, cards: Cards, hash_key: Array, seat: Ints) -> Array:
    start = jax.tree.map(lambda x: jnp.broadcast_to(x, hash_key.shape), start)
    end = blueprints.roll_out(blueprint, start, cards, jnp.arange(len(hash_key)), hash_key)
    return blueprints.winnings(end, cards.strengths, seat)
