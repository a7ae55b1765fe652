"""What the critic is shown, and the targets that it learns."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.contract import Hindsight
from tichujax.agents.networks.critic import RETURN, WAGER, Critic
from tichujax.core import Env
from tichujax.learn.parts.advantages import of_mover
from tichujax.learn.parts.forced import Outcome


def critic_inputs(critic: Critic, env: Env, states: object) -> Any:
    """In half precision, since rollouts keep them."""
    inputs = jax.vmap(lambda state: critic.encode(env, state))(states)
    return jax.tree.map(lambda x: x.astype(jnp.float16) if x.dtype == jnp.float32 else x, inputs)


def payoffs(outcomes: Outcome) -> tuple[Array, Array]:
    """What the outcomes pay, shaped like values, and [..., 2, 1]: where no more is to come."""
    won = outcomes.wagers_won & outcomes.wagers_decided[..., None]
    ends = jnp.stack([outcomes.round_over, outcomes.wagers_decided], axis=-1)
    return jnp.stack([outcomes.rewards, won], axis=-2), ends[..., None]


def discounts(discount: float) -> Array:
    """[2, 1], to go with values: the chance of winning a wager is not discounted."""
    return jnp.ones((2, 1)).at[RETURN].set(discount)


def hindsight(targets: Array, movers: Array) -> Hindsight:
    """The movers' share of the critic's targets, for a network's own losses."""
    returns, wager = (of_mover(targets[..., row, :], movers) for row in (RETURN, WAGER))
    return Hindsight(returns, jnp.clip(wager, 0, 1))
