"""What the critic is shown, and the targets that it learns."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from tichujax.agents.networks.default import WAGER
from tichujax.core import Env
from tichujax.learn.parts.advantages import of_mover
from tichujax.learn.parts.forced import Outcome


def critic_inputs(env: Env, states: object) -> Array:
    return jax.vmap(env.critic_view)(states).astype(jnp.float16)


def payoffs(outcomes: Outcome) -> tuple[Array, Array]:
    """What the outcomes pay, shaped like values, and [..., 2, 1]: where no more is to come."""
    won = outcomes.wagers_won & outcomes.wagers_decided[..., None]
    ends = jnp.stack([outcomes.round_over, outcomes.wagers_decided], axis=-1)
    return jnp.stack([outcomes.rewards, won], axis=-2), ends[..., None]


def forecast_loss(forecast: Array, targets: Array, movers: Array) -> Array:
    """Teaches a policy the mover's chance of winning a wager."""
    chance = jnp.clip(of_mover(targets[..., WAGER, :], movers), 0, 1)
    return optax.sigmoid_binary_cross_entropy(forecast, chance)
