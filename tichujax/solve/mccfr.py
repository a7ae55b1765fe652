"""Monte Carlo CFR (Lanctot and others, 2009): each pass walks a part of one deal's tree.

A pass keeps a queue of *branches*, one for each move that its seat tries. From a branch, chance
and the other seats are sampled up to the seat's next decision, whose moves join the queue, or up
to a leaf. Then values go back through the queue. It is all one scalar loop, as it would be in C.
Each turn of a loop ends by reading for the next: with a read before a write, XLA copies the array.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata
from jax.lax import dynamic_slice, dynamic_update_slice, fori_loop, while_loop

from tichujax.agents.table import mixed
from tichujax.solve.building import GameTree
from tichujax.solve.cfr import Sums, matched
from tichujax.solve.tree import CHANCE, LEAF

EXPLORATION = {"external": None, "outcome": 0.6}  # None: the seat tries all of its moves


class Maze(NamedTuple):
    """The tree as a sampler walks it. Rows over nodes are padded, to be read a decision at once."""

    mover: Any  # int32[nodes]
    first: Any  # int32[nodes]: its first child, or for a leaf its number among the leaves
    legal: Any  # bool[hands, nodes, most moves]: of its children
    hands: Any  # int32[deals, seats]
    joint: Any  # int32[deals, seats]: all the hands as one number, from this seat on
    weights: Any  # float[deals]: by the ranges
    counts: Any  # int32[nodes, joint]
    points: Any  # float[seats, leaves, joint]


def maze_of(game: GameTree) -> Maze:
    tree, hands = game.tree, game.hands
    (nodes, width), seats = tree.legal.shape, tree.num_players
    first = np.zeros(nodes, np.int32)
    parents, children = np.unique(tree.parent[1:], return_index=True)
    first[parents], first[tree.leaves] = children + 1, np.arange(len(tree.leaves))
    moves = np.flatnonzero(tree.action >= 0)
    places = moves - first[tree.parent[moves]]
    legal = np.zeros((width, nodes, places.max() + 1), bool)
    legal[:, tree.parent[moves], places] = tree.legal[moves].T
    joint = [np.ravel_multi_index(np.roll(hands, -s, 1).T, [width] * seats) for s in range(seats)]
    weights = tree.ranges[np.arange(seats), hands].prod(1)
    points = tree.payoffs.points.reshape(seats, len(tree.leaves), -1)  # type: ignore[attr-defined]
    by_deal = hands.astype(np.int32), np.stack(joint, 1).astype(np.int32), weights
    return Maze(tree.mover, first, legal, *by_deal, game.counts, points)


@partial(jax.jit, static_argnums=1)
def iterate(
    maze: Maze, exploration: float | None, sums: Sums, seed: Array, done: int, count: int
) -> Sums:
    """`count` more iterations after `done`. Each is a pass for every seat."""
    both = _passes(maze, exploration, sums, seed, done, count)
    # A CPU then gets the loop as one piece of code, and not as a launch for every operation.
    return Sums(*set_xla_metadata(both, xla_cpu_small_call="true", inlineable="false"))


@partial(jax.jit, static_argnums=1)
def _passes(
    maze: Maze, exploration: float | None, sums: Sums, seed: Array, done: int, count: int
) -> Array:
    (_, seats), (_, nodes, most) = maze.hands.shape, maze.legal.shape
    by_hand = Sums(*(jnp.pad(x.T, ((0, 0), (0, most))) for x in sums))
    size = nodes + most
    blank = jnp.zeros(size)
    queue = _Queue(jnp.zeros(size, jnp.int32), blank, blank, jnp.zeros((size, 3), jnp.int32))

    def one_pass(number: Array, carry: tuple[Sums, _Queue]) -> tuple[Sums, _Queue]:
        luck = mixed(mixed(seed + (number >> 32).astype(jnp.uint32)) ^ number.astype(jnp.uint32))
        deal = (_uniform(luck, -1) * len(maze.hands)).astype(jnp.int32)
        seat = (number % seats).astype(jnp.int32)
        return _Pass(maze, exploration, luck, deal, seat).run(*carry)

    by_hand, _ = fori_loop(done * seats, (done + count) * seats, one_pass, (by_hand, queue))
    return jnp.stack([x[:, :nodes].T for x in by_hand])


class _Queue(NamedTuple):
    node: Array  # where each branch starts
    weight: Array  # 1 over the chance that it is tried, or 0 if it is not
    value: Array  # times the weight
    decisions: Array  # int32[n, 3]: a branch, the node where it stops, and the first that it adds


class _Head(NamedTuple):
    """The branch that is due, as read from the queue; and how full that is."""

    branch: Array
    node: Array
    weight: Array
    branches: Array
    decisions: Array


class _Pass(NamedTuple):
    maze: Maze
    exploration: float | None
    luck: Array  # uint32: with a node's number, it gives what is drawn there
    deal: Array
    seat: Array

    def run(self, sums: Sums, queue: _Queue) -> tuple[Sums, _Queue]:
        zero = jnp.int32(0)
        head, queue, strategies = while_loop(
            lambda so_far: so_far[0].branch < so_far[0].branches,
            lambda so_far: self.down(sums.regrets, *so_far),
            (_Head(zero, zero, _at(self.maze.weights, self.deal), zero + 1, zero), queue, sums[1]),
        )

        def due(value: Array, left: Array) -> tuple[Array, Array, Array]:
            branch, node, first = _row(queue.decisions, 3, left - 1, 0)
            return branch, node, _row(value, self.maze.legal.shape[-1], first)

        def back(done: Array, so_far: Any) -> Any:
            regrets, value = self.up(*so_far)
            return regrets, value, *due(value, head.decisions - 1 - done)

        start = sums.regrets, queue.value, *due(queue.value, head.decisions)
        regrets, value, *_ = fori_loop(zero, head.decisions, back, start)
        return Sums(regrets, strategies), queue._replace(value=value)

    def down(
        self, regrets: Array, head: _Head, queue: _Queue, strategies: Array
    ) -> tuple[_Head, _Queue, Array]:
        maze, weight, end = self.maze, head.weight, head.branches

        def others_move(so_far: tuple[Array, Array]) -> Array:
            mover = _at(maze.mover, so_far[0])
            return (weight > 0) & (mover != self.seat) & (mover != LEAF)

        def sample(so_far: tuple[Array, Array]) -> tuple[Array, Array]:
            node, strategies = so_far
            mover, first = _at(maze.mover, node), _at(maze.first, node)
            hand, chances, _ = self.choices(regrets, node)
            # Only the next seat's strategy is averaged, so that each seat's is once an iteration.
            share = jnp.where(mover == (self.seat + 1) % maze.hands.shape[1], weight, 0)
            strategies = _added(strategies, share * chances, hand, first)
            moved = first + _drawn(chances, _uniform(self.luck, node))
            return jnp.where(mover == CHANCE, self.dealt(node), moved), strategies

        node, strategies = while_loop(others_move, sample, (head.node, strategies))
        first, decides = _at(maze.first, node), (weight > 0) & (_at(maze.mover, node) != LEAF)
        _, chances, legal = self.choices(regrets, node)
        places = jnp.arange(len(legal), dtype=jnp.int32)
        points = _at(maze.points, self.seat, first, _at(maze.joint, self.deal, self.seat))
        points /= jnp.maximum(_at(maze.counts, node, _at(maze.joint, self.deal, 0)), 1)
        queue = _Queue(
            node=_put(queue.node, first + places, end),
            weight=_put(queue.weight, weight * self.tried(chances, legal, node), end),
            value=_put(queue.value, weight * points, head.branch),
            decisions=_put(queue.decisions, jnp.stack([head.branch, node, end]), head.decisions, 0),
        )
        due, end = head.branch + 1, end + decides * jnp.where(legal, places + 1, 0).max()
        start = _at(queue.node, due), _at(queue.weight, due)
        return _Head(due, *start, end, head.decisions + decides), queue, strategies

    def up(
        self, regrets: Array, value: Array, branch: Array, node: Array, values: Array
    ) -> tuple[Array, Array]:
        hand, chances, legal = self.choices(regrets, node)
        mean = (chances * values).sum()
        gains = jnp.where(legal, values - mean, 0)
        return _added(regrets, gains, hand, _at(self.maze.first, node)), _put(value, mean, branch)

    def choices(self, regrets: Array, node: Array) -> tuple[Array, Array, Array]:
        """The mover's hand, and the chances and the legality of the node's children."""
        maze, most = self.maze, self.maze.legal.shape[-1]
        hand = _at(maze.hands, self.deal, _at(maze.mover, node))
        legal = _row(maze.legal, most, hand, node, 0)
        return hand, matched(_row(regrets, most, hand, _at(maze.first, node)), legal, sum), legal

    def tried(self, chances: Array, legal: Array, node: Array) -> Array:
        """For each move that the seat tries, 1 over the chance of that; 0 for the others."""
        if self.exploration is None:
            return legal.astype(float)
        even = legal / jnp.maximum(legal.sum(), 1)
        chances = self.exploration * even + (1 - self.exploration) * chances
        drawn = jnp.arange(len(legal)) == _drawn(chances, _uniform(self.luck, node))
        return jnp.where(drawn & legal, 1 / chances, 0)

    def dealt(self, node: Array) -> Array:
        """A child of a node of chance, in proportion to the deals that lead there."""
        maze, joint = self.maze, _at(self.maze.joint, self.deal, 0)
        ticket = (_uniform(self.luck, node) * _at(maze.counts, node, joint)).astype(jnp.int32)
        is_chance = _at(maze.mover, node) == CHANCE
        return while_loop(
            lambda at: is_chance & (at[1] >= _at(maze.counts, at[0], joint)),
            lambda at: (at[0] + 1, at[1] - _at(maze.counts, at[0], joint)),
            (_at(maze.first, node), ticket),
        )[0]


def _uniform(luck: Array, node: Any) -> Array:
    """From a hash, since JAX's own generator would take longer than all the rest."""
    return mixed(luck ^ mixed(jnp.asarray(node + 2).astype(jnp.uint32))) / 2.0**32


def _drawn(chances: Array, uniform: Array) -> Array:
    place, total = jnp.int32(0), 0.0
    for number, chance in enumerate(chances):
        place, total = jnp.where((chance > 0) & (total <= uniform), number, place), total + chance
    return place


# Slices stay within the one piece of code, where a gather or a scatter would not.


def _starts(index: tuple[Any, ...]) -> list[Array]:
    return [jnp.asarray(i, jnp.int32) for i in index]


def _row(array: Array, size: int, *index: Any) -> Array:
    sizes = [1] * (array.ndim - 1) + [size]
    return dynamic_slice(array, _starts(index), sizes, allow_negative_indices=False).ravel()


def _at(array: Array, *index: Any) -> Array:
    return _row(array, 1, *index)[0]


def _put(array: Array, values: Any, *index: Any) -> Array:
    block = jnp.asarray(values, array.dtype).reshape([1] * (array.ndim - 1) + [-1])
    return dynamic_update_slice(array, block, _starts(index), allow_negative_indices=False)


def _added(array: Array, values: Array, *index: Any) -> Array:
    return _put(array, _row(array, len(values), *index) + values, *index)
