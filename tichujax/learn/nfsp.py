"""Neural fictitious self-play (Heinrich and Silver, 2016).

In most rounds a seat plays the *average* policy. In a few it plays a best response, which DQN
learns. Those moves enter a reservoir, from which the average policy is cloned. The average policy
approaches an equilibrium, and is the agent that a run saves.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, policy_of, views_of
from tichujax.compute.kernel import apart
from tichujax.compute.ops import is_on
from tichujax.core import Env, State
from tichujax.learn import dqn, optim
from tichujax.learn.buffer import ReplayBuffer, take
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv


@dataclass(frozen=True, kw_only=True)
class NFSPConfig(dqn.DQNConfig):
    """Train an agent by neural fictitious self-play. The saved agent samples its moves."""

    name = "nfsp"
    scales_with_device = False
    advantage_scale = 0.25

    hidden: tuple[int, ...] = (64, 64)
    """The widths of the hidden layers, of the average policy and of the best response."""
    critic_hidden: tuple[int, ...] = (64, 64)
    total_steps: int = 20_000_000
    weight_decay: float = 0.0
    averaging: float = 0.0
    target_rate: float = 0.1
    num_envs: int = 2048
    """How many games are played side by side."""
    rollout_length: int = 4
    """How many decisions each game plays between updates."""
    minibatch_size: int = 512
    """How many decisions each gradient step uses. Many small steps keep the best response up to
    date."""
    learning_rate: float = 0.008
    memory: int = 16
    epsilon: float = 0.06
    """The share of random legal moves among the best response's, at the start."""
    final_epsilon: float = 0.0
    temperature: float = 0.3
    """The best response draws from the softmax of its values over this, in quarters of the game's
    reward scale. It falls to a tenth. With 0, as in the paper, it takes the best move."""
    anticipation: float = 0.25
    """The share of its rounds in which a seat plays the best response. The paper has 0.1."""
    reservoir: int = 524_288
    """How many of the best response's moves are kept, from the whole run."""
    recency: float = 1.0
    """The nth of those moves is kept in proportion to n to this power. The paper has 0."""
    cloning_ratio: float = 0.25
    """How many moves of the reservoir are learned from, for each decision that is played."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("anticipation", at_least=0.001, at_most=1)
        self.require("reservoir", at_least=self.num_envs, at_most=2**27)
        self.require("temperature", at_least=0, at_most=100)
        self.require("recency", at_least=0, at_most=16)
        self.require("cloning_ratio", at_least=0.01, at_most=64)

    def learner(self) -> SelfPlayLearner:
        per_game = "buffer", "reservoir", "responding"
        # Its rollouts are small, and each call copies the reservoir, so a call makes many updates.
        return SelfPlayLearner(
            self, init, update, per_game=per_game, updates_per_call=32, mixed=True
        )


class Reservoir(NamedTuple):
    """The best response's moves. Each game has its own slots, so devices need not share theirs."""

    state: State  # [games, slots]
    action: Array
    seen: Array  # int32[games]: how many moves it has been offered

    def add(self, key: Array, state: State, action: Array, due: Array, recency: float) -> Self:
        """Offer a move in the games that are `due`.

        Once the slots are full, it replaces a random one with a chance that falls as 1 / seen.
        """
        games, slots = self.action.shape
        span = jnp.maximum((self.seen + 1) / (1 + recency), slots)
        drawn = (jax.random.uniform(key, (games,)) * span).astype(jnp.int32)
        slot = jnp.where(due, jnp.where(self.seen < slots, self.seen, drawn), slots)
        state, action = jax.tree.map(
            lambda old, new: old.at[jnp.arange(games), slot].set(new, mode="drop"),
            (self.state, self.action),
            (state, action),
        )
        return self._replace(state=state, action=action, seen=self.seen + due)

    def sample(self, key: Array, shape: tuple[int, int]) -> tuple[State, Array, Array]:
        """Draw states and actions uniformly, and tell whether each is from a filled slot."""
        games, slots = self.action.shape

        def pick(key: Array, seen: Array) -> tuple[Array, Array]:
            game, slot = (jax.random.bits(key, (2, *shape)) >> 1).astype(jnp.int32)
            filled = jnp.minimum(seen[game % games], slots)
            return game % games * slots + slot % jnp.maximum(filled, 1), filled > 0

        index, filled = apart(pick, key, self.seen)
        return *take((self.state, self.action), index), filled


class RunnerState(NamedTuple):
    train_state: optim.TrainState[ActorCritic]  # the average policy, without a critic
    response: optim.TrainState[ActorCritic]  # this and the next four are DQN's `RunnerState`
    target: ActorCritic
    anchor: Network | None
    env_state: EnvState
    buffer: ReplayBuffer[Array]
    reservoir: Reservoir
    responding: Array  # bool[games, seats]: who plays the best response in this round


def init(
    config: NFSPConfig, env: SelfPlayEnv, params: ActorCritic, key: Array, rngs: nnx.Rngs
) -> RunnerState:
    """Start the average policy and the best response from the same network."""
    responding = (
        jax.random.uniform(rngs(), (config.num_envs, env.game.num_players)) < config.anticipation
    )
    response = dqn.init(config, env, params, key, rngs)
    stored, slots = (
        (response.buffer.state, response.buffer.action),
        config.reservoir // config.num_envs,
    )
    state, action = jax.tree.map(lambda x: x[:, :1].repeat(slots, 1), stored)
    reservoir = Reservoir(state, action, jnp.zeros(config.num_envs, jnp.int32))
    average = optim.train_state(ActorCritic(params.policy, None))
    return RunnerState(average, *response, reservoir, responding)


def rollout(
    config: NFSPConfig, env: SelfPlayEnv, runner: RunnerState, key: Array, progress: Array
) -> tuple[RunnerState, Counts]:
    """Play `rollout_length` decisions in every game, into the buffer and the reservoir."""
    average, response = runner.train_state.params.policy, runner.response.params.policy

    def env_step(
        runner: RunnerState, key: Array
    ) -> tuple[RunnerState, tuple[ReplayBuffer[Array], Counts]]:
        keys, games = jax.random.split(key, 7), runner.env_state.games
        obs = env.observe(average, runner.env_state)
        q = policy_of(response, env.game, obs)
        greedy = best = q.mode()
        if is_on(config.temperature):
            best = q.flattened(config.temperature * (1 - 0.9 * progress)).sample(seed=keys[6])
        random = jax.vmap(env.game.random_action)(jax.random.split(keys[1], env.num_envs), games)
        explores = jax.random.uniform(keys[2], greedy.shape) < config.epsilon_at(progress)
        responds = jax.vmap(jnp.take)(runner.responding, games.current_player)
        usual = policy_of(average, env.game, obs).sample(seed=keys[0])
        action = jnp.where(responds, jnp.where(explores, random, best), usual)

        env_state, step = env.step(keys[0], keys[4], runner.env_state, obs, action)
        due = step.is_learner & responds & ~explores
        reservoir = runner.reservoir.add(keys[3], games, step.action, due, config.recency)
        redrawn = jax.random.uniform(keys[5], runner.responding.shape) < config.anticipation
        responding = jnp.where(step.outcome.round_over[:, None], redrawn, runner.responding)
        runner = runner._replace(env_state=env_state, reservoir=reservoir, responding=responding)
        stored = ReplayBuffer(
            games, step.action, step.is_learner, step.action != greedy, step.outcome
        )
        return runner, (stored, step.counts)

    keys = jax.random.split(key, config.rollout_length)
    runner, played = jax.lax.scan(env_step, runner, keys)
    steps, counts = played
    env_state, outcome = env.shape_rewards(runner.env_state, steps.outcome, progress)
    buffer = runner.buffer.add(steps._replace(outcome=outcome))
    return runner._replace(env_state=env_state, buffer=buffer), counts


def own_moves(buffer: ReplayBuffer[Array], window: Array) -> Array:
    """Cut a return before the seat's next decision. The others' moves are its environment."""
    player = take(buffer.state.current_player, window)
    return player == player[:, :1]


def cloning_loss(
    params: ActorCritic, game: Env, state: State, action: Array, weight: Array
) -> tuple[Array, Metrics]:
    """Return the negative log-likelihood of the reservoir's moves under the average policy."""
    policy = policy_of(params.policy, game, views_of(params.policy, game, state))
    loss = -jnp.mean(weight * policy.log_prob(action))
    return loss, {"cloning_loss": loss}


def update(
    config: NFSPConfig, env: SelfPlayEnv, runner: RunnerState, key: Array, schedule: Schedule
) -> tuple[RunnerState, Metrics, Counts]:
    """Play one rollout, improve the best response by DQN, and clone the reservoir."""
    rollout_key, response_key, clone_key = jax.random.split(key, 3)
    runner, counts = rollout(config, env, runner, rollout_key, schedule.progress)
    response = dqn.RunnerState(
        runner.response, runner.target, runner.anchor, runner.env_state, runner.buffer
    )
    response, metrics = dqn.learn(config, env, response, response_key, schedule, own_moves)

    # This rate falls to zero, since the noise of the last steps would stay in the saved policy.
    rate = schedule.learning_rate.policy * (1 - schedule.progress) / 2

    def gradient_step(
        state: optim.TrainState[ActorCritic], moves: tuple[State, Array, Array]
    ) -> tuple[optim.TrainState[ActorCritic], Metrics]:
        grads, metrics = optim.grad(cloning_loss, state.params, env.game, *moves)
        return optim.apply_gradients(state, grads, rate, env.devices), metrics

    moves = runner.reservoir.sample(clone_key, env.minibatch_shape(config.cloning_ratio))
    average, cloning = jax.lax.scan(gradient_step, runner.train_state, moves)
    metrics |= jax.tree.map(jnp.mean, cloning) | {"epsilon": config.epsilon_at(schedule.progress)}
    return RunnerState(average, *response, runner.reservoir, runner.responding), metrics, counts
