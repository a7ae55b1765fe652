"""Proximal policy optimisation by self-play: one policy for all seats."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.default import RETURN, Critic, PolicyNetwork
from tichujax.agents.policy import Choice, View, choose, logits_of
from tichujax.learn.learner import Metrics
from tichujax.learn.likelihood import entropy, kl_divergence, log_prob
from tichujax.learn.parts import critic
from tichujax.learn.parts.advantages import advantages, lambda_returns
from tichujax.learn.parts.forced import Counts, Outcome, advance
from tichujax.learn.parts.optimiser import Trainee, trainee
from tichujax.learn.parts.sampling import by_importance, rows
from tichujax.learn.selfplay import Carry, SelfPlay, SelfPlayConfig

_FORECAST_WEIGHT = 0.5
_BOLDNESS_WEIGHT = 0.001  # pulls wagers back to the forecast, so that they never die out


@dataclass(frozen=True, kw_only=True)
class PPOConfig(SelfPlayConfig):
    """Train an agent by self-play with PPO."""

    name = "ppo"

    gae_lambda: float = 0.9
    """How far advantages look ahead. Returns are not discounted."""
    clip: float = 0.2
    """How far an update may move an action's probability, as a share of it."""
    entropy: float = 0.04
    """The entropy bonus at the start; it falls to a quarter of this."""
    keep: float = 0.5
    """The share of decisions learned from, drawn by the size of their advantage."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("clip", "entropy", at_least=0)
        self.require("gae_lambda", at_least=0, at_most=1)
        self.require("keep", at_least=0.01, at_most=8)

    def learner(self) -> "PPO":
        return PPO(self)


class Networks(NamedTuple):
    policy: Trainee[PolicyNetwork]
    critic: Trainee[Critic]
    anchor: PolicyNetwork | None  # what the KL term pulls toward


class Step(NamedTuple):
    """One decision in every game."""

    mover: Array
    own: Array  # bool: the learner's decision, not an older opponent's
    view: View
    choice: Choice
    log_prob: Array
    critic_input: Array
    values: Array
    outcome: Outcome
    counts: Counts


class Lesson(NamedTuple):
    """What the policy learns from a decision."""

    mover: Array
    view: View
    choice: Choice
    log_prob: Array
    returns: Array
    advantage: Array


class PPO(SelfPlay[PPOConfig]):
    def _start(self, policy: PolicyNetwork, games: Any, rngs: nnx.Rngs) -> tuple[Networks, Any]:
        value = Critic(self.env, self.config.critic_hidden, rngs)
        return Networks(trainee(policy), trainee(value), policy if self.config.kl else None), games

    def _update(self, carry: Carry, key: Array, progress: Array) -> tuple[Carry, Metrics, Counts]:
        rollout_key, policy_key, critic_key = jax.random.split(key, 3)
        games, steps = self._rollout(carry, rollout_key)
        lessons = self._judge(carry.shared.critic.network, steps, games)

        shape = self.minibatches(self.config.keep)
        picks, weights = by_importance(policy_key, jnp.abs(lessons.advantage), steps.own, shape)
        critic_picks = jax.random.randint(critic_key, shape, 0, steps.own.size)
        rates, bonus = self.rates(carry, progress), self.config.entropy * (1 - 0.75 * progress)

        def descend(networks: Networks, minibatch: tuple[Array, ...]) -> tuple[Networks, Metrics]:
            (policy, value, anchor), (picks, weights, critic_picks) = networks, minibatch
            policy_gradients, metrics = jax.grad(self._policy_loss, has_aux=True)(
                policy.network, anchor, rows(lessons, picks), weights, bonus
            )
            metrics["value_loss"], value_gradients = jax.value_and_grad(_value_loss)(
                value.network,
                *rows((steps.critic_input, steps.mover, lessons.returns), critic_picks),
            )
            gradients = self.devices.mean((policy_gradients, value_gradients))
            policy, value = policy.step(gradients[0], rates[0]), value.step(gradients[1], rates[1])
            return Networks(policy, value, anchor), metrics

        networks, metrics = jax.lax.scan(descend, carry.shared, (picks, weights, critic_picks))
        carry = carry._replace(shared=networks, local=games)
        return carry, jax.tree.map(jnp.mean, metrics), steps.counts

    def _rollout(self, carry: Carry, key: Array) -> tuple[Any, Step]:
        draw = jax.vmap(partial(choose, self.env.action_structure))

        def decide(games: Any, chance: tuple[Array, Array]) -> tuple[Any, Step]:
            deal_key, luck = chance
            mask, view, scores, own = self.look(carry, games)
            action, choice = draw(scores, view, mask, luck)
            likelihood = log_prob(logits_of(scores, view, choice.variants), choice)
            mover, inputs = games.current_player, critic.critic_inputs(self.env, games)
            values = carry.shared.critic.network.values(inputs, mover)
            games, outcome, counts = advance(self.games, deal_key, games, action)
            step = Step(mover, own, view, choice, likelihood, inputs, values, outcome, counts)
            return games, step

        length = self.config.rollout_length
        keys = jax.random.split(key, length + 1)
        luck = jax.random.uniform(keys[-1], (length, self.games.num_envs, 3))
        return jax.lax.scan(decide, carry.local, (keys[:-1], luck))

    def _judge(self, value: Critic, steps: Step, games: Any) -> Lesson:
        """Returns and advantages of a rollout that has left the tables at `games`."""
        last = value.values(critic.critic_inputs(self.env, games), games.current_player)
        next_values = jnp.concatenate([steps.values[1:], last[None]])
        returns = lambda_returns(
            *critic.payoffs(steps.outcome), next_values, self.config.gae_lambda
        )
        advantage = advantages(returns[..., RETURN, :], steps.values[..., RETURN, :], steps.mover)
        advantage -= self.devices.mean(advantage.mean())
        advantage /= jnp.sqrt(self.devices.mean(jnp.mean(advantage**2)) + 1e-8)
        return Lesson(steps.mover, steps.view, steps.choice, steps.log_prob, returns, advantage)

    def _policy_loss(
        self,
        policy: PolicyNetwork,
        anchor: PolicyNetwork | None,
        lesson: Lesson,
        weights: Array,
        bonus: Array,
    ) -> tuple[Array, Metrics]:
        view, choice, clip = lesson.view, lesson.choice, self.config.clip
        scores = policy(view.features, view.move_features)
        logits = logits_of(scores, view, choice.variants)
        change = log_prob(logits, choice) - lesson.log_prob
        ratio = jnp.exp(change)
        clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
        terms = {
            "policy_loss": -jnp.minimum(ratio * lesson.advantage, clipped * lesson.advantage),
            "forecast_loss": critic.forecast_loss(scores.forecast, lesson.returns, lesson.mover),
            "entropy": entropy(logits, choice),
            "update_kl": ratio - 1 - change,
        }
        loss = terms["policy_loss"] - bonus * terms["entropy"]
        loss += _FORECAST_WEIGHT * terms["forecast_loss"]
        loss += _BOLDNESS_WEIGHT * scores.boldness**2 * view.can_wager
        if anchor is not None:
            anchored = logits_of(anchor(view.features, view.move_features), view, choice.variants)
            terms["init_kl"] = kl_divergence(anchored, logits, choice)
            loss += self.config.kl * terms["init_kl"]
        return jnp.mean(weights * loss), {name: jnp.mean(weights * x) for name, x in terms.items()}


def _value_loss(network: Critic, inputs: Array, movers: Array, returns: Array) -> Array:
    return jnp.mean((network.values(inputs, movers) - returns) ** 2)
