"""What DQN and Deep Monte Carlo share: exploring play, a replay buffer and the form of Q.

Q is duelling and kept for every seat: the critic's value of the state, which sees all hands,
less the mover's *regret* for its action, which sees only what the mover knows. The regret is
the policy network's best score less the action's, so greedy play never depends on hidden cards.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, View, auxiliary_losses, policy_of, views_of
from tichujax.agents.networks.critic import RETURN, Critic
from tichujax.agents.networks.distributions import Policy
from tichujax.learn.learner import Metrics
from tichujax.learn.parts import critic
from tichujax.learn.parts.forced import Counts, Outcome
from tichujax.learn.parts.optimiser import Trainee, descended, gradients_of, trainee
from tichujax.learn.parts.sampling import by_tickets, rows
from tichujax.learn.selfplay import Carry, SelfPlay
from tichujax.learn.settings import SelfPlayConfig

_AUXILIARY_WEIGHT = 0.02
_EXPLORED_TICKETS = 3


@dataclass(frozen=True, kw_only=True)
class QConfig(SelfPlayConfig):
    epsilon: float = 0.3
    """The share of random legal moves at the start."""
    final_epsilon: float = 0.1
    """The share at the end."""
    memory: int = 128
    """How many decisions of each game the replay buffer holds."""
    replay_ratio: float = 0.5
    """How often a decision is learned from, on average."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("epsilon", "final_epsilon", at_least=0, at_most=1)
        self.require("replay_ratio", at_least=0.01, at_most=64)
        self.require("memory", at_least=self.rollout_length + 1, at_most=2**26 // self.num_envs)


class Networks(NamedTuple):
    policy: Trainee[Network]
    critic: Trainee[Critic]
    target: tuple[Network, Critic] | None  # slow copies of the two, for those who bootstrap
    anchor: Network | None  # what the KL term pulls toward


class Memory(NamedTuple):
    """The replay buffer, [games, time] with the newest last. States are far smaller than views."""

    state: Any
    action: Array
    own: Array  # bool: the learner's decision; False too where nothing is stored yet
    explored: Array  # bool: not the greedy action
    outcome: Outcome


def tickets_of(memory: Memory) -> Array:
    """A move that is not the greedy one teaches the most, so those are drawn more often."""
    return memory.own * jnp.where(memory.explored, _EXPLORED_TICKETS, 1)


class Estimate(NamedTuple):
    q: Array  # [n, 2, seats], laid out like the critic's values
    policy: Policy


C = TypeVar("C", bound=QConfig)


class QLearner(SelfPlay[C]):
    bootstraps: bool
    # In units of `env.reward_scale`. It is small so that a clone is a fair start, and because noise
    # in the head, which grows with this and with the learning rate, kills the hidden units.
    value_of_a_logit = 0.025

    @abstractmethod
    def _examples(
        self, memory: Memory, key: Array, shape: tuple[int, int]
    ) -> tuple[Array, Array, Any]:
        """`pick`'s places and weights, and what `_targets` needs to know of those places."""

    @abstractmethod
    def _targets(self, networks: Networks, memory: Memory, hints: Any) -> Array:
        """What Q should have been, for one minibatch."""

    def pick(self, memory: Memory, ripe: Array, key: Array, shape: tuple[int, int]) -> Any:
        """Places in the buffer to learn from, with a weight of 1, or of 0 while none is ripe."""
        places, weights = by_tickets(key, ripe * tickets_of(memory), shape)
        return places, jnp.sign(weights)

    def _after_step(self, networks: Networks) -> Networks:
        return networks

    def _start(
        self, policy: Network, value: Critic, games: Any, rngs: nnx.Rngs
    ) -> tuple[Networks, Any]:
        target = (policy, value) if self.bootstraps else None
        anchor = policy if self.config.kl else None
        # Valid states and no `own` ones: what is not yet stored can be drawn, but has no weight.
        no = games.terminated
        outcome = Outcome(games.rewards, ~no, ~no, games.rewards > 0)
        opaque = jax.lax.optimization_barrier(games)  # or XLA slowly folds the whole batch's masks
        legal = self.games.legal_action_mask(opaque).argmax(1).astype(jnp.int32)
        first = Memory(games, legal, no, no, outcome)
        memory = jax.tree.map(lambda x: x[:, None].repeat(self.config.memory, axis=1), first)
        return Networks(trainee(policy), trainee(value), target, anchor), (games, memory)

    def _update(self, carry: Carry, key: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        play_key, pick_key = jax.random.split(key)
        carry, metrics, counts = self._play(self._decide, carry, play_key, progress)
        rates = self.rates(carry, progress)
        networks, losses = self._learn(carry.shared, carry.local[1], pick_key, rates)
        return carry._replace(shared=networks), losses | metrics, counts

    def _play(
        self, decide: Callable[..., Any], carry: Carry, key: Array, progress: Array
    ) -> tuple[Carry, Metrics, Counts]:
        """A rollout, into the replay buffer. `decide` is `_decide` or its like."""
        config, (games, memory) = self.config, carry.local
        epsilon = config.epsilon + (config.final_epsilon - config.epsilon) * progress
        keys = jax.random.split(key, config.rollout_length)
        games, (new, counts) = jax.lax.scan(partial(decide, carry, epsilon), games, keys)
        carry, outcome = self.paid(carry, new.outcome, progress)
        memory = jax.tree.map(
            lambda old, new: jnp.concatenate([old[:, len(new) :], new.swapaxes(0, 1)], 1),
            memory,
            new._replace(outcome=outcome),
        )
        return carry._replace(local=(games, memory)), {"epsilon": epsilon}, counts

    def _learn(
        self, networks: Networks, memory: Memory, key: Array, rates: Array
    ) -> tuple[Networks, Metrics]:
        def descend(networks: Networks, minibatch: Any) -> tuple[Networks, Metrics]:
            places, weights, hints = minibatch
            state, action = rows((memory.state, memory.action), places)
            targets = self._targets(networks, memory, hints)
            online = networks.policy.network, networks.critic.network
            gradients, metrics = gradients_of(
                self._loss, online, networks.anchor, state, action, targets, weights
            )
            policy, value = descended(networks[:2], gradients, rates, self.devices)
            return self._after_step(networks._replace(policy=policy, critic=value)), metrics

        examples = self._examples(memory, key, self.minibatches(self.config.replay_ratio))
        networks, metrics = jax.lax.scan(descend, networks, examples)
        return networks, jax.tree.map(jnp.mean, metrics)

    def _decide(self, carry: Carry, epsilon: Array, games: Any, key: Array) -> tuple[Any, Any]:
        """One decision in every game. Only the learner explores."""
        keys = jax.random.split(key, self.games.num_envs + 2)
        own, greedy, action = self._intend(carry, games, keys[0])
        if self.config.epsilon or self.config.final_epsilon:
            explores = own & (jax.random.uniform(keys[0], own.shape) < epsilon)
            action = jnp.where(explores, jax.vmap(self.env.random_action)(keys[2:], games), action)
        after, outcome, counts = self.advance(keys[1], games, action)
        return after, (Memory(games, action, own, action != greedy, outcome), counts)

    def _intend(self, carry: Carry, games: Any, key: Array) -> tuple[Array, Array, Array]:
        """Whether the learner moves, the greedy action, and the one to take if not a random one."""
        _, _, own, greedy = self.look(carry, games, key, greedy=True)
        return own, greedy, greedy

    def _shortfall(self, policy: Policy, action: Array) -> Array:
        """How far the action's Q is below the critic's value, in logits."""
        return policy.regret(action)

    def _penalty(self, policy: Policy, view: View) -> Array | float:
        """What is added to the loss, in logits."""
        return 0.0

    def estimate(
        self, networks: tuple[Network, Critic], state: Any, view: View, action: Array
    ) -> Estimate:
        env, (network, value) = self.env, networks
        policy = policy_of(network, env, view)
        # What the mover's side loses by the regret, the other seats share.
        sides = jax.vmap(env.sides)(state)
        allies = sides == jnp.take_along_axis(sides, state.current_player[:, None], axis=1)
        count = allies.sum(1, keepdims=True)
        shares = jnp.where(allies, -1.0, count / jnp.maximum(env.num_players - count, 1))
        cost = self.value_of_a_logit * self._shortfall(policy, action)[:, None] * shares
        values = value.values(critic.critic_inputs(value, env, state), state.current_player)
        return Estimate(values.at[:, RETURN].add(cost), policy)

    def _loss(
        self,
        online: tuple[Network, Critic],
        anchor: Network | None,
        state: Any,
        action: Array,
        targets: Array,
        weights: Array,
    ) -> tuple[Array, Metrics]:
        network, hindsight = online[0], critic.hindsight(targets, state.current_player)
        view = views_of(network, self.env, state)
        q, policy = self.estimate(online, state, view, action)
        own = auxiliary_losses(network, view, policy, hindsight)
        terms = own | {"value_loss": jnp.mean((q - targets) ** 2, axis=(1, 2))}
        loss = terms["value_loss"] + _AUXILIARY_WEIGHT * sum(own.values())
        loss += self.value_of_a_logit * self._penalty(policy, view)
        if anchor is not None:
            terms["init_kl"] = policy_of(anchor, self.env, view).kl_at(policy, action)
            loss += self.config.kl * self.value_of_a_logit**2 * terms["init_kl"]
        return jnp.mean(weights * loss), {name: jnp.mean(weights * x) for name, x in terms.items()}
