"""Counterfactual regret minimisation over the whole tree."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.solve.regrets import Rule
from tichujax.solve.tree import Tree


class Sums(NamedTuple):
    """All that a solver remembers. Each is float[nodes, hands], like a strategy."""

    regrets: Array
    strategies: Array  # `tree.strategy` of these is the answer


@jax.jit
def iterate(tree: Tree, rule: Rule, sums: Sums, done: int, count: int) -> Sums:
    """`count` more iterations after `done`. In each, the seats update in turn."""

    def update(number: Array, sums: Sums) -> Sums:
        t, seat = (number // tree.num_players + 1).astype(float), number % tree.num_players
        strategy = tree.strategy(sums.regrets)
        reach = tree.reach(strategy)
        values, own = tree.values(strategy, reach, seat), tree.chosen_by(seat)
        regrets = rule.updated(sums.regrets, values - values[tree.parent], t)
        strategies = sums.strategies + rule.weight(t) * reach[:, seat]
        return Sums(jnp.where(own, regrets, sums[0]), jnp.where(own, strategies, sums[1]))

    return jax.lax.fori_loop(
        done * tree.num_players, (done + count) * tree.num_players, update, sums
    )
