"""Deals that follow a belief's odds, and keep to the sizes of the hands and to all that is proven.

`odds[pile, kind, n]` is the logarithm of how much likelier a deal gets when that pile holds one
more than n cards of that kind. A deal starts as one of `resample`'s, and then pairs of cards swap
places by those odds, so it is a possible deal all the way.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.ops import varying_alike
from tichujax.core.dealer import Piles

_NEVER = -1e4  # log-odds
_LEAST_SWEEPS = 64


def shuffled(key: Array, odds: Array, piles: Piles) -> Array:
    """`piles.held` is [piles, kinds, deals], and so is the result. The bounds have no last axis."""
    _, kinds, deals = piles.held.shape
    least, most = (bound[..., None].astype(jnp.float32) for bound in piles[1:])

    def sweep(held: Array, turn: tuple[Array, Array]) -> tuple[Array, None]:
        """Each kind is paired with another. A card of the one may swap with a card of the other."""
        partner, luck = turn
        free = held - least
        place = jnp.floor((luck & 0xFFFF) / 2**16 * free.sum(0))
        ends = jnp.stack([free[: pile + 1].sum(0) for pile in range(len(free))])
        holder = ((ends - free <= place) & (place < ends)).astype(jnp.float32)
        more, fewer = _margins(odds[:, :, None], held, most)
        taker = holder[:, partner]
        gain = (taker * more - holder * fewer + _NEVER * taker * (ends[-1] == 0)).sum(0)
        coin = (luck[jnp.minimum(partner, np.arange(kinds))] >> 16) / 2**16
        swaps = coin < jax.nn.sigmoid(gain + gain[partner])
        return held + swaps * (taker - holder), None

    sweeps = max(2 * kinds, _LEAST_SWEEPS)
    partners = jnp.asarray((np.arange(sweeps)[:, None] - np.arange(kinds)) % kinds)
    luck = jax.random.bits(key, (sweeps, kinds, deals), jnp.uint32)
    start = varying_alike(piles.held.astype(jnp.float32), odds, luck)
    return jax.lax.scan(sweep, start, (partners, luck))[0].astype(jnp.int32)


def swap_loss(odds: Array, piles: Piles) -> Array:
    """The nats that it takes to tell this deal from one with two of its cards swapped.

    Over true deals it is least for the odds under which `shuffled` draws such deals.
    """
    held, least, most = piles
    more, fewer = _margins(odds, held, most)
    one, other = np.triu_indices(len(held), 1)
    movable = (held - least).astype(jnp.float32)
    gains = (more[other] - fewer[one])[:, :, None] + (more[one] - fewer[other])[:, None]
    pairs = movable[one][:, :, None] * movable[other][:, None]
    # Two cards of one kind cost nothing but count, or the divisor would depend on the deal.
    losses = jax.nn.softplus(gains) * (1 - np.eye(held.shape[1], dtype=np.float32))
    return jnp.vdot(pairs, losses) / jnp.maximum(pairs.sum(), 1)


def _margins(odds: Array, held: Array, most: Array) -> tuple[Array, Array]:
    """The odds of the next card of each kind in each pile, and of the last one that it has."""
    more, fewer = (
        sum(jnp.where(held == n + shift, odds[..., n], 0) for n in range(odds.shape[-1]))
        for shift in (0, 1)
    )
    return jnp.where(held < most, more, _NEVER), jnp.asarray(fewer)
