"""Deep Monte Carlo as the paper has it: ε-greedy play, and each role's Q fitted to the result."""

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
    """The papers' game is the only one that DouZero plays."""
    objective: Literal["adp", "wp"] = "adp"
    """What to play for: points, which each bomb doubles, or only winning."""
    network: str | None = "douzero"
    """douzero, with options as in douzero:lstm=64, or douzero_paper for the paper's size."""
    hidden: tuple[int, ...] = (96, 64)
    """The widths of the hidden layers of each role's network. douzero_paper has its own."""
    history: int = MOVES
    """How many of the latest moves are kept. The LSTM reads 15."""
    epsilon: float = 0.01
    """The share of random legal moves at the start."""
    final_epsilon: float = 0.01
    """The share at the end."""
    num_envs: int = 1024
    """How many games are played side by side."""
    rollout_length: int = 12
    """Decisions in each game between updates."""
    minibatch_size: int = 1536
    """Decisions in each gradient step, a third for each role."""
    memory: int = 64
    """How many decisions of each game the buffer holds. A game should fit in it."""
    critic_hidden: tuple[int, ...] = (64,)
    """The widths of a critic that learns on the side, for search. Q makes no use of it."""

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
        jax.vmap(own)(*jax.tree.map(lambda x, role=role: x[role], by_role))[:, 0]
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
    config: DouZeroConfig,
    env: SelfPlayEnv,
    runner: dmc.RunnerState[Array],
    key: Array,
    schedule: Schedule,
) -> tuple[dmc.RunnerState[Array], Metrics, Counts]:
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
    """The paper's reward: ±1 for every role, and under "adp" doubled for each bomb."""
    return jnp.sign(points) if objective == "wp" else points / jnp.where(role == LANDLORD, 2, 1)
