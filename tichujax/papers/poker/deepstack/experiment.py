"""DeepStack: exactly on no-limit Leduc and on spots of the turn, and by samples in hold'em."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from tichujax.agents import load_agent
from tichujax.arena.report import markdown
from tichujax.compute.compiling import key_from
from tichujax.core import make
from tichujax.games.holdem.cards import HANDS
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.poker import experiment as poker
from tichujax.papers.poker.blueprint import Blueprint
from tichujax.papers.poker.deepstack.agent import DOUBT, ITERATIONS, DeepStack, sparse_menu
from tichujax.papers.poker.deepstack.network import (
    BATCH,
    Fit,
    LastStreet,
    Network,
    Situations,
    begin,
    fitted,
    mean_error,
    num_classes,
    solved,
)
from tichujax.papers.poker.subgame import Gadget, resolve
from tichujax.papers.poker.variant import Variant, variant_of
from tichujax.papers.progress import Progress
from tichujax.solve.spots import Spot, SpotSolver, read_spots
from tichujax.solve.spots.solver import game_of, hands_of, no_sums, trees_of
from tichujax.solve.spots.spot import facing, unblocked
from tichujax.solve.spots.walk import PLANS, on_river
from tichujax.support.errors import TichujaxError

LEDUC, HOLDEM = "nolimit_leduc", "holdem"

_SOLVING = {LEDUC: 300, HOLDEM: 100}  # iterations for a situation
_BATCHES_A_SAVE = 64
_STRETCHES = 8  # of the fitting, each of which is saved
_HELD_OUT = 16  # one batch in so many


@dataclass(frozen=True, kw_only=True)
class DeepStackPaper(Resumable):
    """Train DeepStack's networks for no-limit Leduc and hold'em's river, and measure its play."""

    files = poker.file_names(LEDUC, HOLDEM)

    situations: int = 32_000
    """Random rivers that are solved, for hold'em's network."""
    leduc_situations: int = 24_000
    """Likewise, for Leduc's."""
    hidden: tuple[int, ...] = (192, 192, 192)
    """The widths of the hidden layers for hold'em. Leduc has a third of each."""
    steps: int = 24_000
    """Of gradient descent, for each network."""
    blueprint: str = "libratus"
    """The hold'em agent whose blueprint it follows before the turn."""
    hands: int = 300
    """That it plays against that blueprint."""
    effort: float = 1.0
    """Scales the iterations of every re-solving."""
    spots: str | None = None
    """A file of spots. Those on the turn are re-solved, and set beside the full solver."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("situations", "leduc_situations", at_least=2 * BATCH, at_most=10 * MOST)
        self.require("hidden", at_least=3, at_most=4096)
        self.require("steps", at_least=_STRETCHES, at_most=1000 * MOST)
        self.require("hands", at_least=2, at_most=MOST)
        self.require("effort", at_least=0.001, at_most=999)

    def run(self, say: Callable[[str], None], progress: Progress) -> Results:
        turns = [x for x in read_spots(self.spots) if not x.on_river] if self.spots else []
        (agent, river), (small, second) = (self.trained(progress, x) for x in (HOLDEM, LEDUC))
        networks = [["network", "situations", "held-out error, of the pot"], second, river]
        exact = [
            ["no-limit Leduc", "exploitability in chips"],
            ["ours", f"{poker.exact(progress, 'Leduc', small).exploitability:.2f}"],
            ["DeepStack-Leduc, from 1,000,000 situations", "1.64"],
        ]
        tables = [networks, exact, poker.against_blueprint(progress, agent, self.hands, self.seed)]
        if turns:
            head = ["spot", "exploitability, of the pot", "CPU-s", "the full solver's, to the same"]
            tables.append([head, *(self._spot(progress, agent, *x) for x in enumerate(turns))])
        scale = "Before the turn it follows the blueprint. Intervals are 95%, by AIVAT."
        return Results("\n\n".join([*map(markdown, tables), scale]), poker.saver(small, agent))

    def trained(self, progress: Progress, game: str) -> tuple[DeepStack, list[str]]:
        """The agent, and a row on its network."""
        variant, blueprint = variant_of(make(game)), self._blueprint() if game == HOLDEM else None
        data = self._situations(progress, variant)
        held = np.arange(len(data.depths)) // BATCH % _HELD_OUT == 0
        learned, unseen = (Situations(*(x[rows] for x in data)) for rows in (~held, held))
        key, count = key_from(np.uint32(self.seed)), self.steps // _STRETCHES

        def stretch(number: int, fit: Fit) -> Fit:
            progress.say(f"{game}'s network: {(number - 1) * count:,} of {self.steps:,} steps ...")
            return fitted(fit, learned, jax.random.fold_in(key, number), count, self.steps)

        hidden = self.hidden if game == HOLDEM else tuple(width // 3 for width in self.hidden)
        start = begin(key, num_classes(variant), hidden)
        network = progress.repeat(f"{game}'s network", start, _STRETCHES, stretch).network
        agent = DeepStack(variant, network, blueprint)
        agent.effort = self.effort
        return agent, [game, f"{len(held):,}", f"{mean_error(network, unseen):.1%}"]

    def _blueprint(self) -> Blueprint:
        found = getattr(load_agent(self.blueprint, make(HOLDEM)), "blueprint", None)
        if not isinstance(found, Blueprint):
            raise TichujaxError(f"{self.blueprint} has no blueprint: name a file of libratus-paper")
        return found

    def _situations(self, progress: Progress, variant: Variant) -> Situations:
        game = variant.env.id
        batches = (self.situations if game == HOLDEM else self.leduc_situations) // BATCH
        solve = partial(solved, sparse_menu(variant), _SOLVING[game], seed=self.seed)

        def more(number: int, so_far: Situations) -> Situations:
            first = (number - 1) * _BATCHES_A_SAVE
            progress.say(f"{game}: {first * BATCH:,} of {batches * BATCH:,} situations ...")
            new = map(solve, range(first, min(first + _BATCHES_A_SAVE, batches)))
            return Situations(*map(np.concatenate, zip(so_far, *new, strict=True)))

        rows = np.zeros((0, 2, num_classes(variant)), np.float32)
        start, saves = Situations(rows, rows[:, 0, 0], rows), -(-batches // _BATCHES_A_SAVE)
        return progress.repeat(f"{game}'s situations", start, saves, more)

    def _spot(self, progress: Progress, agent: DeepStack, number: int, spot: Spot) -> list[str]:
        def measure() -> np.ndarray:
            progress.say(f"the spot {spot.name} ...")
            share, seconds = measured(agent.network, spot, agent.iterations(ITERATIONS[0]))
            solver = SpotSolver(spot)
            started = time.process_time()
            solver.run_to(min(max(share, 1e-3), 1))
            return np.array([share, seconds, time.process_time() - started])

        share, ours, full = progress.once(f"spot {number}", np.zeros(0), measure)
        return [spot.name, f"{share:.1%}", f"{ours:.1f}", f"{full:.1f}"]


def measured(network: Network, spot: Spot, iterations: int) -> tuple[float, float]:
    """In pots; and the CPU-seconds that the turn took, without compiling."""
    horizon = LastStreet.of(network, variant_of(make("holdem")), spot.board)
    trees, hands = trees_of(spot, True), hands_of(spot, False)
    whole = game_of(spot, trees, hands, None)
    turn = game_of(spot, trees[:1], np.arange(len(HANDS)), horizon)
    turn = jax.device_put(turn._replace(by_river=horizon.room(len(turn.rounds[0].pots))))
    ranges, wins = spot.ranges[:, None].astype(np.float32), []

    for hero, rival in ((0, 1), (1, 0)):
        started, unsafe = time.process_time(), Gadget(rival, 0 * ranges[0], 0 * ranges[0], 0.0)
        sums, values = resolve(turn, no_sums(turn), ranges, unsafe, iterations, 0)
        (first,), told = jax.device_get((sums, values.by_river))
        seconds, plans = time.process_time() - started, first[0, PLANS]
        ends = np.stack(
            [plans[n, whole.rounds[0].sides.ends[n]] / plans[n, 0].sum() for n in (0, 1)]
        )

        rivers = []
        for number, card in enumerate(spot.rivers):
            arriving, pots = ends * unblocked([card]), whole.rounds[0].pots
            promised = horizon.after((*spot.board, card), told[number], pots, arriving[hero])
            totals = arriving.sum(-1, keepdims=True).clip(1e-30)
            anyone = np.broadcast_to(spot.ranges[rival] * unblocked([card]), promised.shape)
            gadget = Gadget(rival, _of(promised / totals[hero], hands), _of(anyone, hands), DOUBT)
            river = on_river(whole, number)[0]
            start = no_sums(river), _of(arriving / totals, hands)
            rivers.append(resolve(river, *start, gadget, 2 * iterations, 0)[0][0][0])

        sums, own = (first[..., hands], np.stack(rivers)), ranges[..., hands]
        best = resolve(whole, sums, own, Gadget(rival, 0 * own[0], 0 * own[0], 0.0), 0, 1)[1]
        wins.append(float(best.roots[0] @ own[rival, 0]))
    return sum(wins) / 2 / float(spot.ranges[0] @ facing(spot.ranges[1])), seconds


def _of(array: Any, hands: np.ndarray) -> np.ndarray:
    return np.asarray(array[..., hands], np.float32)
