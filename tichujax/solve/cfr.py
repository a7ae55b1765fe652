"""Counterfactual regret minimisation (Zinkevich et al. 2007) and its variants, on a public tree.

A node is a public state: all that every seat knows. Traversals carry one number for every private
hand. Whatever belongs to an action is stored at the node that it leads to. So a strategy is
float[nodes, hands], the probability that the seat at the parent takes that action with that hand.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import field
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import jax_defaults
from tichujax.core import Struct

REGRETS, STRATEGIES = 0, 1  # the two sums' indices, where they are stacked in one array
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


class Discounting(NamedTuple):
    """How a variant of CFR weighs iteration t, as exponents of t (Brown and Sandholm 2019).

    The exponents are leaves of a pytree, so all variants share their compiled code.
    """

    positive: float  # α: a positive cumulative regret is multiplied by t^α / (t^α + 1)
    negative: float  # β: the same for a negative one. Infinity keeps it, and -infinity drops it
    average: float  # γ: iteration t has the weight t^γ in the average strategy

    def updated(self, sums: Array, regrets: Array, t: ArrayLike) -> Array:
        """Add the regrets of iteration `t` to the cumulative ones, and discount the result."""
        sums = sums + regrets
        return sums * jnp.where(sums > 0, _discount(t, self.positive), _discount(t, self.negative))

    def weight(self, t: ArrayLike) -> Array:
        return jnp.power(t, self.average)


CFR_VARIANTS = {
    "cfr": Discounting(math.inf, math.inf, 0.0),
    "cfr+": Discounting(math.inf, -math.inf, 1.0),
    "linear": Discounting(1.0, 1.0, 1.0),
    "discounted": Discounting(1.5, 0.0, 2.0),
}


def _discount(t: ArrayLike, power: float) -> Array:
    grown = jnp.power(t, power)
    return jnp.where(jnp.isinf(power), power > 0, grown / (grown + 1))


def regret_matching(
    sums: Array, legal: Array, over_actions: Callable[[Array], Array | int]
) -> Array:
    """Return probabilities proportional to the positive sums, or uniform if none is positive.

    `over_actions(x)` must sum `x` over the actions of each decision, and broadcast against `x`.
    """
    positive = jnp.where(legal, jnp.maximum(sums, 0), 0)
    total, count = over_actions(positive), over_actions(legal.astype(sums.dtype))
    # An epsilon in the divisor would change the results from the second iteration on.
    shares = jnp.where(total > 0, positive, legal)
    return shares / jnp.where(total > 0, total, jnp.maximum(count, 1))


@jax.jit
def normalised(tree: PublicTree, sums: Array) -> Array:
    """Return the strategy that is proportional to the positive sums of regrets or of strategies."""

    def over_siblings(x: Array) -> Array:
        return jax.ops.segment_sum(x, tree.parent, len(x))[tree.parent]

    return regret_matching(sums, jnp.asarray(tree.legal), over_siblings)


class Sums(NamedTuple):
    """The cumulative regrets and the cumulative strategy, each float[nodes, hands]."""

    regrets: Array
    strategies: Array  # `normalised`, these give the average strategy


@jax.jit
def iterate(tree: PublicTree, discounting: Discounting, sums: Sums, done: int, count: int) -> Sums:
    """Run `count` more iterations after the first `done`, with alternating updates."""

    def update(number: Array, sums: Sums) -> Sums:
        t, seat = (number // tree.num_players + 1).astype(float), number % tree.num_players
        strategy = normalised(tree, sums.regrets)
        reach = tree.reach(strategy)
        values, own = tree.values(strategy, reach, seat), tree.chosen_by(seat)
        regrets = discounting.updated(sums.regrets, values - values[tree.parent], t)
        strategies = sums.strategies + discounting.weight(t) * reach[:, seat]
        return Sums(jnp.where(own, regrets, sums[0]), jnp.where(own, strategies, sums[1]))

    first, stop = done * tree.num_players, (done + count) * tree.num_players
    return jax.lax.fori_loop(first, stop, update, sums)
