"""The public tree of a game, with traversals that carry one number for every private hand.

A node is a public state: all that every seat knows. Whatever belongs to an action is stored at the
node that it leads to. So a strategy is float[nodes, hands], the probability that the seat at the
parent takes that action with that hand.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import field
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.core import Struct

CHANCE, LEAF = -1, -2  # the values of `mover` at nodes where no seat acts


class PublicTree(Struct):
    """A public tree, numbered level by level from the root, with siblings adjacent."""

    parent: np.ndarray  # int32[nodes]; the root is its own parent
    action: np.ndarray  # int32[nodes]: the move that leads here, or -1 after chance and at the root
    mover: np.ndarray  # int32[nodes]: a seat, CHANCE or LEAF
    legal: np.ndarray  # bool[nodes, hands]: whether that move can be made with this hand
    leaves: np.ndarray  # int32[leaves]: their nodes
    # float[seats, leaves, hands, the next seats' hands]: the payoff times the deal's probability
    points: np.ndarray
    levels: tuple[int, ...] = field(metadata={"static": True})  # where each starts, and the end

    @property
    def num_players(self) -> int:
        return len(self.points)

    def chosen_by(self, seat: int | Array) -> Array:
        """Return bool[nodes, 1]: whether an action of this seat leads to each node."""
        return ((self.mover[self.parent] == seat) & (self.action >= 0))[:, None]

    def reach(self, strategy: Array) -> Array:
        """Return each seat's own share of the reach probability, float[nodes, seats, hands]."""
        chosen = jnp.stack([self.chosen_by(seat) for seat in range(self.num_players)], 1)
        steps = jnp.where(chosen, strategy[:, None], 1)
        levels = [jnp.ones_like(steps[:1])]
        for above, here in self._steps():
            levels.append(levels[-1][self.parent[here] - above.start] * steps[here])
        return jnp.concatenate(levels)

    def leaf_values(self, reach: Array, seat: int | Array) -> Array:
        """Return the seat's counterfactual values at the leaves, and 0 at other nodes."""
        reach, count = reach[self.leaves], len(self.leaves)
        others = jnp.ones((count, 1))
        for turn in range(1, self.num_players):
            theirs = reach[:, None, (seat + turn) % self.num_players]
            others = (others[..., None] * theirs).reshape(count, -1)
        values = (self.points[seat] * others[:, None]).sum(-1)
        return jnp.zeros(self.legal.shape).at[self.leaves].set(values)

    def values(self, strategy: Array, reach: Array, seat: int | Array) -> Array:
        """Return the seat's counterfactual values, float[nodes, hands]."""
        leaf_values = self.leaf_values(reach, seat)
        weights = jnp.where(self.chosen_by(seat), strategy, 1)
        levels = [leaf_values[self.levels[-2] :]]
        for above, here in reversed(self._steps()):
            parents = self.parent[here] - above.start
            levels.append(leaf_values[above].at[parents].add(weights[here] * levels[-1]))
        return jnp.concatenate(levels[::-1])

    def best_values(self, reach: Array, seat: int | Array) -> Array:
        """Return the seat's counterfactual values if it plays a best response.

        This is seldom run, so all levels share the code of one sweep, which is quick to compile.
        """
        leaf_values, options = self.leaf_values(reach, seat), self.chosen_by(seat) & self.legal

        def sweep(_: Array, values: Array) -> Array:
            added = leaf_values.at[self.parent[1:]].add(values[1:])
            offered = jnp.where(options, values, -jnp.inf)
            most = jax.ops.segment_max(offered, self.parent, len(leaf_values))
            return jnp.where(most > -jnp.inf, most, added)

        return jax.lax.fori_loop(0, len(self.levels) - 2, sweep, leaf_values)

    def _steps(self) -> list[tuple[slice, slice]]:
        """Return the nodes of each level paired with those of the level below."""
        return list(pairwise(slice(*ends) for ends in pairwise(self.levels)))


@contextlib.contextmanager
def in_float64() -> Iterator[None]:
    """Enable float64 for the length of the block, and in this thread only."""
    with jax_defaults(), jax.enable_x64(True):
        yield
