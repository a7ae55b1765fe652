"""Double DQN (van Hasselt et al. 2016) by self-play, with n-step returns and a duelling Q.

The file reads from top to bottom: the config, the rollout into the replay buffer, Q, the targets,
the loss and the update.

Seats take turns, so Q is kept for every seat, and a transition runs over the next few decisions,
whoever makes them. Each seat sums its own rewards, and bootstraps from its own Q of the action that
the next player prefers. Q is the critic's value of the state, which sees all hands, plus the
action's advantage, which the policy network gives from what the player knows. So the greedy action
never depends on hidden cards.

Values, rewards and targets are [..., heads, seats]. The head `RETURN` is the usual one. The other
predicts who wins a wager, such as a Tichu call, and is learned in the same way. `env` plays forced
moves, restarts games, and moves for the seats of agents that do not learn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, View, auxiliary_losses, policy_of, views_of
from tichujax.agents.networks.critic import RETURN, Critic, critic_inputs, hindsight, of_seat
from tichujax.agents.networks.distributions import Policy
from tichujax.compute.ops import is_on
from tichujax.core import Env, State
from tichujax.learn import losses, optim
from tichujax.learn.buffer import ReplayBuffer, empty_buffer, sample, take
from tichujax.learn.config import SelfPlayConfig
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv
from tichujax.support.settings import Default

T = TypeVar("T")

_AUXILIARY_WEIGHT = 0.02
_Networks = tuple[optim.TrainState[ActorCritic], ActorCritic]  # the online and the target ones


@dataclass(frozen=True, kw_only=True)
class QConfig(SelfPlayConfig):
    """The settings of every learner that has a replay buffer."""

    # An advantage is this times the action's logit less the best one, in units of the game's reward
    # scale. It is small, so that a cloned policy's logits make plausible advantages, and because a
    # larger one leaves many hidden units dead.
    advantage_scale: ClassVar[float] = 0.025

    epsilon: float = 0.15
    """The share of uniformly random legal moves at the start. It changes linearly over the run."""
    final_epsilon: float = 0.05
    """The share of random moves at the end."""
    memory: int = 128
    """How many decisions of each game the replay buffer holds."""
    replay_ratio: float = 0.5
    """How often a decision is learned from, on average."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("epsilon", "final_epsilon", at_least=0, at_most=1)
        self.require("replay_ratio", at_least=0.01, at_most=64)
        self.require("memory", at_least=self.rollout_length + 1, at_most=2**26 // self.num_envs)

    def epsilon_at(self, progress: Array) -> Array:
        return self.epsilon + (self.final_epsilon - self.epsilon) * progress


@dataclass(frozen=True, kw_only=True)
class DQNConfig(QConfig):
    """Train an agent by self-play with Double DQN."""

    name = "dqn"
    scales_with_device = True

    total_steps: int = Default(26_000_000)
    weight_decay: float = 0.05
    averaging: float = 0.05
    memory: int = 64
    n_step: int = 6
    """The most decisions in an n-step return. It ends early before an exploratory move."""
    target_rate: float = 0.3
    """The step size of the target network's Polyak update, after each gradient step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("n_step", at_least=1, at_most=self.memory - 1)
        self.require("target_rate", at_least=0, at_most=1)

    def learner(self) -> SelfPlayLearner:
        return SelfPlayLearner(self, init, update)


class RunnerState(NamedTuple):
    train_state: optim.TrainState[ActorCritic]
    target: ActorCritic
    anchor: Network | None  # the policy that the KL penalty of `kl` pulls toward
    env_state: EnvState
    buffer: ReplayBuffer[Array]


def init(
    config: QConfig, env: SelfPlayEnv, params: ActorCritic, key: Array, rngs: nnx.Rngs
) -> RunnerState:
    """Start the optimiser and the target network on the new networks, and deal the games."""
    env_state = env.reset(key, params.policy, rngs)
    anchor = params.policy if is_on(config.kl) else None
    buffer = empty_buffer(env.game, env_state.games, config.memory)
    return RunnerState(optim.train_state(params), params, anchor, env_state, buffer)


def rollout(
    config: QConfig,
    env: SelfPlayEnv,
    network: Network,
    env_state: EnvState,
    key: Array,
    progress: Array,
    boltzmann: bool = False,
) -> tuple[EnvState, ReplayBuffer[Array], Counts]:
    """Play `rollout_length` ε-greedy decisions in every game, and return them as [time, games].

    With `boltzmann`, the moves that are not random are drawn from the softmax of Q.
    """

    def env_step(
        env_state: EnvState, key: Array
    ) -> tuple[EnvState, tuple[ReplayBuffer[Array], Counts]]:
        keys, games = jax.random.split(key, env.num_envs + 2), env_state.games
        obs = env.observe(network, env_state)
        policy = policy_of(network, env.game, obs)
        action_key = jax.random.fold_in(keys[0], 1) if boltzmann else keys[0]
        action = policy.sample(seed=action_key) if boltzmann else policy.mode()
        if is_on(config.epsilon + config.final_epsilon):
            explores = jax.random.uniform(keys[0], action.shape) < config.epsilon_at(progress)
            action = jnp.where(explores, jax.vmap(env.game.random_action)(keys[2:], games), action)

        env_state, step = env.step(
            action_key, keys[1], env_state, obs, action, greedy=not boltzmann
        )
        explored = step.is_learner & (action != policy.mode())
        stored = ReplayBuffer(games, step.action, step.is_learner, explored, step.outcome)
        return env_state, (stored, step.counts)

    keys = jax.random.split(key, config.rollout_length)
    env_state, played = jax.lax.scan(env_step, env_state, keys)
    steps, counts = played
    env_state, outcome = env.shape_rewards(env_state, steps.outcome, progress)
    return env_state, steps._replace(outcome=outcome), counts


def duelling_q(game: Env, critic: Critic, state: State, advantage: Array) -> Array:
    """Return every seat's Q, [n, heads, seats], from the advantage of the player's action.

    The player's side gains the advantage, and the other seats share an equal loss.
    """
    sides = jax.vmap(game.sides)(state)  # seats with the same number are a team
    allies = sides == of_seat(sides, state.current_player)[:, None]
    count = allies.sum(1, keepdims=True)
    share = jnp.where(allies, 1.0, -count / jnp.maximum(game.num_players - count, 1))
    value = critic.values(critic_inputs(critic, game, state), state.current_player)
    return value.at[:, RETURN].add(advantage[:, None] * share)


def n_step_return(
    reward: Array, done: Array, cut: Array, discount: Array
) -> tuple[Array, Array, Array]:
    """Sum the discounted rewards of transitions of up to n steps.

    `reward` and `done` are [batch, n, heads, ...], and `cut` is [batch, n]. A transition takes its
    first step, and ends before the next one that is `cut`. The results are its sum of rewards, the
    factor of the value that it bootstraps from (zero after `done`), and its number of steps.
    """
    chex.assert_equal_shape_prefix([reward, done, cut], 2)
    total, factor = reward[:, 0], discount * ~done[:, 0]
    going, length = jnp.ones(len(cut), bool), jnp.ones(len(cut), jnp.int32)
    for step in range(1, cut.shape[1]):
        going &= ~cut[:, step]
        taken = going[:, None, None]
        total += taken * factor * reward[:, step]
        factor *= jnp.where(taken, discount * ~done[:, step], 1)
        length += going
    return total, factor, length


def exploratory_moves(buffer: ReplayBuffer[Array], window: Array) -> Array:
    """Cut a return before a move that was not greedy, as Watkins's Q(λ) does."""
    return take(buffer.explored, window)


def td_targets(
    config: DQNConfig,
    env: SelfPlayEnv,
    params: ActorCritic,
    target: ActorCritic,
    buffer: ReplayBuffer[Array],
    index: Array,
    cut_before: Callable[[ReplayBuffer[Array], Array], Array],
) -> Array:
    """Return the n-step Double DQN targets of the decisions at `index` in the buffer.

    `cut_before(buffer, window)` marks the decisions before which a return ends.
    """
    # `index` is flat over [games, time], so index + k is the same game, k decisions later.
    window = index[:, None] + jnp.arange(config.n_step)
    outcome, cut = take(buffer.outcome, window), cut_before(buffer, window)
    if env.frozen.agents:
        # Q is not learned for frozen agents' moves. So bootstrap at the learner's last decision
        # within n steps, or after n steps if it has none.
        last = config.n_step - take(buffer.is_learner, window + 1)[:, ::-1].argmax(1)
        cut |= jnp.arange(config.n_step) == last[:, None]
    rewards, factor, length = n_step_return(outcome.reward, outcome.done, cut, env.discount)

    # The online network chooses the next action, and the target network values it.
    state = take(buffer.state, index + length)
    obs = views_of(params.policy, env.game, state)
    best = policy_of(params.policy, env.game, obs).mode()
    advantage = config.advantage_scale * policy_of(target.policy, env.game, obs).advantage(best)
    return rewards + factor * duelling_q(env.game, target.critic, state, advantage)


class Batch(NamedTuple, Generic[T]):
    state: State
    action: T
    target: Array
    weight: Array


def loss(
    params: ActorCritic, config: QConfig, game: Env, anchor: Network | None, batch: Batch
) -> tuple[Array, Metrics]:
    """Return the squared TD error with its regularisers, and the terms to log."""
    obs = views_of(params.policy, game, batch.state)
    policy = policy_of(params.policy, game, obs)
    advantage = config.advantage_scale * policy.advantage(batch.action)
    td_loss = losses.value_loss(
        duelling_q(game, params.critic, batch.state, advantage), batch.target
    )
    extra, terms = regularisers(config, game, params.policy, anchor, obs, policy, batch)
    metrics = losses.weighted_means(terms | {"value_loss": td_loss}, batch.weight)
    return jnp.mean(batch.weight * (td_loss + extra)), metrics


def regularisers(
    config: QConfig,
    game: Env,
    network: Network,
    anchor: Network | None,
    obs: View,
    policy: Policy,
    batch: Batch,
) -> tuple[ArrayLike, Metrics]:
    """Return the sum of the network's own auxiliary losses and the KL penalty, and each of them."""
    terms = auxiliary_losses(
        network, obs, policy, hindsight(batch.target, batch.state.current_player)
    )
    total = _AUXILIARY_WEIGHT * sum(terms.values())
    if anchor is None:
        return total, terms
    kl = policy_of(anchor, game, obs).kl_at(policy, batch.action)
    return total + config.kl * config.advantage_scale**2 * kl, terms | {"init_kl": kl}


def learn(
    config: DQNConfig,
    env: SelfPlayEnv,
    runner: RunnerState,
    key: Array,
    schedule: Schedule,
    cut_before: Callable[[ReplayBuffer[Array], Array], Array] = exploratory_moves,
) -> tuple[RunnerState, Metrics]:
    """Take a gradient step on each minibatch that is drawn from the replay buffer."""
    buffer = runner.buffer
    valid = jnp.arange(config.memory) < config.memory - config.n_step  # their n steps are stored
    index, weight = sample(key, valid * buffer.priorities, env.minibatch_shape(config.replay_ratio))
    weight = jnp.sign(weight)  # there is no importance correction, but an empty slot counts for 0

    def gradient_step(networks: _Networks, draw: tuple[Array, Array]) -> tuple[_Networks, Metrics]:
        (state, target), (index, weight) = networks, draw
        targets = td_targets(config, env, state.params, target, buffer, index, cut_before)
        batch = Batch(*take((buffer.state, buffer.action), index), targets, weight)
        grads, metrics = optim.grad(loss, state.params, config, env.game, runner.anchor, batch)
        state = schedule.apply_gradients(state, grads)
        return (state, optim.polyak_update(target, state.params, config.target_rate)), metrics

    networks = runner.train_state, runner.target
    (state, target), metrics = jax.lax.scan(gradient_step, networks, (index, weight))
    return runner._replace(train_state=state, target=target), jax.tree.map(jnp.mean, metrics)


def update(
    config: DQNConfig, env: SelfPlayEnv, runner: RunnerState, key: Array, schedule: Schedule
) -> tuple[RunnerState, Metrics, Counts]:
    """Add one rollout to the replay buffer, and learn from the buffer."""
    (rollout_key, sample_key), policy = jax.random.split(key), runner.train_state.params.policy
    env_state, steps, counts = rollout(
        config, env, policy, runner.env_state, rollout_key, schedule.progress
    )
    runner = runner._replace(env_state=env_state, buffer=runner.buffer.add(steps))
    runner, metrics = learn(config, env, runner, sample_key, schedule)
    return runner, metrics | {"epsilon": config.epsilon_at(schedule.progress)}, counts
