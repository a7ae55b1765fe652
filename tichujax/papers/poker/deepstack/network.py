"""DeepStack's counterfactual value network: its model, its training data and its fitting.

The network sees the last street as a game between classes of hand strength, whatever the board. It
predicts how much more each class wins than if the hand were checked down. The value of checking
down is computed exactly.
"""

from dataclasses import field
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.kernel import apart
from tichujax.core import Struct
from tichujax.learn import optim
from tichujax.papers.poker import subgame
from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.ranges import normalised
from tichujax.papers.poker.subgame import AbstractActions, Gadget, outs, padded_size, resolve
from tichujax.papers.poker.variant import Board, Variant
from tichujax.solve.spots.tree import RoundTree
from tichujax.solve.spots.walk import Members, SpotGame, Sums

Network = list[tuple[Any, Any]]  # each layer's weights and biases

_LEVELS = 8  # of hold'em's buckets, which makes 32 classes
_DEPTHS = np.log([0.1, 0.2, 0.35, 0.5, 1, 1.5, 2.5, 4, 5.5, 10, 20, 50, 100], dtype=np.float32)


def num_classes(variant: Variant) -> int:
    """Return the number of classes of strength that the network tells apart."""
    return 4 * _LEVELS if variant.streets > 2 else variant.seats + 1


def classes_on(variant: Variant, board: Board) -> np.ndarray:
    """Return each hand's class on a complete board, one-hot, from weak to strong."""
    strengths = variant.strengths_on(board)
    ranked = np.unique(strengths, return_inverse=True)[1] - 1
    classes = variant.buckets_on(board, _LEVELS) if variant.streets > 2 else ranked
    return np.eye(num_classes(variant), dtype=np.float32)[classes] * (strengths >= 0)[:, None]


def new_network(key: Array, classes: int, hidden: tuple[int, ...]) -> Network:
    """Initialise a network whose output starts at zero."""
    inputs = _inputs(jnp.ones((2, classes)), jnp.ones(())).size
    shapes = list(pairwise((inputs, *hidden, 2 * classes)))
    scales = [(2 / rows) ** 0.5 for rows, _ in shapes[:-1]] + [0]
    layers = zip(jax.random.split(key, len(shapes)), shapes, scales, strict=True)
    weights = [jax.random.normal(k, shape) * scale for k, shape, scale in layers]
    return [(matrix, jnp.zeros(matrix.shape[1])) for matrix in weights]


def predict(network: Network, ranges: Array, depths: Array) -> Array:
    """Predict values in pots, [..., 2, classes], from ranges and stack-to-pot ratios."""
    x = _inputs(ranges, depths)
    for weights, biases in network[:-1]:
        x = jax.nn.relu(x @ weights + biases)
    values = (x @ network[-1][0] + network[-1][1]).reshape(ranges.shape)
    values *= jnp.log1p(jnp.minimum(depths, 4))[..., None, None]  # all-in, there is nothing to add
    return values - (ranges * values).sum((-2, -1), keepdims=True) / 2  # so the game is zero-sum


def _inputs(ranges: Array, depths: Array) -> Array:
    below = ranges @ np.tri(ranges.shape[-1], dtype=np.float32).T - ranges / 2
    parts = jnp.concatenate([2 * jnp.sqrt(ranges + 1e-6), 2 * below - 1], -1)
    steps = (jnp.log(depths + 1e-3)[..., None] - _DEPTHS[:-1]) / np.diff(_DEPTHS)
    return jnp.concatenate([parts.reshape(*depths.shape, -1), steps.clip(0, 1)], -1)


class LastStreet(Struct):
    """The network as the depth limit of the street before the last, on one board."""

    network: Network
    classes: np.ndarray  # float32[hands, cards, classes]
    checked_down: np.ndarray  # float32[hands, hands]: margins, over all cards that can come
    outs: np.float32
    variant: Variant = field(metadata={"static": True})

    @classmethod
    def of(cls, network: Network, variant: Variant, board: Board) -> "LastStreet":
        return cls(network, *_tables(variant, board), np.float32(outs(variant, board)), variant)

    def __call__(self, pots: Array, stacks: Array, ranges: Array) -> tuple[Array, Array]:
        """Return the values, [2, ends, hands], and the network's, [2, cards, ends, classes]."""
        hands, cards, _ = self.classes.shape
        flat, rows = self.classes.reshape(hands, -1), ranges.reshape(-1, hands)
        weights = apart(jnp.matmul, rows, flat)
        weights = weights.reshape(2, len(pots), cards, -1).transpose(2, 1, 0, 3)
        totals = weights.sum(-1, keepdims=True)
        shares = (weights + 1e-20) / (weights + 1e-20).sum(-1, keepdims=True)
        depths = jnp.broadcast_to(stacks / pots, shares.shape[:2])
        in_pots = apart(predict, self.network, shares, depths)
        by_card = in_pots * totals[:, :, ::-1] * pots[:, None, None]
        by_end = by_card.transpose(2, 1, 0, 3).reshape(len(rows), -1)
        more = apart(lambda: by_end @ flat.T).reshape(ranges.shape) / self.outs
        checked = -apart(jnp.matmul, rows, self.checked_down).reshape(ranges.shape)[::-1]
        return checked * pots[:, None] / 2 + more, by_card.transpose(2, 0, 1, 3)

    def empty_output(self, ends: int) -> np.ndarray:
        return np.zeros((self.classes.shape[1], ends, self.classes.shape[2]), np.float32)

    def after(
        self, board: Board, by_card: np.ndarray, pot: float | np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        """Return the values on a complete board. Arguments may have a first axis over ends."""
        margins = self.variant.margins([board])
        checked = margins @ others.T.astype(np.float32) * pot / 2
        return (checked + classes_on(self.variant, board) @ by_card.T).T


@lru_cache(maxsize=4)
def _tables(variant: Variant, board: Board) -> tuple[np.ndarray, np.ndarray]:
    boards = [(*board, card) for card in variant.cards_after(board)]
    classes = np.stack([classes_on(variant, whole) for whole in boards], 1)
    return classes, variant.margins(boards) / outs(variant, board)


BATCH = 32  # situations that share a pot, and so a tree

_BOARDS = 256  # random boards, whose class sizes are the base of the random ranges
_STREAM = 0xDEE95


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
    tree = RoundTree(AbstractActions(abstraction), [start], padded_size)
    members = Members(meets - np.eye(len(meets), dtype=np.float32), np.eye(len(meets), dtype="f"))
    showdown = jax.tree_util.Partial(subgame.checked_down, margins)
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
        ranges, nothing = ranges[:, None], jnp.zeros_like(ranges[:1])
        sums: Sums = (jnp.zeros((1, 2, *game.rounds[0].sides.even.shape, ranges.shape[-1])),)

        def respond(sums: Sums, seat: Array) -> tuple[Sums, Array]:
            gadget = Gadget(seat, nothing, nothing, 0.0)
            sums, values = resolve(game, sums, ranges, gadget, iterations * (1 - seat), 1)
            return sums, values.roots[0]

        return jax.lax.scan(respond, sums, jnp.arange(2))[1]

    return jax.vmap(one)(jnp.asarray(ranges))


_MINIBATCH = 256
_RATE = 2e-3
_HUBER = 0.05  # in pots


class Fit(NamedTuple):
    """A network and its optimiser's state. Progress files store these fields by name."""

    network: Network
    optimiser: optax.OptState


def new_fit(key: Array, classes: int, hidden: tuple[int, ...]) -> Fit:
    network = new_network(key, classes, hidden)
    return Fit(network, _optimiser(1).init(network))


@partial(jax.jit, static_argnames=("count", "total"))
def fitted(fit: Fit, data: Situations, key: Array, count: int, total: int) -> Fit:
    """Take `count` more steps of gradient descent, of `total` in the schedule."""

    def minibatch_loss(network: Network, key: Array) -> Array:
        rows = jax.random.randint(key, (_MINIBATCH,), 0, len(data.depths))
        return loss(network, jax.tree.map(lambda x: x[rows], data))

    step = partial(optim.apply_optax, optimiser=_optimiser(total))
    keys = jax.random.split(key, count)
    return Fit(*optim.fit(minibatch_loss, optim.TrainState(*fit), keys, step)[0])


def loss(network: Network, data: Situations) -> Array:
    return optax.huber_loss(_errors(network, data), delta=_HUBER).mean() / _HUBER


@jax.jit
def mean_error(network: Network, data: Situations) -> Array:
    """Return the mean absolute error in pots, with each class weighted by its range."""
    return (jnp.abs(_errors(network, data)) * data.ranges).sum(-1).mean()


def _errors(network: Network, data: Situations) -> Array:
    return predict(network, data.ranges, data.depths) - data.values


def _optimiser(steps: int) -> optax.GradientTransformation:
    return optax.adamw(optax.cosine_decay_schedule(_RATE, steps, 0.005), weight_decay=0.05)
