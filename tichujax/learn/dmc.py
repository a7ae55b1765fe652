"""Deep Monte Carlo, as in DouZero: Q is fitted to the final return, with no bootstrapping.

Every legal move is scored from its cards in one pass of the network, so there is no cap on
the candidates.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from tichujax.learn.parts import critic
from tichujax.learn.parts.advantages import lambda_returns
from tichujax.learn.parts.sampling import rows
from tichujax.learn.qlearning import Memory, Networks, QConfig, QLearner


@dataclass(frozen=True, kw_only=True)
class DMCConfig(QConfig):
    """Train an agent by self-play with Deep Monte Carlo."""

    name = "dmc"

    epsilon: float = 0.4
    """The share of random legal moves at the start."""
    final_epsilon: float = 0.15
    """The share at the end."""
    memory: int = 128
    """How many decisions of each game the buffer holds. A round should fit in it."""

    def learner(self) -> "DMC":
        return DMC(self)


class DMC(QLearner[DMCConfig]):
    bootstraps = False

    def _examples(
        self, memory: Memory, key: Array, shape: tuple[int, int]
    ) -> tuple[Array, Array, Any]:
        payoffs, ends = (x.swapaxes(0, 1) for x in critic.payoffs(memory.outcome))
        nothing, discounts = jnp.zeros_like(payoffs), critic.discounts(self.config.discount)
        returns = lambda_returns(payoffs, ends, nothing, 1, discounts).swapaxes(0, 1)
        time = jnp.arange(self.config.memory)
        finished = time <= jnp.where(memory.outcome.round_over, time, -1).max(1, keepdims=True)
        places, weights = self.pick(memory, finished, key, shape)
        return places, weights, rows(returns, places)

    def _targets(self, networks: Networks, memory: Memory, hints: Array) -> Array:
        return hints
