"""DeepStack's counterfactual value network, which serves as the depth limit of a subgame.

The network sees the last street as a game between classes of hand strength, whatever the board. It
predicts how much more each class wins than if the hand were checked down. The value of checking
down is computed exactly.
"""

from collections.abc import Sequence
from dataclasses import field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart
from tichujax.core import Struct
from tichujax.papers.poker.variant import Board, Variant

Network = Sequence[tuple[Any, Any]]  # each layer's weights and biases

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
        return cls(network, *_tables(variant, board), np.float32(variant.outs(board)), variant)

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
        """Return a buffer of zeros for one player's output on each card that can come."""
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
    boards = variant.boards_after(board)
    classes = np.stack([classes_on(variant, whole) for whole in boards], 1)
    return classes, variant.margins(boards) / variant.outs(board)
