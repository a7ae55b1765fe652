"""Reward shaping for `--win-match`: a round pays what it has added to the chance of winning.

Those changes sum to the match's result, so each round can still be learned as an episode. The
chance comes from a small network of the standing, fitted by TD(0) to the run's own matches.

A round moves that chance ten times as far in a close finish as in a lopsided match. So the change
is divided by the *slope*, which is what a point is usually worth at that standing. That leaves the
best play at each standing as it is, and gives rewards of the size of points everywhere.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.devices import Devices
from tichujax.core import Env, State
from tichujax.core.history import inner_state
from tichujax.learn import optim

# Points are in units of `env.reward_scale`, and a team's seats share its chance.
_FIRST_LOGIT = 0.15  # of a point, so that a round pays about its points until matches have ended
_FIRST_SLOPE = 0.04
_LEAST_SLOPE = 0.003  # a point is always worth this much, so a decided match is played for points
_INPUT_SCALE = 0.2
_LEARNING_RATE = 0.02


class WinModel(nnx.Module):
    """Predicts the winner from a *standing*: the seats' totals, followed by `public_standing`."""

    def __init__(self, inputs: int, seats: int, rngs: nnx.Rngs) -> None:
        self.winner = MLP(inputs, (48, 48), seats, rngs)
        self.steepness = MLP(inputs, (16, 16), seats, rngs)

    def log_probs(self, standing: Array) -> Array:
        learned = self.winner(_INPUT_SCALE * standing)
        return jax.nn.log_softmax(learned + _FIRST_LOGIT * standing[..., : learned.shape[-1]])

    def slopes(self, standing: Array) -> Array:
        return _LEAST_SLOPE + _FIRST_SLOPE * jnp.exp(self.steepness(_INPUT_SCALE * standing))

    def optimiser_label(self, name: str) -> str:
        return self.winner.optimiser_label(name.partition(".")[2])


class Score(NamedTuple):
    """The score of the match in each game."""

    totals: Array  # float32[games, seats]: the rewards so far
    standing: Array  # float32[games, n]: the standing when the round began


class Steps(NamedTuple):
    """A rollout's decisions, as arrays of [time, games, ...]."""

    points: Array
    round_over: Array
    standing: Array  # the `public_standing` after the decision


class _Round(NamedTuple):
    """Arrays of [time, games, ...], which mean something only where a round is over."""

    before: Array  # the standing
    after: Array
    totals: Array
    is_last: Array


def public_standing(env: Env, games: State) -> Array:
    """Return each game's score as its rules keep it, followed by the number of rounds played."""
    points = jax.vmap(env.notation.standing)(inner_state(games)) / env.reward_scale
    rounds = jax.vmap(env.rounds_played)(games)
    return jnp.concatenate([points, rounds[:, None]], 1).astype(jnp.float32)


def init(env: Env, games: State, rngs: nnx.Rngs) -> tuple[optim.TrainState[WinModel], Score]:
    totals = jnp.zeros_like(games.rewards)
    standing = jnp.concatenate([totals, public_standing(env, games)], 1)
    model = WinModel(standing.shape[1], env.num_players, rngs)
    return optim.train_state(model), Score(totals, standing)


def update(
    model: optim.TrainState[WinModel], score: Score, steps: Steps, progress: Array, devices: Devices
) -> tuple[optim.TrainState[WinModel], Score, Array]:
    """Fit the model to a rollout. Return it, the new score, and the rollout's shaped rewards."""
    score, rounds = jax.lax.scan(_keep_score, score, steps)
    grads, rewards = optim.grad(_loss, model.params, rounds, steps.round_over)
    rate = _LEARNING_RATE * optim.rate_schedule(progress)
    return optim.apply_gradients(model, grads, rate, devices), score, rewards


def _keep_score(score: Score, step: Steps) -> tuple[Score, _Round]:
    over, totals = step.round_over[:, None], score.totals + step.points
    is_last = over & (step.standing[:, -1:] == 0)  # the next match has been dealt
    going_on = jnp.where(is_last, 0, totals)
    after = jnp.concatenate([going_on, step.standing], 1)
    kept = Score(going_on, jnp.where(over, after, score.standing))
    return kept, _Round(score.standing, after, totals, is_last)


def _loss(model: WinModel, rounds: _Round, over: Array) -> tuple[Array, Array]:
    """Return the model's loss and the shaped rewards. The best total wins, and a tie is shared."""
    best = jnp.isclose(rounds.totals, rounds.totals.max(-1, keepdims=True), atol=1e-4)
    result = best / best.sum(-1, keepdims=True)
    later = jnp.where(rounds.is_last, result, jnp.exp(model.log_probs(rounds.after)))
    later, log_probs = jax.lax.stop_gradient(later), model.log_probs(rounds.before)

    points = rounds.totals - rounds.before[..., : result.shape[-1]]
    gain = jax.lax.stop_gradient(later - jnp.exp(log_probs)) + _LEAST_SLOPE * points
    slopes = model.slopes(rounds.before)
    # This is least where the slope is the mean size of the gain over that of the points.
    misfit = jnp.abs(gain) / slopes + jnp.abs(points) * jnp.log(slopes)
    loss = jnp.sum(over[..., None] * (misfit - later * log_probs)) / jnp.maximum(over.sum(), 1)
    return loss, jnp.where(over[..., None], gain / slopes, 0)
