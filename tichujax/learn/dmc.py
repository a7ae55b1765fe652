"""Deep Monte Carlo: Q is fitted to the final return, with no bootstrapping.

A whole round's return is noisy, and is that of the play that earned it. So unlike DouZero's:

- Moves are drawn from the softmax of Q. Uniformly random ones would lose most wagers, and mostly
  try moves that are plainly bad.
- Q is measured from the mean of those moves, not from the best. An error of the critic then
  cancels, where it would be learned as a regret of every move but the greedy one.
- A decision is drawn just once, as it leaves the buffer, and not by luck now and then.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.contract import View
from tichujax.agents.networks.distributions import Policy
from tichujax.learn.parts import critic
from tichujax.learn.parts.advantages import lambda_returns
from tichujax.learn.parts.gambles import barrier
from tichujax.learn.parts.sampling import by_tickets, rows
from tichujax.learn.qlearning import Memory, Networks, QConfig, QLearner, tickets_of
from tichujax.learn.selfplay import Carry

_BARRIER = 0.02  # about PPO's, halfway through its run
_SHORT = 4  # buffers' worth of steps; a shorter run may end before any decision leaves its buffer

C = TypeVar("C", bound=QConfig)


class MonteCarlo(QLearner[C]):
    """The targets are the returns of finished rounds."""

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


@dataclass(frozen=True, kw_only=True)
class DMCConfig(QConfig):
    """Train an agent by self-play with Deep Monte Carlo."""

    name = "dmc"

    num_envs: int = 1024
    """How many games are played side by side."""
    rollout_length: int = 16
    """Decisions in each game between updates."""
    learning_rate: float = 0.01
    """Muon's rate for the hidden layers at the start; the other weights get a fifth of it."""
    epsilon: float = 0.0
    """The share of random legal moves at the start. The others are drawn from the softmax of Q."""
    final_epsilon: float = 0.0
    """The share at the end."""
    memory: int = 128
    """After how many decisions of its game one is learned from. Its round must be over by then."""

    def learner(self) -> "DMC":
        return DMC(self)


class DMC(MonteCarlo[DMCConfig]):
    def pick(self, memory: Memory, ripe: Array, key: Array, shape: tuple[int, int]) -> Any:
        """Draw from the decisions about to leave the buffer, or in a short run from all of them.

        The weights undo the tickets, which would shift the mean of the moves.
        """
        config = self.config
        is_short = config.total_steps < _SHORT * config.num_envs * config.memory
        leaving = (jnp.arange(config.memory) < config.rollout_length) | is_short
        return by_tickets(key, (ripe & leaving) * tickets_of(memory), shape)

    def _intend(self, carry: Carry, games: Any, key: Array) -> tuple[Array, Array, Array]:
        _, policy, own, drawn = self.look(carry, games, jax.random.fold_in(key, 1))
        return own, policy.mode(), drawn

    def _shortfall(self, policy: Policy, action: Array) -> Array:
        return -policy.log_prob(action) - jax.lax.stop_gradient(policy.entropy_at(action))

    def _penalty(self, policy: Policy, view: View) -> Array | float:
        """A wager or a gamble that is never drawn again can never be found good."""
        gambles = self.env.action_structure.gambles
        return policy.penalty() + _BARRIER * barrier(policy, view.legal, gambles)
