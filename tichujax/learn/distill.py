"""Policy distillation (Rusu et al. 2016): a student learns a teacher's distribution and values.

The student plays fresh games against itself, and the teacher labels every decision in them. So the
student is corrected in the positions that its own play leads to, as in DAgger (Ross et al. 2011).
A teacher that is not a network labels each decision with its action alone, unless it searches:
then `expert.py` trains the student on the search's action weights.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import chex
import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent, Fitted
from tichujax.agents.flax import nnx
from tichujax.agents.loading import frozen_agent, with_suffix
from tichujax.agents.memory import act, refuse_memory
from tichujax.agents.networks.contract import View, policy_of, views_of
from tichujax.agents.networks.critic import critic_inputs
from tichujax.agents.networks.distributions import Policy
from tichujax.agents.networks.precision import with_precision
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.agent import Searcher
from tichujax.compute.ops import is_on
from tichujax.core import State, make
from tichujax.core.history import state_for
from tichujax.learn import buffer, losses, optim
from tichujax.learn.config import all_pinned
from tichujax.learn.dqn import QConfig
from tichujax.learn.expert import ExpertIteration
from tichujax.learn.own_code import stored_name
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Default

_VALUED_SHARE = 0.25  # of the games are labelled by the teacher's critic, which costs as much again
_WITH_SEARCH = {"total_steps": 200_000, "num_envs": 128, "minibatch_size": 512}


@dataclass(frozen=True, kw_only=True)
class DistillConfig(QConfig):
    """Train a student network to play and to judge positions as a teacher does."""

    name = "distill"

    agent: str | Agent = "pretrained"
    """The teacher, named as for `tichujax eval`. One with +search or +tree teaches the search's
    action weights. For expert iteration, self+search searches with the student's own networks."""
    replay_ratio: float = 2.0
    """How often each labelled decision is learned from, on average."""
    temperature: float = 1.0
    """Both policies' logits are divided by this in the loss. Above 1, it weighs the teacher's order
    of the unlikely moves more."""
    total_steps: int = Default(5_000_000)
    """How many environment steps to train for, forced moves included. With search the default is
    200,000."""
    num_envs: int = Default(2048)
    """How many games are played side by side. With search the default is 128."""
    minibatch_size: int = Default(1024)
    """How many decisions each gradient step uses. With search the default is 512."""
    epsilon: float = 0.5
    """With search, the share of moves that are drawn by their weights, at the start. The others are
    those with the most weight."""
    final_epsilon: float = 0.5
    """With search, the share of drawn moves at the end."""
    memory: int = 128
    """With search, how many decisions of each game the replay buffer holds. A round should fit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.agent, str):  # so that a run keeps its teacher when a newer one ships
            object.__setattr__(self, "agent", all_pinned(self.agent, make(self.game)))
        self.require("temperature", at_least=0.1, at_most=100)
        if self.kl or self.win_match or self.reward is not None or self.discount != 1:
            raise TichujaxError(
                "distillation learns only from the teacher, so it takes no --kl, --win-match, "
                "--reward or --discount"
            )

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"agent": stored_name(self.agent)}

    def sized(self) -> Self:
        """A search makes each decision far dearer, so it gets smaller defaults."""
        if (teacher := self._teacher()) and not isinstance(teacher.agent, Searcher):
            return self
        unset = (name for name in _WITH_SEARCH if isinstance(getattr(self, name), Default))
        return replace(self, **dict[str, Any]((name, _WITH_SEARCH[name]) for name in unset))

    def learner(self) -> SelfPlayLearner:
        if (teacher := self._teacher()) is None:
            return ExpertIteration(self, self._own_search)
        if isinstance(search := teacher.agent, Searcher):
            return ExpertIteration(self, lambda _: search)
        refuse_memory(teacher, "distillation asks its teacher about one position at a time")
        return SelfPlayLearner(self, partial(init, teacher), update)

    def _teacher(self) -> Fitted | None:
        """Return the teacher, or None if it is the student's own search."""
        if isinstance(self.agent, str) and self.agent.partition("+")[0] == "self":
            return None
        return with_precision(frozen_agent(self.agent, make(self.game)), self.precision)

    def _own_search(self, student: NetworkAgent) -> Searcher:
        search = with_suffix(str(self.agent), student.env, lambda *_: student)
        if not isinstance(search, Searcher):
            raise TichujaxError(
                f"--agent {self.agent} is no search: write self+search or self+tree"
            )
        return search


class RunnerState(NamedTuple):
    train_state: optim.TrainState[ActorCritic]
    teacher: Fitted
    env_state: EnvState


class Labelled(NamedTuple):
    """One decision in every game, with the teacher's answers."""

    obs: View
    action: Array  # the teacher's choice
    policy: Policy | None  # the teacher's distribution, if it is a network
    critic_batch: tuple[chex.ArrayTree, Array, Array] | None  # inputs, seats and target values


def init(
    teacher: Fitted,
    config: DistillConfig,
    env: SelfPlayEnv,
    params: ActorCritic,
    key: Array,
    rngs: nnx.Rngs,
) -> RunnerState:
    """Start the optimiser and deal the games. Without a critic to copy, the student has none."""
    if getattr(teacher.agent, "critic", None) is None:
        params = params._replace(critic=None)
    return RunnerState(optim.train_state(params), teacher, env.reset(key, params.policy, rngs))


def label(
    env: SelfPlayEnv, params: ActorCritic, teacher: Fitted, key: Array, obs: View, games: State
) -> Labelled:
    """Ask the teacher about the current decision of every game."""
    if not isinstance(agent := teacher.agent, NetworkAgent):
        action, _ = jax.vmap(partial(act, teacher))(jax.random.split(key, env.num_envs), games)
        return Labelled(obs, action, None, None)

    seen = state_for(agent.env, games)
    policy = policy_of(agent.network, agent.env, views_of(agent.network, agent.env, seen))
    if agent.critic is None:
        return Labelled(obs, policy.mode(), policy, None)
    games, seen = jax.tree.map(lambda x: x[: max(int(_VALUED_SHARE * len(x)), 1)], (games, seen))
    values = agent.critic.values(critic_inputs(agent.critic, agent.env, seen), games.current_player)
    inputs = critic_inputs(params.critic, env.game, games)
    return Labelled(obs, policy.mode(), policy, (inputs, games.current_player, values))


def loss(
    params: ActorCritic, config: DistillConfig, env: SelfPlayEnv, batch: Labelled
) -> tuple[Array, Metrics]:
    """Return the student's divergence from the teacher, plus its critic's squared error."""
    student = policy_of(params.policy, env.game, batch.obs)
    if batch.policy is None:
        divergence = -student.log_prob(batch.action)
    elif not is_on(config.temperature - 1):
        divergence = batch.policy.distillation_loss(student, batch.action)
    else:
        teacher, flat = (x.flattened(config.temperature) for x in (batch.policy, student))
        divergence = teacher.distillation_loss(flat, batch.action)
    terms = {"policy_loss": divergence.mean()}
    if batch.critic_batch is not None:
        inputs, player, target = batch.critic_batch
        terms["value_loss"] = losses.value_loss(params.critic.values(inputs, player), target).mean()
    return sum(terms.values(), jnp.float32(0)), terms | {
        "agreement": jnp.mean(student.mode() == batch.action)
    }


def update(
    config: DistillConfig, env: SelfPlayEnv, runner: RunnerState, key: Array, schedule: Schedule
) -> tuple[RunnerState, Metrics, Counts]:
    """Play and label one rollout, and take a gradient step on each minibatch drawn from it."""
    (state, teacher, env_state), keys = (
        runner,
        jax.random.split(key, (config.rollout_length + 1, 3)),
    )
    params = state.params

    def env_step(env_state: EnvState, keys: Array) -> tuple[EnvState, tuple[Labelled, Counts]]:
        action_key, deal_key, teacher_key = keys
        obs = env.observe(params.policy, env_state)
        labelled = label(env, params, teacher, teacher_key, obs, env_state.games)
        action = policy_of(params.policy, env.game, obs).sample(seed=action_key)
        env_state, step = env.step(action_key, deal_key, env_state, obs, action)
        return env_state, (labelled, step.counts)

    env_state, played = jax.lax.scan(env_step, env_state, keys[:-1])
    (labelled, counts), (steps, size) = played, env.minibatch_shape(config.replay_ratio)
    # Each epoch visits the decisions once, in an order that spreads a game over the minibatches.
    order = jax.random.permutation(keys[-1, 0], labelled.action.size)
    index = jnp.resize(order, (steps, size))
    critic_index = jax.random.bits(keys[-1, 1], (steps, max(size // 2, 1)))

    def gradient_step(
        state: optim.TrainState[ActorCritic], draws: tuple[Array, Array]
    ) -> tuple[optim.TrainState[ActorCritic], Metrics]:
        batch = buffer.take(labelled._replace(critic_batch=None), draws[0])
        if (valued := labelled.critic_batch) is not None:
            batch = batch._replace(critic_batch=buffer.take(valued, draws[1] % valued[1].size))
        grads, metrics = optim.grad(loss, state.params, config, env, batch)
        return schedule.apply_gradients(state, grads), metrics

    state, metrics = jax.lax.scan(gradient_step, state, (index, critic_index))
    return RunnerState(state, teacher, env_state), jax.tree.map(jnp.mean, metrics), counts
