"""Advantages for games in which seats take turns.

Values and rewards are kept for every seat at every step, whoever moves. Each seat's return
is then an ordinary one, and a move is judged by the mover's column alone. That needs no
sign flips, and holds for teams, for hidden sides, and for a seat that moves twice in a row.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.devices import Devices
from tichujax.compute.ops import on_cpu


def lambda_returns(
    rewards: Array, ends: Array, next_values: Array, lam: ArrayLike, discount: ArrayLike = 1.0
) -> Array:
    """TD(λ) targets; all arrays are [time, ...].

    `next_values[t]` belongs to the state after step t. Where `ends[t]` is set, that state is
    another episode's, and nothing flows back from it. `lam` is a number, or one for each step.
    """

    def back(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, end, value, lam = step
        target = reward + jnp.where(end, 0.0, discount * ((1 - lam) * value + lam * later))
        return target, target

    steps = rewards, ends, next_values, jnp.broadcast_to(lam, jnp.shape(lam) or len(rewards))
    return jax.lax.scan(back, next_values[-1], steps, reverse=True, unroll=1 if on_cpu() else 16)[1]


def of_mover(by_seat: Array, movers: Array) -> Array:
    """[...] from [..., seats]."""
    return jnp.take_along_axis(by_seat, movers[..., None], axis=-1)[..., 0]


def advantages(returns: Array, values: Array, movers: Array) -> Array:
    """How much better than expected each step turned out for the seat that made it."""
    return of_mover(returns - values, movers)


def standardised(advantage: Array, counted: Array, devices: Devices) -> Array:
    """With a mean of 0 and a variance of 1 over the `counted` steps of all devices."""
    count = jnp.maximum(devices.sum(counted.sum()), 1)
    advantage -= devices.sum(jnp.sum(counted * advantage)) / count
    return advantage / jnp.sqrt(devices.sum(jnp.sum(counted * advantage**2)) / count + 1e-8)
