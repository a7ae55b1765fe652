"""Proximal policy optimisation (Schulman et al. 2017) by self-play, with one policy for all seats.

The file reads from top to bottom: the config, the rollout, GAE, the loss and the update.

Seats take turns, so each step of a game is one seat's decision. The policy sees only what that seat
knows. The critic sees all hands, and gives a value for every seat at every step. Each seat's return
is then an ordinary one, and a decision is judged by the advantage of the seat that made it.

Values, rewards and returns are [..., heads, seats]. The head `RETURN` is the usual one. The other
predicts who wins a wager, such as a Tichu call, and is learned in the same way. `env` plays forced
moves, restarts games, and moves for the seats of agents that do not learn.
"""

from dataclasses import dataclass
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, View, auxiliary_losses, policy_of
from tichujax.agents.networks.critic import RETURN, critic_inputs, hindsight, of_seat
from tichujax.compute.devices import Devices
from tichujax.compute.ops import is_on
from tichujax.learn import buffer, losses, optim, recurrent
from tichujax.learn.config import SelfPlayConfig
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv, TimeStep
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Default

_AUXILIARY_WEIGHT = 0.5
_EXPLORATION_TEMPERATURE = 4.0
_MAGNET_STEP_SIZE = 0.01


@dataclass(frozen=True, kw_only=True)
class PPOConfig(SelfPlayConfig):
    """Train an agent by self-play with PPO."""

    name = "ppo"
    scales_with_device = True
    critic_adam_share = 0.3  # Noise in the critic's last layer goes straight into the advantages.
    takes_recurrent = True

    total_steps: int = Default(28_000_000)
    weight_decay: float = 0.05
    averaging: float = 0.06
    gae_lambda: float = 0.9
    """The λ of generalised advantage estimation (GAE)."""
    clip: float = 0.2
    """The ε at which the probability ratio is clipped."""
    entropy: float = 0.06
    """The coefficient of the entropy bonus at the start. It falls linearly to a quarter of this."""
    keep: float = 0.375
    """How many decisions each update learns from, as a share of its rollout. It stands in for the
    number of epochs."""
    explore: float = 0.0
    """The share of decisions that are sampled at a higher temperature. The policy does not learn
    from them, but the critic sees where unlikely moves lead, which search needs."""
    magnet: float = 0.0
    """The coefficient of a KL penalty toward a moving average of the policy. It stops the policy
    from cycling around an equilibrium, as in poker."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("clip", "entropy", "magnet", at_least=0)
        self.require("gae_lambda", at_least=0, at_most=1)
        self.require("explore", at_least=0, at_most=0.5)
        self.require("keep", at_least=0.01, at_most=8)
        if self.magnet and self.kl:
            raise TichujaxError("--kl and --magnet pull toward different policies: give only one")

    def learner(self) -> SelfPlayLearner:
        return SelfPlayLearner(self, init, update)


class RunnerState(NamedTuple):
    train_state: optim.TrainState[ActorCritic]
    anchor: Network | None  # for the KL penalty: the first policy, or `magnet`'s moving average
    env_state: EnvState


class Transition(NamedTuple):
    """One decision in every game. A rollout stacks these into arrays of [time, games, ...]."""

    obs: View
    critic_obs: chex.ArrayTree
    log_prob: Array
    value: Array
    explored: Array
    step: TimeStep  # who moved, the action and its outcome


def init(
    config: PPOConfig, env: SelfPlayEnv, params: ActorCritic, key: Array, rngs: nnx.Rngs
) -> RunnerState:
    """Start the optimiser on the new networks, and deal the games."""
    anchor = params.policy if is_on(config.kl + config.magnet) else None
    return RunnerState(optim.train_state(params), anchor, env.reset(key, params.policy, rngs))


def rollout(
    config: PPOConfig, env: SelfPlayEnv, params: ActorCritic, env_state: EnvState, keys: Array
) -> tuple[EnvState, Transition]:
    """Play `rollout_length` decisions in every game, each with an action key and a deal key."""

    def env_step(env_state: EnvState, keys: Array) -> tuple[EnvState, Transition]:
        action_key, deal_key = keys
        obs = env.observe(params.policy, env_state)
        policy = policy_of(params.policy, env.game, obs)
        action = policy.sample(seed=action_key)

        explored = jnp.zeros(env.num_envs, bool)
        if is_on(config.explore):
            coin_key, explore_key = jax.random.split(action_key)
            explored = jax.random.bernoulli(coin_key, config.explore, explored.shape)
            explored &= env.is_learner(env_state)
            flatter = policy.flattened(_EXPLORATION_TEMPERATURE)
            action = jnp.where(explored, flatter.sample(seed=explore_key), action)

        critic_obs = critic_inputs(params.critic, env.game, env_state.games)
        value = params.critic.values(critic_obs, env_state.games.current_player)
        # Where another agent has the seat, its move replaces ours in `step.action`.
        env_state, step = env.step(action_key, deal_key, env_state, obs, action)
        env_state = recurrent.remember(params.policy, env_state, obs, step)
        log_prob = policy.log_prob(step.action)
        return env_state, Transition(obs, critic_obs, log_prob, value, explored, step)

    return jax.lax.scan(env_step, env_state, keys)


def compute_gae(
    reward: Array,
    done: Array,
    value: Array,
    last_value: Array,
    ignored: Array,
    discount: ArrayLike,
    gae_lambda: ArrayLike,
) -> Array:
    """Return generalised advantage estimates (Schulman et al. 2016) for arrays of [time, ...].

    `last_value` belongs to the state after the rollout. An advantage that is `ignored` is zero, so
    the earlier steps bootstrap from the value before that step. `done` and `ignored` broadcast.
    """
    chex.assert_equal_shape([reward, value])
    next_value = jnp.concatenate([value[1:], last_value[None]])
    delta = reward + discount * jnp.where(done, 0, next_value) - value

    def backward(later: Array, step: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        delta, done, ignored = step
        gae = jnp.where(ignored, 0, delta + discount * gae_lambda * jnp.where(done, 0, later))
        return gae, gae

    steps = delta, done, ignored
    return jax.lax.scan(backward, jnp.zeros_like(last_value), steps, reverse=True, unroll=16)[1]


def normalise(advantage: Array, mask: Array, devices: Devices) -> Array:
    """Scale the advantages to a mean of 0 and a variance of 1, over `mask` on all devices."""
    count = jnp.maximum(devices.sum(mask.sum()), 1)
    advantage -= devices.sum(jnp.sum(mask * advantage)) / count
    return advantage / jnp.sqrt(devices.sum(jnp.sum(mask * advantage**2)) / count + 1e-8)


def priorities(advantage: Array, log_prob: Array) -> Array:
    """Rate each decision from 2 to 16 by the expected size of its policy gradient.

    That grows with the advantage, and vanishes for an action that was all but certain.
    """
    size = jnp.abs(advantage) * jnp.sqrt(1.01 - jnp.exp(log_prob))
    return jnp.clip(2 + jnp.round(7 * size / (size.mean() + 1e-12)).astype(jnp.int32), 2, 16)


class Batch(NamedTuple):
    """The decisions that the policy learns from."""

    obs: View
    player: Array
    action: Array
    log_prob: Array
    advantage: Array
    returns: Array


def policy_loss(
    network: Network,
    config: PPOConfig,
    env: SelfPlayEnv,
    anchor: Network | None,
    batch: Batch,
    weight: Array,
    entropy_coef: Array,
) -> tuple[Array, Metrics]:
    """Return the clipped surrogate loss with its regularisers, and the terms to log."""
    policy = policy_of(network, env.game, batch.obs)
    log_prob = policy.log_prob(batch.action)
    surrogate = losses.clipped_surrogate_loss(
        log_prob, batch.log_prob, batch.advantage, config.clip
    )
    # The entropy may be an estimate from the sampled action. A log barrier keeps PPO exploring
    # risky declarations, such as Doppelkopf's solos.
    entropy = policy.entropy_at(batch.action)
    barrier = policy.log_barrier(batch.obs.legal, env.game.action_structure.gambles)
    loss = surrogate - entropy_coef * (entropy - barrier)

    # A network may add a regulariser (`penalty`), and losses on the mover's returns (`hindsight`).
    terms = auxiliary_losses(network, batch.obs, policy, hindsight(batch.returns, batch.player))
    loss += policy.penalty() + _AUXILIARY_WEIGHT * sum(terms.values())

    if anchor is not None:
        kl = policy_of(anchor, env.game, batch.obs).kl_at(policy, batch.action)
        loss += (config.magnet + config.kl) * kl
        terms = terms | {"magnet_kl" if is_on(config.magnet) else "init_kl": kl}

    update_kl = losses.approx_kl(log_prob, batch.log_prob)
    terms = terms | {"policy_loss": surrogate, "entropy": entropy, "update_kl": update_kl}
    return jnp.mean(weight * loss), losses.weighted_means(terms, weight)


def update(
    config: PPOConfig, env: SelfPlayEnv, runner: RunnerState, key: Array, schedule: Schedule
) -> tuple[RunnerState, Metrics, Counts]:
    """Collect one rollout, and take a gradient step on each minibatch that is drawn from it."""
    (train_state, anchor, env_state), critic = runner, runner.train_state.params.critic
    keys = jax.random.split(key, (config.rollout_length + 1, 2))
    env_state, traj = rollout(config, env, train_state.params, env_state, keys[:-1])
    # With `win_match`, points become changes in the chance of winning. Otherwise they stay.
    env_state, outcome = env.shape_rewards(env_state, traj.step.outcome, schedule.progress)

    # Advantages and returns. Exploratory moves get no advantage, and nor do the seats of a fixed
    # `opponent` or `partner`.
    games, player = env_state.games, traj.step.player
    last_value = critic.values(critic_inputs(critic, env.game, games), games.current_player)
    ignored = traj.explored[..., None, None] | env.frozen.seats[:, None, :]
    gae = compute_gae(
        outcome.reward,
        outcome.done,
        traj.value,
        last_value,
        ignored,
        env.discount,
        config.gae_lambda,
    )
    returns = traj.value + gae
    advantage = of_seat(gae[..., RETURN, :], player)
    advantage = normalise(advantage, env.frozen.learner_moves(player), env.devices)
    batch = Batch(traj.obs, player, traj.step.action, traj.log_prob, advantage, returns)

    # The policy's minibatches are drawn by priority, with weights that keep its gradient unbiased.
    # The critic's are drawn uniformly. A recurrent policy's hold the whole rollouts of some games.
    (policy_key, critic_key), shape = keys[-1], env.minibatch_shape(config.keep)
    on_policy, is_recurrent = traj.step.is_learner & ~traj.explored, traj.obs.memory is not None
    sample = recurrent.sample_games if is_recurrent else buffer.sample
    index, weight = sample(policy_key, on_policy * priorities(advantage, traj.log_prob), shape)
    critic_index = jax.random.bits(critic_key, shape) % player.size
    entropy_coef = config.entropy * (1 - 0.75 * schedule.progress)

    def loss(
        params: ActorCritic, index: Array, weight: Array, critic_index: Array
    ) -> tuple[Array, Metrics]:
        minibatch = buffer.take(batch, index)
        if is_recurrent:
            obs = recurrent.replay(params.policy, runner.env_state, traj.obs, traj.step, index)
            minibatch = minibatch._replace(obs=obs)
        total, metrics = policy_loss(
            params.policy, config, env, anchor, minibatch, weight, entropy_coef
        )
        critic_obs, seat, target = buffer.take((traj.critic_obs, player, returns), critic_index)
        value_loss = losses.value_loss(params.critic.values(critic_obs, seat), target).mean()
        return total + value_loss, metrics | {"value_loss": value_loss}

    def gradient_step(
        state: optim.TrainState[ActorCritic], draws: tuple[Array, Array, Array]
    ) -> tuple[optim.TrainState[ActorCritic], Metrics]:
        grads, metrics = optim.grad(loss, state.params, *draws)
        return schedule.apply_gradients(state, grads), metrics

    train_state, metrics = jax.lax.scan(gradient_step, train_state, (index, weight, critic_index))
    if is_on(config.magnet):
        anchor = optim.polyak_update(anchor, train_state.params.policy, _MAGNET_STEP_SIZE)
    runner = RunnerState(train_state, anchor, env_state)
    return runner, jax.tree.map(jnp.mean, metrics), traj.step.counts
