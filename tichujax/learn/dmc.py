"""Deep Monte Carlo: Q is fitted to the final return of each round, with no bootstrapping.

The rollout and the duelling form of Q are those of `dqn.py`. A whole round's return is noisy, and
is that of the policy that earned it, so this departs from DouZero's DMC in three ways:

- Moves are drawn from the softmax of Q. Uniformly random moves would spoil most rounds, and would
  mostly try what is plainly bad.
- Advantages are measured from the mean of those moves, not from the best. An error of the critic
  then cancels, where it would be learned as a disadvantage of every move but the greedy one.
- Each decision can be drawn in only one update: the one in which it leaves the buffer. Only a very
  short run draws from the whole buffer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, policy_of, views_of
from tichujax.core import Env
from tichujax.learn import dqn, losses, optim
from tichujax.learn.buffer import ReplayBuffer, sample, take
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv
from tichujax.support.settings import Default

T = TypeVar("T")

_BARRIER_WEIGHT = 0.02  # about PPO's entropy coefficient, halfway through its run
_SHORT_RUN = 4  # buffers' worth of steps; a shorter run may end before any decision leaves


@dataclass(frozen=True, kw_only=True)
class DMCConfig(dqn.QConfig):
    """Train an agent by self-play with Deep Monte Carlo."""

    name = "dmc"
    scales_with_device = True

    num_envs: int = Default(1024)
    """How many games are played side by side."""
    rollout_length: int = 16
    """How many decisions each game plays between updates."""
    learning_rate: float = 0.01
    epsilon: float = 0.0
    """The share of random legal moves at the start. The others are drawn from the softmax of Q."""
    final_epsilon: float = 0.0
    memory: int = 128
    """How many decisions of each game the buffer holds. A round must fit in it."""

    def learner(self) -> SelfPlayLearner:
        return SelfPlayLearner(self, init, update)


class RunnerState(NamedTuple, Generic[T]):
    train_state: optim.TrainState[ActorCritic]
    anchor: Network | None  # the policy that the KL penalty of `kl` pulls toward
    env_state: EnvState
    buffer: ReplayBuffer[T]


def init(
    config: dqn.QConfig, env: SelfPlayEnv, params: ActorCritic, key: Array, rngs: nnx.Rngs
) -> RunnerState[Array]:
    """Start as DQN does, but without a target network."""
    state, _, anchor, env_state, buffer = dqn.init(config, env, params, key, rngs)
    return RunnerState(state, anchor, env_state, buffer)


def discounted_returns(reward: Array, done: Array, discount: ArrayLike) -> Array:
    """Return the sum of the discounted rewards up to the next `done`, for arrays of [time, ...]."""

    def backward(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        total = step[0] + jnp.where(step[1], 0.0, discount * later)
        return total, total

    return jax.lax.scan(backward, jnp.zeros_like(reward[0]), (reward, done), reverse=True)[1]


def finished(buffer: ReplayBuffer) -> Array:
    """Tell for each decision in the buffer whether its round is over, so that it has a return."""
    time = jnp.arange(buffer.explored.shape[1])
    return time <= jnp.where(buffer.outcome.round_over, time, -1).max(1, keepdims=True)


def loss(
    params: ActorCritic, config: dqn.QConfig, game: Env, anchor: Network | None, batch: dqn.Batch
) -> tuple[Array, Metrics]:
    """Return the squared error of Q from the final return with its regularisers, and the terms."""
    obs = views_of(params.policy, game, batch.state)
    policy = policy_of(params.policy, game, obs)
    # The action's logit less the policy's mean logit
    centred = policy.log_prob(batch.action) + jax.lax.stop_gradient(policy.entropy_at(batch.action))
    q = dqn.duelling_q(game, params.critic, batch.state, config.advantage_scale * centred)
    error = losses.value_loss(q, batch.target)

    extra, terms = dqn.regularisers(config, game, params.policy, anchor, obs, policy, batch)
    barrier = policy.log_barrier(obs.legal, game.action_structure.gambles)
    extra += config.advantage_scale * (policy.penalty() + _BARRIER_WEIGHT * barrier)
    metrics = losses.weighted_means(terms | {"value_loss": error}, batch.weight)
    return jnp.mean(batch.weight * (error + extra)), metrics


def learn(
    loss: Callable[..., tuple[Array, Metrics]],
    config: dqn.QConfig,
    env: SelfPlayEnv,
    runner: RunnerState[T],
    draws: tuple[Array, Array],
    schedule: Schedule,
) -> tuple[RunnerState[T], Metrics]:
    """Take a step on `loss` for each minibatch of `draws`, with the final returns as targets."""
    buffer = runner.buffer
    reward, done = buffer.outcome.reward.swapaxes(0, 1), buffer.outcome.done.swapaxes(0, 1)
    returns = discounted_returns(reward, done, env.discount).swapaxes(0, 1)

    def gradient_step(
        state: optim.TrainState[ActorCritic], draw: tuple[Array, Array]
    ) -> tuple[optim.TrainState[ActorCritic], Metrics]:
        batch = dqn.Batch(*take((buffer.state, buffer.action, returns), draw[0]), draw[1])
        grads, metrics = optim.grad(loss, state.params, config, env.game, runner.anchor, batch)
        return schedule.apply_gradients(state, grads), metrics

    state, metrics = jax.lax.scan(gradient_step, runner.train_state, draws)
    metrics = jax.tree.map(jnp.mean, metrics) | {"epsilon": config.epsilon_at(schedule.progress)}
    return runner._replace(train_state=state), metrics


def update(
    config: DMCConfig, env: SelfPlayEnv, runner: RunnerState[Array], key: Array, schedule: Schedule
) -> tuple[RunnerState[Array], Metrics, Counts]:
    """Add one rollout to the buffer, and learn from the decisions that are about to leave it."""
    (rollout_key, sample_key), policy = jax.random.split(key), runner.train_state.params.policy
    env_state, steps, counts = dqn.rollout(
        config, env, policy, runner.env_state, rollout_key, schedule.progress, boltzmann=True
    )
    buffer = runner.buffer.add(steps)
    is_short = config.total_steps < _SHORT_RUN * config.num_envs * config.memory
    valid = finished(buffer) & (is_short | (jnp.arange(config.memory) < config.rollout_length))
    draws = sample(sample_key, valid * buffer.priorities, env.minibatch_shape(config.replay_ratio))
    runner = runner._replace(env_state=env_state, buffer=buffer)
    return *learn(loss, config, env, runner, draws, schedule), counts
