"""Playing for the match: a round pays what it has added to the chance of winning.

Those changes sum to the match's result, so each round can still be learned by itself. The chance
is a small network of the standing, fitted by TD(0) to the run's own matches.

A round moves the chance ten times as far in a close finish as in a lopsided match. So its change
is divided by the *slope*: what a point is usually worth at that standing. That leaves the best
play at each standing as it is, and gives the learner rewards of the size of points everywhere.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.flax import nnx
from tichujax.agents.networks.mlp import MLP
from tichujax.compute.devices import Devices
from tichujax.core import Env
from tichujax.core.history import inner_state
from tichujax.learn.parts.forced import Outcome
from tichujax.learn.parts.optimiser import Trainee, decay, descended, gradients_of, trainee

# Points are in units of `env.reward_scale`, and a team's seats share its chance.
_FIRST_LOGIT = 0.15  # of a point, so that until matches end, a round pays about its points
_FIRST_SLOPE = 0.04
_LEAST_SLOPE = 0.003  # a point is always worth this much, so a decided match is played for points
_INPUT_SCALE = 0.2
_RATE = 0.02


class Odds(nnx.Module):
    """Its input is a *standing*: the seats' totals, and then what `public_standing` gives."""

    def __init__(self, inputs: int, seats: int, rngs: nnx.Rngs) -> None:
        self.winner = MLP(inputs, (48, 48), seats, rngs)
        self.steepness = MLP(inputs, (16, 16), seats, rngs)

    def log_chances(self, standing: Array) -> Array:
        learned = self.winner(_INPUT_SCALE * standing)
        return jax.nn.log_softmax(learned + _FIRST_LOGIT * standing[..., : learned.shape[-1]])

    def slopes(self, standing: Array) -> Array:
        return _LEAST_SLOPE + _FIRST_SLOPE * jnp.exp(self.steepness(_INPUT_SCALE * standing))

    def optimiser_label(self, name: str) -> str:
        return self.winner.optimiser_label(name.partition(".")[2])


class Score(NamedTuple):
    """Of the match at each table."""

    totals: Array  # float32[tables, seats]: the rewards so far
    standing: Array  # float32[tables, n]: when the round began


class _Round(NamedTuple):
    """Each is [time, tables, ...], and means something only where a round is over."""

    before: Array  # standings
    after: Array
    totals: Array
    is_last: Array


def public_standing(env: Env, games: Any) -> Array:
    """float32[tables, n]: the score as the game keeps it, and last the rounds played."""
    points = jax.vmap(env.notation.standing)(inner_state(games)) / env.reward_scale
    rounds = jax.vmap(env.rounds_played)(games)
    return jnp.concatenate([points, rounds[:, None]], 1).astype(jnp.float32)


def start(env: Env, games: Any, rngs: nnx.Rngs) -> tuple[Trainee[Odds], Score]:
    totals = jnp.zeros_like(games.rewards)
    standing = jnp.concatenate([totals, public_standing(env, games)], 1)
    return trainee(Odds(standing.shape[1], env.num_players, rngs)), Score(totals, standing)


def paid(
    odds: Trainee[Odds], score: Score, outcomes: Outcome, progress: Array, devices: Devices
) -> tuple[Trainee[Odds], Score, Array]:
    """The odds and the score after a rollout's outcomes, and its rewards: [time, tables, seats]."""
    score, rounds = jax.lax.scan(_keep_score, score, outcomes)
    gradients, rewards = gradients_of(_loss, odds.network, rounds, outcomes.round_over)
    (odds,) = descended([odds], [gradients], [_RATE * decay(progress)], devices)
    return odds, score, rewards


def _keep_score(score: Score, outcome: Outcome) -> tuple[Score, _Round]:
    over, totals = outcome.round_over[:, None], score.totals + outcome.rewards
    is_last = over & (outcome.standing[:, -1:] == 0)  # the next match has been dealt
    going_on = jnp.where(is_last, 0, totals)
    after = jnp.concatenate([going_on, outcome.standing], 1)
    kept = Score(going_on, jnp.where(over, after, score.standing))
    return kept, _Round(score.standing, after, totals, is_last)


def _loss(odds: Odds, rounds: _Round, over: Array) -> tuple[Array, Array]:
    """And the rewards. As in the arena, the best total wins, and a tie is shared."""
    best = jnp.isclose(rounds.totals, rounds.totals.max(-1, keepdims=True), atol=1e-4)
    result = best / best.sum(-1, keepdims=True)
    later = jnp.where(rounds.is_last, result, jnp.exp(odds.log_chances(rounds.after)))
    later, log_chances = jax.lax.stop_gradient(later), odds.log_chances(rounds.before)

    points = rounds.totals - rounds.before[..., : result.shape[-1]]
    gain = jax.lax.stop_gradient(later - jnp.exp(log_chances)) + _LEAST_SLOPE * points
    slopes = odds.slopes(rounds.before)
    # Its least is where the slope is the mean size of the gain over that of the points.
    misfit = jnp.abs(gain) / slopes + jnp.abs(points) * jnp.log(slopes)
    loss = jnp.sum(over[..., None] * (misfit - later * log_chances)) / jnp.maximum(over.sum(), 1)
    return loss, jnp.where(over[..., None], gain / slopes, 0)
