"""Double deep Q-learning by self-play.

A transition runs over the next few decisions, whoever makes them. That is right for
alternating turns because Q is kept for every seat: each column sums its own seat's rewards,
and bootstraps from its own value of the action that the next mover prefers.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.contract import policy_of, views_of
from tichujax.learn.parts import critic
from tichujax.learn.parts.optimiser import following
from tichujax.learn.parts.sampling import rows
from tichujax.learn.qlearning import Memory, Networks, QConfig, QLearner


@dataclass(frozen=True, kw_only=True)
class DQNConfig(QConfig):
    """Train an agent by self-play with Double DQN."""

    name = "dqn"

    memory: int = 64
    """How many decisions of each game the replay buffer holds."""
    lookahead: int = 6
    """The most decisions in a transition. It stops early before a random move."""
    target_rate: float = 0.1
    """How far the target network moves toward the online one at each gradient step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("lookahead", at_least=1, at_most=self.memory - 1)
        self.require("target_rate", at_least=0, at_most=1)

    def learner(self) -> "DQN":
        return DQN(self)


class DQN(QLearner[DQNConfig]):
    bootstraps = True

    def _examples(
        self, memory: Memory, key: Array, shape: tuple[int, int]
    ) -> tuple[Array, Array, Any]:
        complete = jnp.arange(self.config.memory) < self.config.memory - self.config.lookahead
        places, weights = self.pick(memory, complete, key, shape)
        return places, weights, places

    def _targets(self, networks: Networks, memory: Memory, hints: Array) -> Array:
        ahead = hints[:, None] + jnp.arange(self.config.lookahead)
        outcomes, stops = rows(memory.outcome, ahead), self._stops(memory, ahead)
        if self.frozen.agents:  # Q knows only the learner's decisions, so stop at the last in reach
            own = rows(memory.own, ahead + 1)
            last = self.config.lookahead - own[:, ::-1].argmax(1)
            stops |= jnp.arange(self.config.lookahead) == last[:, None]
        payoffs, ends = critic.payoffs(outcomes)
        discounts = critic.discounts(self.config.discount)
        payoffs *= discounts ** jnp.arange(self.config.lookahead)[:, None, None]
        paid, open_, length = transitions(payoffs, ends, stops)

        # Double Q-learning: the online network picks the action, the target one values it.
        state = rows(memory.state, hints + length)
        view = views_of(networks.policy.network, self.env, state)
        best = policy_of(networks.policy.network, self.env, view).mode()
        assert networks.target
        later = self.estimate(networks.target, state, view, best)
        return paid + open_ * discounts ** length[:, None, None] * later.q

    def _stops(self, memory: Memory, ahead: Array) -> Array:
        """bool[n, lookahead]: the decisions that a transition does not pass."""
        return rows(memory.explored, ahead)

    def _after_step(self, networks: Networks) -> Networks:
        online = networks.policy.network, networks.critic.network
        return networks._replace(target=following(networks.target, online, self.config.target_rate))


def transitions(payoffs: Array, ends: Array, explored: Array) -> tuple[Array, Array, Array]:
    """From [n, lookahead, ...]: what each transition pays, whether more is to come, and its length.

    The first action may be any. A later random one is not the greedy policy's, so it ends it.
    """
    paid, open_ = payoffs[:, 0], ~ends[:, 0]
    going, length = jnp.ones(len(paid), bool), jnp.ones(len(paid), jnp.int32)
    for step in range(1, explored.shape[1]):
        going &= ~explored[:, step]
        counts = going[:, None, None] & open_
        paid += counts * payoffs[:, step]
        open_ &= ~(counts & ends[:, step])
        length += going
    return paid, open_, length
