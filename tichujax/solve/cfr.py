"""Counterfactual regret minimisation (Zinkevich et al. 2007) and its discounted variants."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.solve.tree import PublicTree

REGRETS, STRATEGIES = 0, 1  # the two sums' indices, where they are stacked in one array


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
