"""DouZero's Deep Monte Carlo: ε-greedy self-play, with each role's Q fitted to the final result."""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.contract import views_of
from tichujax.agents.networks.critic import RETURN, critic_inputs, of_seat
from tichujax.agents.networks.registry import look_up
from tichujax.core import Env
from tichujax.learn import dmc, dqn, losses
from tichujax.learn.buffer import ReplayBuffer, sample
from tichujax.learn.runner import ActorCritic, Metrics, Schedule, SelfPlayLearner
from tichujax.learn.selfplay import Counts, SelfPlayEnv
from tichujax.papers.douzero.encoding import LANDLORD, MOVES
from tichujax.papers.douzero.network import DouZeroNetwork
from tichujax.support.errors import TichujaxError

# Q is this times the network's score, so that the scores also serve as a policy's logits.
VALUE_OF_A_SCORE = 0.05

_ROLES = 3


@dataclass(frozen=True, kw_only=True)
class DouZeroConfig(dqn.QConfig):
    """Train DouZero's three networks by self-play."""

    name = "douzero"

    game: str | Env = "doudizhu_simple"
    """The game's id and options. DouZero plays only doudizhu_simple."""
    objective: Literal["adp", "wp"] = "adp"
    """The reward: adp is the points, which each bomb doubles, and wp is only winning or losing."""
    network: str | None = "douzero"
    """The network: douzero, with options as in douzero:lstm=64, or the larger douzero_paper."""
    hidden: tuple[int, ...] = (96, 64)
    """The widths of the hidden layers of each role's network. douzero_paper has its own."""
    history: int = MOVES
    """How many of the latest moves are kept. The LSTM needs 15."""
    epsilon: float = 0.01
    """The probability of a random legal move at the start of training."""
    final_epsilon: float = 0.01
    """The probability of a random legal move at the end of training."""
    num_envs: int = 1024
    """How many games are played in parallel."""
    rollout_length: int = 12
    """How many decisions each game plays between updates."""
    minibatch_size: int = 1536
    """How many decisions each gradient step learns from. Each role has a third of them."""
    memory: int = 64
    """How many decisions of each game the replay buffer holds. A whole episode should fit."""
    critic_hidden: tuple[int, ...] = (64,)
    """The layer widths of a critic that is trained only for later search. Q does not use it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objective not in ("adp", "wp"):
            raise TichujaxError(f"--objective must be adp or wp, not {self.objective!r}")
        if not (self.network and issubclass(look_up(self.network, self.hidden)[0], DouZeroNetwork)):
            raise TichujaxError(
                f"--network must be douzero or douzero_paper, not {self.network}; "
                "train dmc takes any"
            )
        if self.kl:
            raise TichujaxError("DouZero has no --kl: its scores are values, not a policy")

    def learner(self) -> SelfPlayLearner:
        return SelfPlayLearner(self, dmc.init, update)


def sample_by_role(
    key: Array, buffer: ReplayBuffer[Array], valid: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Draw minibatches that hold an equal part for each role, side by side."""
    part, usable = (shape[0], -(-shape[1] // _ROLES)), buffer.is_learner & valid
    player = buffer.state.current_player
    parts = [sample(key, (usable & (player == role)).astype(int), part) for role in range(_ROLES)]
    return jax.tree.map(lambda *parts: jnp.concatenate(parts, 1), *parts)


def loss(
    params: ActorCritic, config: DouZeroConfig, game: Env, anchor: None, batch: dqn.Batch
) -> tuple[Array, Metrics]:
    """Return the squared error of each role's Q from the result, plus that of the critic."""
    (network, critic), state, player = params, batch.state, batch.state.current_player
    decisions = views_of(network, game, state).inputs.situation, batch.action[:, None]
    by_role = jax.tree.map(lambda x: x.reshape(_ROLES, -1, x.shape[-1]), decisions)
    scores = [
        own(*jax.tree.map(lambda x, role=role: x[role], by_role))[:, 0]
        for role, own in enumerate(network.roles)
    ]
    points = of_seat(batch.target[:, RETURN], player) * game.reward_scale
    q = VALUE_OF_A_SCORE * jnp.concatenate(scores)
    values = critic.values(critic_inputs(critic, game, state), player)
    terms = {
        "q_loss": losses.value_loss(q, result(points, player, config.objective)),
        "value_loss": losses.value_loss(values, batch.target),
    }
    means = losses.weighted_means(terms, batch.weight)
    return means["q_loss"] + means["value_loss"], means


def update(
    config: DouZeroConfig, env: SelfPlayEnv, runner: dmc.RunnerState, key: Array, schedule: Schedule
) -> tuple[dmc.RunnerState, Metrics, Counts]:
    """Add one ε-greedy rollout to the buffer, and learn from the buffer's finished games."""
    (rollout_key, sample_key), network = jax.random.split(key), runner.train_state.params.policy
    env_state, steps, counts = dqn.rollout(
        config, env, network, runner.env_state, rollout_key, schedule.progress
    )
    buffer, shape = runner.buffer.add(steps), env.minibatch_shape(config.replay_ratio)
    draws = sample_by_role(sample_key, buffer, dmc.finished(buffer), shape)
    runner = runner._replace(env_state=env_state, buffer=buffer)
    return *dmc.learn(loss, config, env, runner, draws, schedule), counts


def result(points: Array, role: Array, objective: str) -> Array:
    """Return the paper's reward: ±1 for every role, which under "adp" each bomb doubles."""
    return jnp.sign(points) if objective == "wp" else points / jnp.where(role == LANDLORD, 2, 1)
