"""Expert iteration (Anthony et al. 2017): self-play with search, whose choices a network learns.

A search makes every move, and gives a weight to each move that it has considered. The policy learns
those weights, and the critic each round's result. Where the search runs on these same networks, it
improves as they do. The decisions wait in a replay buffer until their round is over.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Network, auxiliary_losses, policy_of, views_of
from tichujax.agents.networks.critic import critic_inputs, hindsight
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.agent import ActionWeights, Searcher
from tichujax.compute.ops import rows
from tichujax.core import Env
from tichujax.learn import dmc, dqn, losses
from tichujax.learn.buffer import ReplayBuffer, sample
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv

Expert: TypeAlias = Callable[[NetworkAgent], Searcher]  # gives the search for the current networks
RunnerState: TypeAlias = dmc.RunnerState[ActionWeights]
Decisions: TypeAlias = ReplayBuffer[ActionWeights]

_AUXILIARY_WEIGHT = 0.5


class ExpertIteration(SelfPlayLearner):
    def __init__(self, config: dqn.QConfig, expert: Expert) -> None:
        super().__init__(config, partial(init, expert), partial(update, expert))
        self.warm_up = 0  # The policy's targets are no advantages, so it waits for no critic.


def init(
    expert: Expert,
    config: dqn.QConfig,
    env: SelfPlayEnv,
    params: ActorCritic,
    key: Array,
    rngs: nnx.Rngs,
) -> RunnerState:
    """Start as DMC does, with a buffer that holds the search's weights in place of each action."""
    state, anchor, env_state, buffer = dmc.init(config, env, params, key, rngs)
    search = expert(NetworkAgent(params.policy, env.game, critic=params.critic))
    like = jax.eval_shape(search.action_weights, key, rows(env_state.games, 0)).weights
    actions = buffer.action[..., None].repeat(like.size, -1)
    blank = ActionWeights(actions, jnp.ones_like(actions, like.dtype))
    return dmc.RunnerState(state, anchor, env_state, ReplayBuffer(buffer.state, blank, *buffer[2:]))


def loss(
    params: ActorCritic,
    config: dqn.QConfig,
    game: Env,
    anchor: Network | None,
    batch: dqn.Batch[ActionWeights],
) -> tuple[Array, Metrics]:
    """Return the policy's cross-entropy from the search's weights, plus the critic's error."""
    (network, critic), (state, found, target, weight) = params, batch
    obs, player = views_of(network, game, state), state.current_player
    policy = policy_of(network, game, obs)
    actions = jnp.where(found.weights > 0, found.actions, found.best[:, None])
    log_probs = jax.vmap(policy.log_prob, 1, 1)(actions)
    shares = found.weights / found.weights.sum(1, keepdims=True)
    values = critic.values(critic_inputs(critic, game, state), player)
    own = auxiliary_losses(network, obs, policy, hindsight(target, player))
    terms = own | {
        "policy_loss": losses.cross_entropy_loss(log_probs, shares),
        "value_loss": losses.value_loss(values, target),
        "overruled": found.best != found.actions[:, 0],
    }
    total = terms["policy_loss"] + terms["value_loss"] + _AUXILIARY_WEIGHT * sum(own.values())
    if anchor is not None:
        terms["init_kl"] = policy_of(anchor, game, obs).kl_at(policy, found.best)
        total += config.kl * terms["init_kl"]
    return jnp.mean(weight * total), losses.weighted_means(terms, weight)


def update(
    expert: Expert,
    config: dqn.QConfig,
    env: SelfPlayEnv,
    runner: RunnerState,
    key: Array,
    schedule: Schedule,
) -> tuple[RunnerState, Metrics, Counts]:
    """Play one rollout with search, and learn from the buffer's finished rounds."""
    (rollout_key, sample_key), params = jax.random.split(key), runner.train_state.params
    search = expert(NetworkAgent(params.policy, env.game, critic=params.critic))

    def env_step(env_state: EnvState, key: Array) -> tuple[EnvState, tuple[Decisions, Counts]]:
        keys, games = jax.random.split(key, env.num_envs + 3), env_state.games
        found = jax.vmap(search.action_weights)(keys[3:], games)
        slot = jax.random.categorical(keys[1], jnp.log(found.weights))
        sampled = jnp.take_along_axis(found.actions, slot[:, None], 1)[:, 0]
        explores = jax.random.uniform(keys[0], sampled.shape) < config.epsilon_at(schedule.progress)
        action = jnp.where(explores, sampled, found.best)
        obs = env.observe(params.policy, env_state)
        env_state, step = env.step(keys[0], keys[2], env_state, obs, action, greedy=True)
        never = jnp.zeros_like(explores)  # The buffer gives no move priority for exploring.
        stored = ReplayBuffer(games, found, step.is_learner, never, step.outcome)
        return env_state, (stored, step.counts)

    keys = jax.random.split(rollout_key, config.rollout_length)
    env_state, played = jax.lax.scan(env_step, runner.env_state, keys)
    steps, counts = played
    buffer, shape = runner.buffer.add(steps), env.minibatch_shape(config.replay_ratio)
    index, weight = sample(sample_key, dmc.finished(buffer) * buffer.priorities, shape)
    runner = runner._replace(env_state=env_state, buffer=buffer)
    return *dmc.learn(loss, config, env, runner, (index, jnp.sign(weight)), schedule), counts
