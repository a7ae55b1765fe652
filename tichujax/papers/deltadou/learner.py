"""Self-play with search: the policy learns the root's visit counts, and the critic the result."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent
from tichujax.agents.flax import nnx
from tichujax.agents.networks import contract
from tichujax.agents.networks.contract import Architecture, Network, policy_of, views_of
from tichujax.agents.networks.critic import critic_inputs, hindsight
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.search.beliefs import HISTORY
from tichujax.core import Env
from tichujax.core.history import inner_game
from tichujax.learn import dmc, dqn, losses
from tichujax.learn.buffer import ReplayBuffer, sample
from tichujax.learn.runner import ActorCritic, Carry, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, EnvState, SelfPlayEnv
from tichujax.papers.deltadou.search import TreeAgent, Visits, with_tree
from tichujax.support.errors import TichujaxError

RunnerState = dmc.RunnerState[Visits]
Batch = dqn.Batch[Visits]
_AUXILIARY_WEIGHT = 0.5


@dataclass(frozen=True, kw_only=True)
class DeltaDouConfig(dqn.QConfig):
    """Improve an agent by self-play with DeltaDou's tree search."""

    name = "deltadou"

    game: str | Env = "doudizhu_simple"
    """The game's id and options. Hidden cards are inferred in DouDizhu, Wizard and Doppelkopf."""
    init: str | Agent | None = "pretrained"
    """The agent to start from, with its critic: a run's folder, a weights file or pretrained. With
    None, training starts from scratch."""
    history: int = HISTORY
    """How many of the latest moves are kept for inferring the hidden cards, which needs 96."""
    simulations: int = 48
    """How many simulations the search runs for each move."""
    pool: int = 64
    """How many samples of the hidden cards are weighted by their likelihood, for each move. With 0,
    the hidden cards are sampled uniformly."""
    total_steps: int = 200_000
    """How many environment steps to train for, forced moves included."""
    num_envs: int = 128
    """How many games are played in parallel."""
    rollout_length: int = 4
    """How many decisions each game plays between updates."""
    minibatch_size: int = 512
    """How many decisions each gradient step learns from."""
    learning_rate: float = 0.001
    """Muon's initial learning rate for the hidden layers. The other weights get a fifth of it."""
    epsilon: float = 0.5
    """The probability, at the start of training, that a move is sampled by its visit count.
    Otherwise the most visited move is played."""
    final_epsilon: float = 0.5
    """The probability of sampling a move by its visit count at the end of training."""
    memory: int = 64
    """How many decisions of each game the replay buffer holds. A whole round should fit."""
    replay_ratio: float = 2.0
    """How many times a decision is learned from, on average."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("simulations", at_least=1, at_most=1024)
        self.require("pool", at_least=0, at_most=1024)
        if self.pool:
            self.require("history", at_least=HISTORY)
        if self.win_match or self.reward is not None or self.discount != 1:
            raise TichujaxError(
                "DeltaDou's search plays for the round's points, so it takes no --win-match, "
                "--reward or --discount"
            )

    def settled(self) -> Self:
        """Always keep the critic from `init`, since the search needs it from the first move."""
        config = super().settled()
        saved = config.initial_critic()
        return config if saved is None else dataclasses.replace(config, critic_hidden=saved.widths)

    def learner(self) -> SelfPlayLearner:
        return DeltaDouLearner(self)


class DeltaDouLearner(SelfPlayLearner):
    """This learner's games keep a history for inference, which its network does not see."""

    def __init__(self, config: DeltaDouConfig) -> None:
        super().__init__(config, init, update)
        self.warm_up = 0  # The critic is already trained, so the policy need not wait for it.

    def start(self, network: Network | None, architecture: Architecture) -> Carry:
        try:
            own = architecture if network is None else contract.architecture_of(network)
            jax.eval_shape(lambda: own.build(inner_game(self.env), nnx.Rngs(0)))
        except TichujaxError as error:
            raise TichujaxError(f"DeltaDou shows its network no history: {error}") from None
        return super().start(network, architecture)

    def agent(self, carry: Carry) -> NetworkAgent:
        return dataclasses.replace(super().agent(carry), env=inner_game(self.env))


def searcher(config: DeltaDouConfig, game: Env, params: ActorCritic) -> TreeAgent:
    """Return the agent that searches with the current policy and critic."""
    agent = NetworkAgent(params.policy, inner_game(game), critic=params.critic)
    return with_tree(agent, game, simulations=config.simulations, pool=config.pool)


def init(
    config: DeltaDouConfig, env: SelfPlayEnv, params: ActorCritic, key: Array, rngs: nnx.Rngs
) -> RunnerState:
    """Start as DMC does, with a buffer that holds the search's visits in place of each action."""
    state, anchor, env_state, buffer = dmc.init(config, env, params, key, rngs)
    actions = buffer.action[..., None].repeat(searcher(config, env.game, params).candidates, -1)
    visits = Visits(actions, jnp.ones_like(actions))
    of_visits = ReplayBuffer(buffer.state, visits, *buffer[2:])
    return dmc.RunnerState(state, anchor, env_state, of_visits)


def loss(
    params: ActorCritic, config: DeltaDouConfig, game: Env, anchor: Network | None, batch: Batch
) -> tuple[Array, Metrics]:
    """Return the policy's cross-entropy from the visit counts, plus the critic's squared error."""
    (network, critic), (state, visits, target, weight) = params, batch
    obs, player = views_of(network, game, state), state.current_player
    policy = policy_of(network, game, obs)
    actions = jnp.where(visits.counts > 0, visits.actions, visits.most_visited[:, None])
    log_probs = jax.vmap(policy.log_prob, 1, 1)(actions)
    shares = visits.counts / visits.counts.sum(1, keepdims=True)
    values = critic.values(critic_inputs(critic, game, state), player)
    own = contract.auxiliary_losses(network, obs, policy, hindsight(target, player))
    terms = own | {
        "policy_loss": losses.cross_entropy_loss(log_probs, shares),
        "value_loss": losses.value_loss(values, target),
        "overruled": visits.most_visited != visits.actions[:, 0],
    }
    total = terms["policy_loss"] + terms["value_loss"] + _AUXILIARY_WEIGHT * sum(own.values())
    if anchor is not None:
        terms["init_kl"] = policy_of(anchor, game, obs).kl_at(policy, visits.most_visited)
        total += config.kl * terms["init_kl"]
    return jnp.mean(weight * total), losses.weighted_means(terms, weight)


def update(
    config: DeltaDouConfig, env: SelfPlayEnv, runner: RunnerState, key: Array, schedule: Schedule
) -> tuple[RunnerState, Metrics, Counts]:
    """Play one rollout with search, and learn from the buffer's finished rounds."""
    (rollout_key, sample_key), params = jax.random.split(key), runner.train_state.params
    search = searcher(config, env.game, params)

    def env_step(
        env_state: EnvState, key: Array
    ) -> tuple[EnvState, tuple[ReplayBuffer[Visits], Counts]]:
        keys, games = jax.random.split(key, env.num_envs + 3), env_state.games
        visits = jax.vmap(search.visits)(keys[3:], games)
        slot = jax.random.categorical(keys[1], jnp.log(visits.counts))
        sampled = jnp.take_along_axis(visits.actions, slot[:, None], 1)[:, 0]
        explores = jax.random.uniform(keys[0], sampled.shape) < config.epsilon_at(schedule.progress)
        action = jnp.where(explores, sampled, visits.most_visited)
        obs = env.observe(params.policy, env_state)
        env_state, step = env.step(keys[0], keys[2], env_state, obs, action, greedy=True)
        never = jnp.zeros_like(explores)  # The buffer gives no move priority for exploring.
        stored = ReplayBuffer(games, visits, step.is_learner, never, step.outcome)
        return env_state, (stored, step.counts)

    keys = jax.random.split(rollout_key, config.rollout_length)
    env_state, played = jax.lax.scan(env_step, runner.env_state, keys)
    steps, counts = played
    buffer, shape = runner.buffer.add(steps), env.minibatch_shape(config.replay_ratio)
    index, weight = sample(sample_key, dmc.finished(buffer) * buffer.priorities, shape)
    runner = runner._replace(env_state=env_state, buffer=buffer)
    return *dmc.learn(loss, config, env, runner, (index, jnp.sign(weight)), schedule), counts
