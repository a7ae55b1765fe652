"""Train DeepStack, and measure it on no-limit Leduc, on turn spots and in hold'em play."""

import time
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np

from tichujax.agents import load_agent
from tichujax.compute.compiling import key_from
from tichujax.core import make
from tichujax.games.holdem.cards import HANDS
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.poker import experiment as poker
from tichujax.papers.poker.blueprint import Blueprint
from tichujax.papers.poker.deepstack import agent as deepstack
from tichujax.papers.poker.deepstack import network as value_net
from tichujax.papers.poker.deepstack.agent import DeepStack
from tichujax.papers.poker.deepstack.network import BATCH, Fit, LastStreet, Network, Situations
from tichujax.papers.poker.subgame import Gadget, resolve
from tichujax.papers.poker.variant import Variant, variant_of
from tichujax.papers.progress import Progress
from tichujax.solve.cfr import STRATEGIES
from tichujax.solve.spots import Spot, SpotSolver, read_spots
from tichujax.solve.spots.solver import game_of, hands_of, no_sums, trees_of
from tichujax.solve.spots.spot import compatible_weight, unblocked
from tichujax.solve.spots.walk import on_river
from tichujax.support.errors import TichujaxError

LEDUC, HOLDEM = "nolimit_leduc", "holdem"

_SOLVING = {LEDUC: 300, HOLDEM: 100}  # iterations for a situation
_BATCHES_A_SAVE = 64
_STRETCHES = 8  # of the fitting, each of which is saved
_HELD_OUT = 16  # one batch in this many is kept out of training


@dataclass(frozen=True, kw_only=True)
class DeepStackPaper(Resumable):
    """Train DeepStack's networks for no-limit Leduc and hold'em's river, and measure its play."""

    files = poker.file_names(LEDUC, HOLDEM)

    situations: int = 32_000
    """How many random rivers are solved to train hold'em's network."""
    leduc_situations: int = 24_000
    """How many random second rounds are solved to train Leduc's network."""
    hidden: tuple[int, ...] = (192, 192, 192)
    """The widths of the hidden layers for hold'em. Leduc has a third of each."""
    steps: int = 24_000
    """How many steps of gradient descent each network gets."""
    blueprint: str = "libratus"
    """The hold'em agent whose blueprint it follows before the turn."""
    hands: int = 300
    """How many hands it plays against that blueprint."""
    effort: float = 1.0
    """The factor by which the iterations of every re-solving are scaled."""
    spots: str | None = None
    """A file of spots. Those on the turn are re-solved, and compared with the full solver."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("situations", "leduc_situations", at_least=2 * BATCH, at_most=10 * MOST)
        self.require("hidden", at_least=3, at_most=4096)
        self.require("steps", at_least=_STRETCHES, at_most=1000 * MOST)
        self.require("hands", at_least=2, at_most=MOST)
        self.require("effort", at_least=0.001, at_most=999)

    def run(self, progress: Progress) -> Results:
        turns = [x for x in read_spots(self.spots) if not x.on_river] if self.spots else []
        (agent, river), (small, second) = (self.trained(progress, x) for x in (HOLDEM, LEDUC))
        networks = [["network", "situations", "held-out error, of the pot"], second, river]
        exact = [
            ["no-limit Leduc", "exploitability in chips"],
            ["ours", f"{poker.exact_report(progress, 'Leduc', small).exploitability:.2f}"],
            ["DeepStack-Leduc, from 1,000,000 situations", "1.64"],
        ]
        tables = [networks, exact, poker.against_blueprint(progress, agent, self.hands, self.seed)]
        if turns:
            head = ["spot", "exploitability, of the pot", "CPU-s", "the full solver's, to the same"]
            tables.append([head, *(self._spot(progress, agent, *x) for x in enumerate(turns))])
        scale = "Before the turn it follows the blueprint. Intervals are 95%, by AIVAT."
        return poker.results(tables, scale, small, agent)

    def trained(self, progress: Progress, game: str) -> tuple[DeepStack, list[str]]:
        """Train the agent for one game, and return it with its network's row of the table."""
        variant, blueprint = variant_of(make(game)), self._blueprint() if game == HOLDEM else None
        data = self._situations(progress, variant)
        held = np.arange(len(data.depths)) // BATCH % _HELD_OUT == 0
        learned, unseen = (Situations(*(x[rows] for x in data)) for rows in (~held, held))
        key, count = key_from(np.uint32(self.seed)), self.steps // _STRETCHES

        def stretch(number: int, fit: Fit) -> Fit:
            progress.say(f"{game}'s network: {(number - 1) * count:,} of {self.steps:,} steps ...")
            stretch_key = jax.random.fold_in(key, number)
            return value_net.fitted(fit, learned, stretch_key, count, self.steps)

        hidden = self.hidden if game == HOLDEM else tuple(width // 3 for width in self.hidden)
        start = value_net.new_fit(key, value_net.num_classes(variant), hidden)
        network = progress.repeat(f"{game}'s network", start, _STRETCHES, stretch).network
        agent = DeepStack(blueprint or variant, network, self.effort)
        return agent, [game, f"{len(held):,}", f"{value_net.mean_error(network, unseen):.1%}"]

    def _blueprint(self) -> Blueprint:
        found = getattr(load_agent(self.blueprint, make(HOLDEM)), "blueprint", None)
        if not isinstance(found, Blueprint):
            raise TichujaxError(f"{self.blueprint} has no blueprint: name a file of libratus-paper")
        return found

    def _situations(self, progress: Progress, variant: Variant) -> Situations:
        game = variant.env.id
        batches = (self.situations if game == HOLDEM else self.leduc_situations) // BATCH
        abstraction = deepstack.sparse_abstraction(variant)
        solve = partial(value_net.solve_batch, abstraction, _SOLVING[game], seed=self.seed)

        def more(number: int, earlier: Situations) -> Situations:
            first = (number - 1) * _BATCHES_A_SAVE
            progress.say(f"{game}: {first * BATCH:,} of {batches * BATCH:,} situations ...")
            new = map(solve, range(first, min(first + _BATCHES_A_SAVE, batches)))
            return Situations(*map(np.concatenate, zip(earlier, *new, strict=True)))

        rows = np.zeros((0, 2, value_net.num_classes(variant)), np.float32)
        start, saves = Situations(rows, rows[:, 0, 0], rows), -(-batches // _BATCHES_A_SAVE)
        return progress.repeat(f"{game}'s situations", start, saves, more)

    def _spot(self, progress: Progress, agent: DeepStack, number: int, spot: Spot) -> list[str]:
        def measure() -> np.ndarray:
            progress.say(f"the spot {spot.name} ...")
            iterations = agent.iterations(deepstack.ITERATIONS[0])
            share, seconds = turn_exploitability(agent.network, spot, iterations)
            solver = SpotSolver(spot)
            started = time.process_time()
            solver.run_to(min(max(share, 1e-3), 1))
            return np.array([share, seconds, time.process_time() - started])

        share, ours, full = progress.once(f"spot {number}", np.zeros(0), measure)
        return [spot.name, f"{share:.1%}", f"{ours:.1f}", f"{full:.1f}"]


def turn_exploitability(network: Network, spot: Spot, iterations: int) -> tuple[float, float]:
    """Return the exact exploitability in pots, and the CPU time, of a depth-limited turn.

    The turn is solved with the network as its depth limit. Each river is then re-solved safely from
    the network's values, as in play. The time is that of the turn alone, without compiling.
    """
    depth_limit = LastStreet.of(network, variant_of(make("holdem")), spot.board)
    trees, hands = trees_of(spot, True), hands_of(spot, False)
    whole = game_of(spot, trees, hands, None)
    turn = game_of(spot, trees[:1], np.arange(len(HANDS)), depth_limit)
    buffer = depth_limit.empty_output(len(turn.rounds[0].pots))
    turn = jax.device_put(turn._replace(by_river=buffer))
    ranges, wins = spot.ranges[:, None].astype(np.float32), []

    for player, opponent in ((0, 1), (1, 0)):
        started, unsafe = time.process_time(), Gadget(opponent, 0 * ranges[0], 0 * ranges[0], 0.0)
        sums, values = resolve(turn, no_sums(turn), ranges, unsafe, iterations, 0)
        (first,), by_card = jax.device_get((sums, values.by_river))
        seconds, strategy_sums = time.process_time() - started, first[0, STRATEGIES]
        last = whole.rounds[0].sides.ends
        ends = np.stack([strategy_sums[n, last[n]] / strategy_sums[n, 0].sum() for n in (0, 1)])

        rivers = []
        for number, card in enumerate(spot.rivers):
            arriving, pots = ends * unblocked([card]), whole.rounds[0].pots
            values = depth_limit.after((*spot.board, card), by_card[number], pots, arriving[player])
            totals = arriving.sum(-1, keepdims=True).clip(1e-30)
            choosing = np.broadcast_to(spot.ranges[opponent] * unblocked([card]), values.shape)
            opt_out = _columns(values / totals[player], hands)
            gadget = Gadget(opponent, opt_out, _columns(choosing, hands), deepstack.GADGET_WEIGHT)
            river = on_river(whole, number)[0]
            start = no_sums(river), _columns(arriving / totals, hands)
            rivers.append(resolve(river, *start, gadget, 2 * iterations, 0)[0][0][0])

        sums, own = (first[..., hands], np.stack(rivers)), ranges[..., hands]
        best = resolve(whole, sums, own, Gadget(opponent, 0 * own[0], 0 * own[0], 0.0), 0, 1)[1]
        wins.append(float(best.roots[0] @ own[opponent, 0]))
    return sum(wins) / 2 / float(spot.ranges[0] @ compatible_weight(spot.ranges[1])), seconds


def _columns(array: np.ndarray, hands: np.ndarray) -> np.ndarray:
    return np.asarray(array[..., hands], np.float32)
