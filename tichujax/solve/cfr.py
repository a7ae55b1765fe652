"""Counterfactual regret minimisation over the whole tree."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.solve.tree import Tree


class Rule(NamedTuple):
    """Powers of the iteration's number t, which counts from 1 (Brown and Sandholm, 2019).

    They are a pytree's leaves, so all variants share their compiled code.
    """

    positive: float  # a positive sum of regrets is multiplied by t^positive / (t^positive + 1)
    negative: float  # a negative one likewise. Infinity keeps all of it, and minus infinity none
    average: float  # an iteration's strategy weighs t^average in the answer

    def updated(self, sums: Array, regrets: Array, t: ArrayLike) -> Array:
        """The summed regrets after iteration `t` has added its own."""
        sums = sums + regrets
        return sums * jnp.where(sums > 0, _kept(t, self.positive), _kept(t, self.negative))

    def weight(self, t: ArrayLike) -> Array:
        return jnp.power(t, self.average)


RULES = {
    "cfr": Rule(math.inf, math.inf, 0.0),
    "cfr+": Rule(math.inf, -math.inf, 1.0),
    "linear": Rule(1.0, 1.0, 1.0),
    "discounted": Rule(1.5, 0.0, 2.0),
}


def _kept(t: ArrayLike, power: float) -> Array:
    grown = jnp.power(t, power)
    return jnp.where(jnp.isinf(power), power > 0, grown / (grown + 1))


def matched(sums: Array, legal: Array, over_actions: Callable[[Array], Any]) -> Array:
    """Chances in proportion to the positive sums, or even ones where there is none.

    `over_actions(x)` adds up a decision's actions, and broadcasts against `x`.
    """
    positive = jnp.where(legal, jnp.maximum(sums, 0), 0)
    total, count = over_actions(positive), over_actions(legal.astype(sums.dtype))
    # No epsilon here: it would change even the second iteration.
    shares = jnp.where(total > 0, positive, legal)
    return shares / jnp.where(total > 0, total, jnp.maximum(count, 1))


@jax.jit
def normalised(tree: Tree, sums: Array) -> Array:
    """Return the strategy that is proportional to the positive sums of regrets or of strategies."""

    def over_siblings(x: Array) -> Array:
        return jax.ops.segment_sum(x, tree.parent, len(x))[tree.parent]

    return matched(sums, tree.legal, over_siblings)


class Sums(NamedTuple):
    """All that a solver remembers. Each is float[nodes, hands], like a strategy."""

    regrets: Array
    strategies: Array  # `tree.strategy` of these is the answer


@jax.jit
def iterate(tree: Tree, rule: Rule, sums: Sums, done: int, count: int) -> Sums:
    """`count` more iterations after `done`. In each, the seats update in turn."""

    def update(number: Array, sums: Sums) -> Sums:
        t, seat = (number // tree.num_players + 1).astype(float), number % tree.num_players
        strategy = normalised(tree, sums.regrets)
        reach = tree.reach(strategy)
        values, own = tree.values(strategy, reach, seat), tree.chosen_by(seat)
        regrets = rule.updated(sums.regrets, values - values[tree.parent], t)
        strategies = sums.strategies + rule.weight(t) * reach[:, seat]
        return Sums(jnp.where(own, regrets, sums[0]), jnp.where(own, strategies, sums[1]))

    return jax.lax.fori_loop(
        done * tree.num_players, (done + count) * tree.num_players, update, sums
    )
