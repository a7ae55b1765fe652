"""Monte Carlo CFR (Lanctot et al. 2009), with external sampling or outcome sampling.

A traversal keeps a queue of branches, one for each action that the traverser explores. From a
branch, chance and the other seats are sampled up to a leaf or to the traverser's next decision,
whose actions join the queue. Values then go back through the queue in reverse. It is all one scalar
loop, as it would be in C. Each turn of a loop ends by reading what the next one needs, because XLA
copies an array that is read before it is written.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata
from jax.lax import dynamic_slice, dynamic_update_slice, fori_loop, while_loop
from jax.typing import ArrayLike

from tichujax.agents.table import mixed
from tichujax.compute.ops import index_at
from tichujax.solve.building import GameTree
from tichujax.solve.cfr import CHANCE, LEAF, Sums, regret_matching

# The ε of the traverser's ε-greedy sampling. With None, it explores all of its actions.
EXPLORATION = {"external": None, "outcome": 0.6}


class FlatTree(NamedTuple):
    """The public tree as tables for a sampler. Rows are padded, to read a decision in one slice."""

    mover: np.ndarray  # int32[nodes]
    first: np.ndarray  # int32[nodes]: its first child, or for a leaf its number among the leaves
    legal: np.ndarray  # bool[hands, nodes, most moves]: whether each child can be chosen
    hands: np.ndarray  # int32[deals, seats]
    joint: np.ndarray  # int32[deals, seats]: all the hands as one number, from this seat on
    counts: np.ndarray  # int32[nodes, joint]: how many deals lead to the node
    points: np.ndarray  # float[seats, leaves, joint]


def flatten(game: GameTree) -> FlatTree:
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
    points = tree.points.reshape(seats, len(tree.leaves), -1)
    by_deal = hands.astype(np.int32), np.stack(joint, 1).astype(np.int32)
    return FlatTree(tree.mover, first, legal, *by_deal, game.counts, points)


@partial(jax.jit, static_argnums=1)
def iterate(
    flat: FlatTree, exploration: float | None, sums: Sums, seed: Array, done: int, count: int
) -> Sums:
    """Run `count` more iterations after the first `done`. Each has a traversal for every seat."""
    both = _traversals(flat, exploration, sums, seed, done, count)
    # A CPU then gets the loop as one piece of code, and not as a launch for every operation.
    return Sums(*set_xla_metadata(both, xla_cpu_small_call="true", inlineable="false"))


@partial(jax.jit, static_argnums=1)
def _traversals(
    flat: FlatTree, exploration: float | None, sums: Sums, seed: Array, done: int, count: int
) -> Array:
    (_, seats), (_, nodes, most) = flat.hands.shape, flat.legal.shape
    by_hand = Sums(*(jnp.pad(x.T, ((0, 0), (0, most))) for x in sums))
    size = nodes + most
    blank = jnp.zeros(size)
    queue = _Queue(jnp.zeros(size, jnp.int32), blank, blank, jnp.zeros((size, 3), jnp.int32))

    def traverse(number: Array, carry: tuple[Sums, _Queue]) -> tuple[Sums, _Queue]:
        high, low = (number >> 32).astype(jnp.uint32), number.astype(jnp.uint32)
        hash_key = mixed(mixed(seed + high) ^ low)
        deal = (_uniform(hash_key, -1) * len(flat.hands)).astype(jnp.int32)
        seat = (number % seats).astype(jnp.int32)
        return _Traversal(flat, exploration, hash_key, deal, seat).run(*carry)

    by_hand, _ = fori_loop(done * seats, (done + count) * seats, traverse, (by_hand, queue))
    return jnp.stack([x[:, :nodes].T for x in by_hand])


class _Queue(NamedTuple):
    node: Array  # where each branch starts
    weight: Array  # the importance weight, or 0 if the branch is not explored
    value: Array  # the sampled value, times the weight
    decisions: Array  # int32[n, 3]: a branch, the node where it stops, and the first that it adds


class _Head(NamedTuple):
    """The next branch to expand, and how many branches and decisions the queue holds."""

    branch: Array
    node: Array
    weight: Array
    branches: Array
    decisions: Array


class _Traversal(NamedTuple):
    """One traversal of one deal, which updates the regrets of `seat`."""

    flat: FlatTree
    exploration: float | None
    hash_key: Array  # uint32: hashed with a node's number, it gives the random draw at that node
    deal: Array
    seat: Array

    def run(self, sums: Sums, queue: _Queue) -> tuple[Sums, _Queue]:
        zero = jnp.int32(0)
        head, queue, strategies = while_loop(
            lambda carry: carry[0].branch < carry[0].branches,
            lambda carry: self.down(sums.regrets, *carry),
            (_Head(zero, zero, jnp.ones(()), zero + 1, zero), queue, sums[1]),
        )

        def due(value: Array, left: Array) -> tuple[Array, Array, Array]:
            branch, node, first = _row(queue.decisions, 3, left - 1, 0)
            return branch, node, _row(value, self.flat.legal.shape[-1], first)

        def back(done: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
            regrets, value = self.up(*carry)
            return regrets, value, *due(value, head.decisions - 1 - done)

        start = sums.regrets, queue.value, *due(queue.value, head.decisions)
        regrets, value, *_ = fori_loop(zero, head.decisions, back, start)
        return Sums(regrets, strategies), queue._replace(value=value)

    def down(
        self, regrets: Array, head: _Head, queue: _Queue, strategies: Array
    ) -> tuple[_Head, _Queue, Array]:
        """Sample from the next branch to a leaf or a decision, and queue its actions."""
        flat, weight, end = self.flat, head.weight, head.branches

        def others_move(carry: tuple[Array, Array]) -> Array:
            mover = _at(flat.mover, carry[0])
            return (weight > 0) & (mover != self.seat) & (mover != LEAF)

        def sample(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            node, strategies = carry
            mover, first = _at(flat.mover, node), _at(flat.first, node)
            hand, probs, _ = self.decision(regrets, node)
            # Only the next seat's strategy is averaged, so that each seat's is once an iteration.
            share = jnp.where(mover == (self.seat + 1) % flat.hands.shape[1], weight, 0)
            strategies = _added(strategies, share * probs, hand, first)
            moved = first + index_at(_uniform(self.hash_key, node), probs)
            return jnp.where(mover == CHANCE, self.sample_chance(node), moved), strategies

        node, strategies = while_loop(others_move, sample, (head.node, strategies))
        first, decides = _at(flat.first, node), (weight > 0) & (_at(flat.mover, node) != LEAF)
        _, probs, legal = self.decision(regrets, node)
        places = jnp.arange(len(legal), dtype=jnp.int32)
        points = _at(flat.points, self.seat, first, _at(flat.joint, self.deal, self.seat))
        points /= jnp.maximum(_at(flat.counts, node, _at(flat.joint, self.deal, 0)), 1)
        queue = _Queue(
            node=_put(queue.node, first + places, end),
            weight=_put(queue.weight, weight * self.importance_weights(probs, legal, node), end),
            value=_put(queue.value, weight * points, head.branch),
            decisions=_put(queue.decisions, jnp.stack([head.branch, node, end]), head.decisions, 0),
        )
        due, end = head.branch + 1, end + decides * jnp.where(legal, places + 1, 0).max()
        start = _at(queue.node, due), _at(queue.weight, due)
        return _Head(due, *start, end, head.decisions + decides), queue, strategies

    def up(
        self, regrets: Array, value: Array, branch: Array, node: Array, values: Array
    ) -> tuple[Array, Array]:
        """Add one decision's regrets, and pass its value to the branch that led to it."""
        hand, probs, legal = self.decision(regrets, node)
        mean = (probs * values).sum()
        gains = jnp.where(legal, values - mean, 0)
        return _added(regrets, gains, hand, _at(self.flat.first, node)), _put(value, mean, branch)

    def decision(self, regrets: Array, node: Array) -> tuple[Array, Array, Array]:
        """Return the mover's hand, its current strategy and its legal actions at a node."""
        flat, most = self.flat, self.flat.legal.shape[-1]
        hand = _at(flat.hands, self.deal, _at(flat.mover, node))
        legal = _row(flat.legal, most, hand, node, 0)
        own = _row(regrets, most, hand, _at(flat.first, node))
        return hand, regret_matching(own, legal, sum), legal

    def importance_weights(self, probs: Array, legal: Array, node: Array) -> Array:
        """Return the importance weight of each action that is explored, and 0 for the others."""
        if self.exploration is None:
            return legal.astype(float)
        uniform = legal / jnp.maximum(legal.sum(), 1)
        probs = self.exploration * uniform + (1 - self.exploration) * probs
        drawn = jnp.arange(len(legal)) == index_at(_uniform(self.hash_key, node), probs)
        return jnp.where(drawn & legal, 1 / probs, 0)

    def sample_chance(self, node: Array) -> Array:
        """Sample a child of a chance node, in proportion to the deals that lead to it."""
        flat, joint = self.flat, _at(self.flat.joint, self.deal, 0)
        deals = _at(flat.counts, node, joint)
        threshold = (_uniform(self.hash_key, node) * deals).astype(jnp.int32)
        is_chance = _at(flat.mover, node) == CHANCE
        return while_loop(
            lambda at: is_chance & (at[1] >= _at(flat.counts, at[0], joint)),
            lambda at: (at[0] + 1, at[1] - _at(flat.counts, at[0], joint)),
            (_at(flat.first, node), threshold),
        )[0]


def _uniform(hash_key: Array, node: ArrayLike) -> Array:
    """Return a uniform number from a hash, since JAX's generator would take most of the time."""
    return mixed(hash_key ^ mixed(jnp.asarray(node + 2).astype(jnp.uint32))) / 2.0**32


# These use slices, because a gather or a scatter would split the loop into several kernels.


def _starts(index: tuple[ArrayLike, ...]) -> list[Array]:
    return [jnp.asarray(i, jnp.int32) for i in index]


def _row(array: Array | np.ndarray, size: int, *index: ArrayLike) -> Array:
    sizes = [1] * (array.ndim - 1) + [size]
    return dynamic_slice(array, _starts(index), sizes, allow_negative_indices=False).ravel()


def _at(array: Array | np.ndarray, *index: ArrayLike) -> Array:
    return _row(array, 1, *index)[0]


def _put(array: Array, values: ArrayLike, *index: ArrayLike) -> Array:
    block = jnp.asarray(values, array.dtype).reshape([1] * (array.ndim - 1) + [-1])
    return dynamic_update_slice(array, block, _starts(index), allow_negative_indices=False)


def _added(array: Array, values: Array, *index: ArrayLike) -> Array:
    return _put(array, _row(array, len(values), *index) + values, *index)
