"""Keeping alive the actions that lose for a beginner, such as a solo.

Under an entropy bonus, an action's chance falls exponentially with what it loses, so it is never
tried again and the play that would make it pay is never learned. Under a barrier, the chance
falls only in inverse proportion.
"""

import jax.numpy as jnp
from jax import Array

from tichujax.agents.networks.distributions import Policy

_WEIGHT = 0.5  # beside the entropy


def barrier(policy: Policy, legal: Array, gambles: tuple[int, ...]) -> Array | float:
    """A loss for each decision, which grows without bound as a legal gamble dies out."""
    total: Array | float = 0.0
    for action in gambles:
        offered = legal[..., action]
        total -= jnp.where(offered, policy.log_prob(jnp.full(offered.shape, action)), 0)
    return _WEIGHT * total
