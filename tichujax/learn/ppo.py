"""Proximal policy optimisation by self-play: one policy for all seats."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, View, auxiliary_losses, policy_of
from tichujax.agents.networks.critic import RETURN, Critic
from tichujax.learn.learner import Metrics
from tichujax.learn.parts import critic
from tichujax.learn.parts.advantages import advantages, lambda_returns, standardised
from tichujax.learn.parts.forced import Counts, Outcome
from tichujax.learn.parts.gambles import barrier
from tichujax.learn.parts.optimiser import Trainee, descended, following, gradients_of, trainee
from tichujax.learn.parts.sampling import by_importance, rows
from tichujax.learn.selfplay import Carry, SelfPlay
from tichujax.learn.settings import SelfPlayConfig
from tichujax.support.errors import TichujaxError

_AUXILIARY_WEIGHT = 0.5
_LEAST_DOUBT = 0.01
_EXPLORING_TEMPERATURE = 4.0
_MAGNET_RATE = 0.01


@dataclass(frozen=True, kw_only=True)
class PPOConfig(SelfPlayConfig):
    """Train an agent by self-play with PPO."""

    name = "ppo"

    gae_lambda: float = 0.9
    """How far advantages look ahead."""
    clip: float = 0.2
    """How far an update may move an action's probability, as a share of it."""
    entropy: float = 0.04
    """The entropy bonus at the start; it falls to a quarter of this."""
    keep: float = 0.5
    """The share of decisions learned from, drawn by the size of their gradient."""
    explore: float = 0.0
    """The share of decisions drawn from a flatter policy. They are not learned from, but show
    the critic where unlikely moves lead, which search needs."""
    magnet: float = 0.0
    """How hard the policy is pulled toward its own average over about a hundred updates. That
    stops it from circling round an equilibrium, as in poker."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("clip", "entropy", "magnet", at_least=0)
        self.require("gae_lambda", at_least=0, at_most=1)
        self.require("explore", at_least=0, at_most=0.5)
        self.require("keep", at_least=0.01, at_most=8)
        if self.magnet and self.kl:
            raise TichujaxError("--kl and --magnet pull toward different policies: give only one")

    def learner(self) -> "PPO":
        return PPO(self)


class Networks(NamedTuple):
    policy: Trainee[Network]
    critic: Trainee[Critic]
    anchor: Network | None  # what the KL term pulls toward


class Step(NamedTuple):
    """One decision in every game."""

    mover: Array
    own: Array  # bool: the learner's decision, not an older or a frozen agent's
    explores: Array  # bool
    view: View
    action: Array
    log_prob: Array
    critic_input: Any
    values: Array
    outcome: Outcome
    counts: Counts


class Lesson(NamedTuple):
    """What the policy learns from a decision."""

    mover: Array
    view: View
    action: Array
    log_prob: Array
    returns: Array
    advantage: Array


class PPO(SelfPlay[PPOConfig]):
    def _start(
        self, policy: Network, value: Critic, games: Any, rngs: nnx.Rngs
    ) -> tuple[Networks, Any]:
        anchor = policy if self.config.kl or self.config.magnet else None
        return Networks(trainee(policy), trainee(value), anchor), games

    def _update(self, carry: Carry, key: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        keys = jax.random.split(key, (self.config.rollout_length + 1, 2))
        policy_key, critic_key = keys[-1]
        games, steps = self._rollout(carry, keys[:-1])
        carry, outcome = self.paid(carry, steps.outcome, progress)
        lessons = self._judge(carry.shared.critic.network, steps._replace(outcome=outcome), games)

        shape = self.minibatches(self.config.keep)
        # A move that was all but certain has hardly a gradient, whatever came of it.
        sizes = jnp.abs(lessons.advantage) * jnp.sqrt(1 + _LEAST_DOUBT - jnp.exp(steps.log_prob))
        picks, weights = by_importance(policy_key, sizes, steps.own & ~steps.explores, shape)
        critic_picks = jax.random.bits(critic_key, shape) % steps.own.size
        rates, bonus = self.rates(carry, progress), self.config.entropy * (1 - 0.75 * progress)

        def descend(networks: Networks, minibatch: tuple[Array, ...]) -> tuple[Networks, Metrics]:
            (policy, value, anchor), (picks, weights, critic_picks) = networks, minibatch
            policy_gradients, metrics = gradients_of(
                self._policy_loss, policy.network, anchor, rows(lessons, picks), weights, bonus
            )
            metrics["value_loss"], value_gradients = jax.value_and_grad(_value_loss)(
                value.network,
                *rows((steps.critic_input, steps.mover, lessons.returns), critic_picks),
            )
            gradients = policy_gradients, value_gradients
            policy, value = descended((policy, value), gradients, rates, self.devices)
            return Networks(policy, value, anchor), metrics

        networks, metrics = jax.lax.scan(descend, carry.shared, (picks, weights, critic_picks))
        if self.config.magnet:
            anchor = following(networks.anchor, networks.policy.network, _MAGNET_RATE)
            networks = networks._replace(anchor=anchor)
        carry = carry._replace(shared=networks, local=games)
        return carry, jax.tree.map(jnp.mean, metrics), steps.counts

    def _rollout(self, carry: Carry, keys: Array) -> tuple[Any, Step]:
        """`keys` has two for each decision: for the actions, and for the fresh deals."""
        value = carry.shared.critic.network

        def decide(games: Any, keys: Array) -> tuple[Any, Step]:
            view, policy, own, action = self.look(carry, games, keys[0])
            explores = jnp.zeros_like(own)
            if self.config.explore:
                coin, luck = jax.random.split(keys[0])
                explores = own & jax.random.bernoulli(coin, self.config.explore, own.shape)
                other = policy.flattened(_EXPLORING_TEMPERATURE).sample(seed=luck)
                action = jnp.where(explores, other, action)
            mover, inputs = games.current_player, critic.critic_inputs(value, self.env, games)
            values = value.values(inputs, mover)
            games, outcome, counts = self.advance(keys[1], games, action)
            likelihood = policy.log_prob(action)
            return games, Step(
                mover, own, explores, view, action, likelihood, inputs, values, outcome, counts
            )

        return jax.lax.scan(decide, carry.local, keys)

    def _judge(self, value: Critic, steps: Step, games: Any) -> Lesson:
        """Returns and advantages of a rollout that has left the tables at `games`."""
        last = value.values(critic.critic_inputs(value, self.env, games), games.current_player)
        next_values = jnp.concatenate([steps.values[1:], last[None]])
        explores = steps.explores[..., None, None]  # a return stops short of such a move
        lam = self.config.gae_lambda * ~jnp.roll(explores, -1, axis=0)
        discounts = critic.discounts(self.config.discount)
        returns = lambda_returns(*critic.payoffs(steps.outcome), next_values, lam, discounts)
        returns = jnp.where(explores, steps.values, returns)
        # The critic is not shown who sits where. Taught only for the learner's seats, it gives
        # each seat's value on the terms that the learner has that seat.
        returns = self.frozen.for_learner(returns, steps.values)
        advantage = advantages(returns[..., RETURN, :], steps.values[..., RETURN, :], steps.mover)
        advantage = standardised(advantage, self.frozen.learner_moves(steps.mover), self.devices)
        return Lesson(steps.mover, steps.view, steps.action, steps.log_prob, returns, advantage)

    def _policy_loss(
        self,
        network: Network,
        anchor: Network | None,
        lesson: Lesson,
        weights: Array,
        bonus: Array,
    ) -> tuple[Array, Metrics]:
        view, action, clip = lesson.view, lesson.action, self.config.clip
        policy = policy_of(network, self.env, view)
        change = policy.log_prob(action) - lesson.log_prob
        ratio = jnp.exp(change)
        clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
        own = auxiliary_losses(
            network, view, policy, critic.hindsight(lesson.returns, lesson.mover)
        )
        terms = own | {
            "policy_loss": -jnp.minimum(ratio * lesson.advantage, clipped * lesson.advantage),
            "entropy": policy.entropy_at(action),
            "update_kl": ratio - 1 - change,
        }
        loss = terms["policy_loss"] - bonus * terms["entropy"] + policy.penalty()
        loss += bonus * barrier(policy, view.legal, self.env.action_structure.gambles)
        loss += _AUXILIARY_WEIGHT * sum(own.values())
        if anchor is not None:
            name = "magnet_kl" if self.config.magnet else "init_kl"
            terms[name] = policy_of(anchor, self.env, view).kl_at(policy, action)
            loss += (self.config.magnet or self.config.kl) * terms[name]
        return jnp.mean(weights * loss), {name: jnp.mean(weights * x) for name, x in terms.items()}


def _value_loss(network: Critic, inputs: Any, movers: Array, returns: Array) -> Array:
    return jnp.mean((network.values(inputs, movers) - returns) ** 2)
