"""The counterfactual value network, and its place at the end of a lookahead.

It sees the last street as a game over *classes* of strength, whatever the board. It tells how much
more each class wins there than if the hand were checked down, and that part is worked out exactly.
"""

from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.compute.kernel import apart
from tichujax.learn import optim
from tichujax.papers.poker.abstraction import Menu
from tichujax.papers.poker.ranges import normalised
from tichujax.papers.poker.subgame import Gadget, Offered, checked_down, outs, resolve, roomy
from tichujax.papers.poker.variant import Board, Variant
from tichujax.solve.spots.tree import Tree
from tichujax.solve.spots.walk import Game, Members

Network = list[tuple[Any, Any]]  # each layer's weights and biases

_LEVELS = 8  # of hold'em's buckets, which makes 32 classes
_DEPTHS = np.log([0.1, 0.2, 0.35, 0.5, 1, 1.5, 2.5, 4, 5.5, 10, 20, 50, 100], dtype=np.float32)


def num_classes(variant: Variant) -> int:
    return 4 * _LEVELS if variant.streets > 2 else variant.seats + 1


def classes_on(variant: Variant, board: Board) -> np.ndarray:
    """float32[hands, classes]: 1 for each hand's class on a whole board, from weak to strong."""
    strengths = variant.strengths_on(board)
    ranked = np.unique(strengths, return_inverse=True)[1] - 1
    classes = variant.buckets_on(board, _LEVELS) if variant.streets > 2 else ranked
    return np.eye(num_classes(variant), dtype=np.float32)[classes] * (strengths >= 0)[:, None]


def new_network(key: Array, classes: int, hidden: tuple[int, ...]) -> Network:
    inputs = _inputs(jnp.ones((2, classes)), jnp.ones(())).size
    shapes = list(pairwise((inputs, *hidden, 2 * classes)))
    scales = [(2 / rows) ** 0.5 for rows, _ in shapes[:-1]] + [0]
    layers = zip(jax.random.split(key, len(shapes)), shapes, scales, strict=True)
    return [
        (jax.random.normal(k, shape) * scale, jnp.zeros(shape[1])) for k, shape, scale in layers
    ]


def predict(network: Network, ranges: Array, depths: Array) -> Array:
    """[..., 2, classes] in pots, for such ranges that each sum to 1, and stacks over pots."""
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


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LastStreet:
    """The network as the horizon of the street before, on one board."""

    network: Network
    classes: Any  # float32[hands, cards, classes]
    checked_down: Any  # float32[hands, hands]: margins, over all cards that can come
    outs: Any
    variant: Variant = field(metadata={"static": True})

    @classmethod
    def of(cls, network: Network, variant: Variant, board: Board) -> "LastStreet":
        return cls(network, *_tables(variant, board), np.float32(outs(variant, board)), variant)

    def __call__(self, pots: Array, stacks: Array, ranges: Array) -> tuple[Array, Array]:
        """Values [2, ends, hands]; and the network's part by card, [2, cards, ends, classes]."""
        hands, cards, _ = self.classes.shape
        flat, rows = self.classes.reshape(hands, -1), ranges.reshape(-1, hands)
        weights = (
            apart(jnp.matmul, rows, flat).reshape(2, len(pots), cards, -1).transpose(2, 1, 0, 3)
        )
        totals = weights.sum(-1, keepdims=True)
        shares = (weights + 1e-20) / (weights + 1e-20).sum(-1, keepdims=True)
        depths = jnp.broadcast_to(stacks / pots, shares.shape[:2])
        told = (
            apart(predict, self.network, shares, depths) * totals[:, :, ::-1] * pots[:, None, None]
        )
        by_end = told.transpose(2, 1, 0, 3).reshape(len(rows), -1)
        more = apart(lambda: by_end @ flat.T).reshape(ranges.shape) / self.outs
        plain = -apart(jnp.matmul, rows, self.checked_down).reshape(ranges.shape)[::-1]
        return plain * pots[:, None] / 2 + more, told.transpose(2, 0, 1, 3)

    def room(self, ends: int) -> np.ndarray:
        return np.zeros((self.classes.shape[1], ends, self.classes.shape[2]), np.float32)

    def after(self, board: Board, told: np.ndarray, pot: Any, others: np.ndarray) -> np.ndarray:
        """Its arguments may have a first axis for several ends."""
        margins = self.variant.margins([board])
        plain = margins @ others.T.astype(np.float32) * pot / 2
        return (plain + classes_on(self.variant, board) @ told.T).T


@lru_cache(maxsize=4)
def _tables(variant: Variant, board: Board) -> tuple[np.ndarray, np.ndarray]:
    boards = [(*board, card) for card in variant.cards_after(board)]
    classes = np.stack([classes_on(variant, whole) for whole in boards], 1)
    return classes, variant.margins(boards) / outs(variant, board)


BATCH = 32  # situations that share a pot, and so a tree

_BOARDS = 256  # whose classes' sizes the ranges are drawn around
_STREAM = 0xDEE95


class Situations(NamedTuple):
    ranges: Any  # float32[n, 2, classes]
    depths: Any  # float32[n]: the stack over the pot
    values: Any  # float32[n, 2, classes]: in pots, over those of checking down


def solved(menu: Menu, iterations: int, number: int, seed: int) -> Situations:
    """The batch of this number."""
    variant, random = menu.variant, np.random.default_rng([_STREAM, seed, number])
    sizes, meets, margins = _classes(variant)
    shared = sizes[random.integers(len(sizes), size=BATCH)] * _split(random, len(meets))
    ranges = np.stack([normalised(shared * _split(random, len(meets))) for _ in range(2)], 1)

    level = _level(variant, random)
    start = variant.start()._replace(paid=(level, level), level=level, turn=1)
    tree = Tree(Offered(menu), [start._replace(street=variant.streets - 1)], roomy)
    members = Members(meets - np.eye(len(meets), dtype=np.float32), np.eye(len(meets), dtype="f"))
    showdown = jax.tree_util.Partial(checked_down, margins)
    game = Game((tree.tables(2 * level),), members, leaves=showdown)
    ranges = ranges.astype(np.float32)
    values = np.asarray(_values(None, game, ranges, iterations)) - ranges[:, ::-1] @ margins.T / 2
    return Situations(ranges, np.full(BATCH, variant.stack / level / 2 - 0.5, np.float32), values)


def _level(variant: Variant, random: np.random.Generator) -> int:
    """What each has paid: any amount, or often one that bets of the pot lead to."""
    least = max(variant.posted)
    if variant.streets == 2 and random.random() < 0.75:
        return least * 3 ** int(random.integers(3))
    return int(least * (0.95 * variant.stack / least) ** random.random() ** 0.7)


def _split(random: np.random.Generator, classes: int) -> np.ndarray:
    """float[BATCH, classes]: weight split between the weaker and the stronger half, and so on down.

    The paper splits uniformly. Here some ranges are split more evenly, and some less.
    """
    weights, evenness = np.ones((BATCH, 1)), np.exp(random.uniform(-1, 3.5, (BATCH, 1)))
    while weights.shape[1] < classes:
        shares = random.beta(evenness, evenness, weights.shape)
        weights = (weights[..., None] * np.stack([shares, 1 - shares], -1)).reshape(BATCH, -1)
    return weights[:, :classes] + 1e-9


@cache
def _classes(variant: Variant) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their sizes on some boards; and how two meet on average, and their margin at a showdown."""
    random, count = np.random.default_rng(_STREAM), num_classes(variant)
    boards = [
        random.permutation(variant.num_cards)[: variant.open_cards[-1]] for _ in range(_BOARDS)
    ]
    each = [classes_on(variant, tuple(board.tolist())) for board in boards]
    sizes, meets = np.array([x.sum(0) for x in each]), variant.meetings.astype(np.float32)
    share = sum(x.T @ meets @ x for x in each[:32]) / (sizes[:32].T @ sizes[:32]).clip(1)
    share = np.where(sizes[:32].T @ sizes[:32] > 0, share, meets.mean())
    order = np.sign(np.arange(count)[:, None] - np.arange(count))
    return sizes, share.astype(np.float32), (share * order).astype(np.float32)


@jit_method
def _values(_: None, game: Game, ranges: Any, iterations: Any) -> Array:
    """Each seat's best response to the other's answer, which gives rare classes a value too."""

    def one(ranges: Array) -> Array:
        ranges, nothing = ranges[:, None], jnp.zeros_like(ranges[:1])
        sums = (jnp.zeros((1, 2, *game.rounds[0].sides.even.shape, ranges.shape[-1])),)

        def respond(sums: Any, seat: Array) -> tuple[Any, Array]:
            gadget = Gadget(seat, nothing, nothing, 0.0)
            sums, values = resolve(game, sums, ranges, gadget, iterations * (1 - seat), 1)
            return sums, values.roots[0]

        return jax.lax.scan(respond, sums, jnp.arange(2))[1]

    return jax.vmap(one)(ranges)


_MINIBATCH = 256
_RATE = 2e-3
_HUBER = 0.05  # in pots


class Fit(NamedTuple):
    network: Network
    optimiser: Any


def begin(key: Array, classes: int, hidden: tuple[int, ...]) -> Fit:
    network = new_network(key, classes, hidden)
    return Fit(network, _optimiser(1).init(network))


@partial(jax.jit, static_argnames=("count", "total"))
def fitted(fit: Fit, data: Situations, key: Array, count: int, total: int) -> Fit:
    """After `count` more of its `total` steps."""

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
    """In pots, with each class weighed by its range."""
    return (jnp.abs(_errors(network, data)) * data.ranges).sum(-1).mean()


def _errors(network: Network, data: Situations) -> Array:
    return predict(network, data.ranges, data.depths) - data.values


def _optimiser(steps: int) -> optax.GradientTransformation:
    return optax.adamw(optax.cosine_decay_schedule(_RATE, steps, 0.005), weight_decay=0.05)
