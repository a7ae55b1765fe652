"""The public tree, and the walks over it that carry a number for every hand.

A node is all that every seat knows. What belongs to a move is kept at the node that it leads
to, so a *strategy* is float[nodes, hands]: the chance that the seat before takes this way.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import jax_defaults

CHANCE, LEAF = -1, -2  # in place of a seat


class Leaves(Protocol):
    """A pytree that values the ends of a tree."""

    def __call__(self, reach: Array, seat: ArrayLike) -> Array:
        """float[leaves, hands]: the seat's counterfactual values, from [leaves, seats, hands]."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Payoffs:
    """The leaves of a whole game. Chance and the removal of cards are all in these numbers."""

    # float[seats, leaves, hands, hands of the next seats]: the points times the deal's chance
    points: Any

    def __call__(self, reach: Array, seat: Any) -> Array:
        leaves, seats, _ = reach.shape
        others = jnp.ones((leaves, 1))
        for turn in range(1, seats):
            others = (others[..., None] * reach[:, None, (seat + turn) % seats]).reshape(leaves, -1)
        return (self.points[seat] * others[:, None]).sum(-1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are numbered level by level from the top at 0, and siblings are neighbours.

    To solve from a later node, replace `root` and `ranges`. Nothing is then compiled anew.
    """

    parent: Any  # int32[nodes]; the top's is 0
    action: Any  # int32[nodes]: the move that leads here, or -1 after chance and at the top
    mover: Any  # int32[nodes]: a seat, CHANCE or LEAF
    legal: Any  # bool[nodes, hands]: whether that move can be made with this hand
    root: Any  # int32: where play starts. What is not below it has no reach
    ranges: Any  # float[seats, hands]: each seat's reach there
    leaves: Any  # int32[leaves]: their nodes
    payoffs: Leaves
    levels: tuple[int, ...] = field(metadata={"static": True})  # where each starts, and the end

    @property
    def num_players(self) -> int:
        return len(self.ranges)

    def chosen_by(self, seat: ArrayLike) -> Array:
        """bool[nodes, 1]: the nodes that a move of this seat leads to."""
        return ((self.mover[self.parent] == seat) & (self.action >= 0))[:, None]

    def reach(self, strategy: Array) -> Array:
        """float[nodes, seats, hands]: the chance that each seat's own moves lead to a node."""
        chosen = jnp.stack([self.chosen_by(seat) for seat in range(self.num_players)], 1)
        steps = jnp.where(chosen, strategy[:, None], 1)
        is_root = (jnp.arange(len(steps)) == self.root)[:, None, None]
        levels = [is_root[:1] * self.ranges]
        for above, here in self._steps():
            passed_on = levels[-1][self.parent[here] - above.start] * steps[here]
            levels.append(jnp.where(is_root[here], self.ranges, passed_on))
        return jnp.concatenate(levels)

    def paid(self, reach: Array, seat: ArrayLike) -> Array:
        """float[nodes, hands]: `values` at the leaves, and 0 elsewhere."""
        return (
            jnp.zeros(self.legal.shape).at[self.leaves].set(self.payoffs(reach[self.leaves], seat))
        )

    def values(self, strategy: Array, reach: Array, seat: ArrayLike) -> Array:
        """float[nodes, hands]: the seat's points, times the reach of chance and of the others."""
        paid, weights = self.paid(reach, seat), jnp.where(self.chosen_by(seat), strategy, 1)
        levels = [paid[self.levels[-2] :]]
        for above, here in reversed(self._steps()):
            parents = self.parent[here] - above.start
            levels.append(paid[above].at[parents].add(weights[here] * levels[-1]))
        return jnp.concatenate(levels[::-1])

    def best_values(self, reach: Array, seat: ArrayLike) -> Array:
        """`values`, if the seat responds as well as it can.

        This is seldom run. So all levels share the code of one sweep, which is quick to compile.
        """
        paid, options = self.paid(reach, seat), self.chosen_by(seat) & self.legal

        def sweep(_: Array, values: Array) -> Array:
            added = paid.at[self.parent[1:]].add(values[1:])
            most = jax.ops.segment_max(jnp.where(options, values, -jnp.inf), self.parent, len(paid))
            return jnp.where(most > -jnp.inf, most, added)

        return jax.lax.fori_loop(0, len(self.levels) - 2, sweep, paid)

    def _steps(self) -> list[tuple[slice, slice]]:
        """Each level with the one below it."""
        return list(pairwise(slice(*ends) for ends in pairwise(self.levels)))


@contextlib.contextmanager
def in_float64() -> Iterator[None]:
    """For the length of the block, and in this thread only."""
    with jax_defaults(), jax.enable_x64(True):
        yield
