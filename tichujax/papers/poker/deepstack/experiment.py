"""Train DeepStack, and measure it on no-limit Leduc, on turn spots and in hold'em play."""

import time
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tichujax.agents import load_agent
from tichujax.compute.compiling import jit_of_pytree, key_from
from tichujax.core import make
from tichujax.games.holdem.cards import HANDS
from tichujax.learn import optim
from tichujax.papers.experiment import MOST, Results, Resumable
from tichujax.papers.poker import experiment as poker
from tichujax.papers.poker import network as value_net
from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint
from tichujax.papers.poker.deepstack import agent as deepstack
from tichujax.papers.poker.deepstack.agent import DeepStack
from tichujax.papers.poker.network import LastStreet, Network, classes_on, num_classes
from tichujax.papers.poker.ranges import normalised
from tichujax.papers.poker.subgame import Gadget, checked_down, resolve, round_tree
from tichujax.papers.poker.variant import Variant, variant_of
from tichujax.papers.progress import Progress
from tichujax.solve.cfr import STRATEGIES
from tichujax.solve.spots import Spot, SpotSolver, read_spots
from tichujax.solve.spots.spot import compatible_weight, unblocked
from tichujax.solve.spots.walk import Members, SpotGame, Sums, members_of, no_sums, on_river
from tichujax.support.errors import TichujaxError

LEDUC, HOLDEM = "nolimit_leduc", "holdem"
BATCH = 32  # situations that share a pot, and so a tree

_SOLVING = {LEDUC: 300, HOLDEM: 100}  # iterations for a situation
_BATCHES_A_SAVE = 64
_STRETCHES = 8  # of the fitting, each of which is saved
_HELD_OUT = 16  # one batch in this many is kept out of training
_BOARDS = 256  # random boards, whose class sizes are the base of the random ranges
_STREAM = 0xDEE95
_MINIBATCH = 256
_RATE = 2e-3
_HUBER = 0.05  # in pots


class Situations(NamedTuple):
    """Random situations at the start of the last street, with their solved values."""

    ranges: Any  # float32[n, 2, classes]
    depths: Any  # float32[n]: the stack over the pot
    values: Any  # float32[n, 2, classes]: in pots, less those of checking down


def solve_batch(
    abstraction: ActionAbstraction, iterations: int, number: int, seed: int
) -> Situations:
    """Generate and solve the batch of situations with this number."""
    variant, random = abstraction.variant, np.random.default_rng([_STREAM, seed, number])
    sizes, meets, margins = _classes(variant)
    shared = sizes[random.integers(len(sizes), size=BATCH)] * _split(random, len(meets))
    ranges = np.stack([normalised(shared * _split(random, len(meets))) for _ in range(2)], 1)

    level = _level(variant, random)
    start = variant.start()._replace(paid=(level, level), level=level, turn=1)
    start = start._replace(street=variant.streets - 1)
    tree = round_tree(abstraction, [start])
    members = Members(meets - np.eye(len(meets), dtype=np.float32), np.eye(len(meets), dtype="f"))
    showdown = jax.tree_util.Partial(checked_down, margins)
    game = SpotGame((tree.tables(2 * level),), members, leaves=showdown)
    ranges = ranges.astype(np.float32)
    values = np.asarray(_values(game, ranges, iterations)) - ranges[:, ::-1] @ margins.T / 2
    return Situations(ranges, np.full(BATCH, variant.stack / level / 2 - 0.5, np.float32), values)


def _level(variant: Variant, random: np.random.Generator) -> int:
    """Sample what each player has paid. In Leduc it is often an amount that pot bets lead to."""
    least = max(variant.posted)
    if variant.streets == 2 and random.random() < 0.75:
        return least * 3 ** int(random.integers(3))
    return int(least * (0.95 * variant.stack / least) ** random.random() ** 0.7)


def _split(random: np.random.Generator, classes: int) -> np.ndarray:
    """Sample ranges, [BATCH, classes], by splitting weight between weak and strong, recursively.

    The paper splits uniformly. Here some ranges are split more evenly, and some less.
    """
    weights, evenness = np.ones((BATCH, 1)), np.exp(random.uniform(-1, 3.5, (BATCH, 1)))
    while weights.shape[1] < classes:
        shares = random.beta(evenness, evenness, weights.shape)
        weights = (weights[..., None] * np.stack([shares, 1 - shares], -1)).reshape(BATCH, -1)
    return weights[:, :classes] + 1e-9


@cache
def _classes(variant: Variant) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the classes' sizes on random boards, their mean compatibility and showdown margins."""
    random, count = np.random.default_rng(_STREAM), num_classes(variant)
    shown = variant.open_cards[-1]
    boards = [random.permutation(variant.num_cards)[:shown] for _ in range(_BOARDS)]
    each = [classes_on(variant, tuple(board.tolist())) for board in boards]
    sizes, meets = np.array([x.sum(0) for x in each]), variant.compatible.astype(np.float32)
    share = sum(x.T @ meets @ x for x in each[:32]) / (sizes[:32].T @ sizes[:32]).clip(1)
    share = np.where(sizes[:32].T @ sizes[:32] > 0, share, meets.mean())
    order = np.sign(np.arange(count)[:, None] - np.arange(count))
    return sizes, share.astype(np.float32), (share * order).astype(np.float32)


@jit_of_pytree
def _values(game: SpotGame, ranges: np.ndarray, iterations: int) -> Array:
    """Return each seat's best-response values, which are defined for rare classes too."""

    def one(ranges: Array) -> Array:
        def respond(sums: Sums, seat: Array) -> tuple[Sums, Array]:
            left = iterations * (1 - seat)  # the first seat's call solves the game for both
            sums, values = resolve(game, sums, ranges[:, None], Gadget(seat), left, 1)
            return sums, values.roots[0]

        return jax.lax.scan(respond, no_sums(game), jnp.arange(2))[1]

    return jax.vmap(one)(jnp.asarray(ranges))


class Fit(NamedTuple):
    """A network and its optimiser's state. Progress files store these fields by name."""

    network: Network
    optimiser: optax.OptState


@partial(jax.jit, static_argnames=("count", "total"))
def fitted(fit: Fit, data: Situations, key: Array, count: int, total: int) -> Fit:
    """Take `count` more steps of gradient descent, of `total` in the schedule."""

    def minibatch_loss(network: Network, key: Array) -> Array:
        rows = jax.random.randint(key, (_MINIBATCH,), 0, len(data.depths))
        errors = _errors(network, jax.tree.map(lambda x: x[rows], data))
        return optax.huber_loss(errors, delta=_HUBER).mean() / _HUBER

    step = partial(optim.apply_optax, optimiser=_optimiser(total))
    keys = jax.random.split(key, count)
    return Fit(*optim.fit(minibatch_loss, optim.TrainState(*fit), keys, step)[0])


@jax.jit
def mean_error(network: Network, data: Situations) -> Array:
    """Return the mean absolute error in pots, with each class weighted by its range."""
    return (jnp.abs(_errors(network, data)) * data.ranges).sum(-1).mean()


def _errors(network: Network, data: Situations) -> Array:
    return value_net.predict(network, data.ranges, data.depths) - data.values


def _optimiser(steps: int) -> optax.GradientTransformation:
    return optax.adamw(optax.cosine_decay_schedule(_RATE, steps, 0.005), weight_decay=0.05)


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
            return fitted(fit, learned, stretch_key, count, self.steps)

        hidden = self.hidden if game == HOLDEM else tuple(width // 3 for width in self.hidden)
        initial = value_net.new_network(key, num_classes(variant), hidden)
        start = Fit(initial, _optimiser(1).init(initial))
        network = progress.repeat(f"{game}'s network", start, _STRETCHES, stretch).network
        agent = DeepStack(blueprint or variant, self.effort, network)
        return agent, [game, f"{len(held):,}", f"{mean_error(network, unseen):.1%}"]

    def _blueprint(self) -> Blueprint:
        found = getattr(load_agent(self.blueprint, make(HOLDEM)), "blueprint", None)
        if not isinstance(found, Blueprint):
            raise TichujaxError(f"{self.blueprint} has no blueprint: name a file of libratus-paper")
        return found

    def _situations(self, progress: Progress, variant: Variant) -> Situations:
        game = variant.env.id
        batches = (self.situations if game == HOLDEM else self.leduc_situations) // BATCH
        abstraction = deepstack.sparse_abstraction(variant)
        solve = partial(solve_batch, abstraction, _SOLVING[game], seed=self.seed)

        def more(number: int, earlier: Situations) -> Situations:
            first = (number - 1) * _BATCHES_A_SAVE
            progress.say(f"{game}: {first * BATCH:,} of {batches * BATCH:,} situations ...")
            new = map(solve, range(first, min(first + _BATCHES_A_SAVE, batches)))
            return Situations(*map(np.concatenate, zip(earlier, *new, strict=True)))

        rows = np.zeros((0, 2, num_classes(variant)), np.float32)
        start, saves = Situations(rows, rows[:, 0, 0], rows), -(-batches // _BATCHES_A_SAVE)
        return progress.repeat(f"{game}'s situations", start, saves, more)

    def _spot(self, progress: Progress, agent: DeepStack, number: int, spot: Spot) -> list[str]:
        def measure() -> np.ndarray:
            progress.say(f"the spot {spot.name} ...")
            iterations = agent.iterations(deepstack.ITERATIONS[0])
            solver = SpotSolver(spot)
            share, seconds = turn_exploitability(agent.network, solver, iterations)
            started = time.process_time()
            solver.run_to(min(max(share, 1e-3), 1))
            return np.array([share, seconds, time.process_time() - started])

        share, ours, full = progress.once(f"spot {number}", np.zeros(0), measure)
        return [spot.name, f"{share:.1%}", f"{ours:.1f}", f"{full:.1f}"]


def turn_exploitability(
    network: Network, solver: SpotSolver, iterations: int
) -> tuple[float, float]:
    """Return the exact exploitability in pots, and the CPU time, of a depth-limited turn.

    The turn is solved with the network as its depth limit. Each river is then re-solved safely from
    the network's values, as in play. The time is that of the turn alone, without compiling.
    """
    spot, hands, whole = solver.spot, solver.hands, jax.device_get(solver.game)
    depth_limit = LastStreet.of(network, variant_of(make("holdem")), spot.board)
    buffer = depth_limit.empty_output(len(whole.rounds[0].pots))
    turn = SpotGame(whole.rounds[:1], members_of(HANDS), leaves=depth_limit, by_river=buffer)
    turn = jax.device_put(turn)
    ranges, wins = spot.ranges[:, None].astype(np.float32), []

    for player, opponent in ((0, 1), (1, 0)):
        started = time.process_time()
        sums, values = resolve(turn, no_sums(turn), ranges, Gadget(opponent), iterations, 0)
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
        best = resolve(whole, sums, own, Gadget(opponent), 0, 1)[1]
        wins.append(float(best.roots[0] @ own[opponent, 0]))
    return sum(wins) / 2 / float(spot.ranges[0] @ compatible_weight(spot.ranges[1])), seconds


def _columns(array: np.ndarray, hands: np.ndarray) -> np.ndarray:
    return np.asarray(array[..., hands], np.float32)
