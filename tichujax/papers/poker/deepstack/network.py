"""The counterfactual value network, and its place at the end of a lookahead.

It sees the last street as a game over *classes* of strength, whatever the board. It tells how much
more each class wins there than if the hand were checked down, and that part is worked out exactly.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart
from tichujax.papers.poker.subgame import outs
from tichujax.papers.poker.variant import Board, Variant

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
