"""Sequential halving: which moves get the next playouts, and what all of them have shown.

Every move is measured against the first, the policy's own, in the same deals. So that one stays
in the race to the end.
"""

from statistics import NormalDist
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr

NO_MOVE = -1

_HOPE = 1.0  # in standard errors: a move stays while it could be that much better than it looks
_QUANTILES = np.array([NormalDist().inv_cdf((n + 0.5) / 32) for n in range(32)], np.float32)


class Verdict(NamedTuple):
    """Arrays by candidate, the policy's own first. An unused place has the action -1, and zeros."""

    actions: Array  # int32
    values: Array  # the mover's points still to come in this round
    errors: Array  # their standard errors
    gaps: Array  # how far each is below the highest value
    gap_errors: Array  # from the differences within each deal, so far smaller than `errors`
    weights: Array  # the chance that each is the best of them
    samples: Array  # int32: in how many deals each was tried
    action: Array  # int32[]: the search's choice


class Candidates(NamedTuple):
    actions: Array  # int32[candidates], or NO_MOVE
    handicaps: Array  # in points: what a move must gain before it counts as better
    kept: Array  # bool: in the race to the end


class Tally(NamedTuple):
    """Sums over the deals that two candidates share, each [candidates, candidates].

    They are of the row's points less the column's; on the diagonal, of the points themselves.
    """

    deals: Array
    total: Array
    squares: Array

    @classmethod
    def empty(cls, candidates: int) -> Self:
        return cls(*jnp.zeros((3, candidates, candidates), jnp.float32))

    def plus(self, points: Array, tried: Array) -> "Tally":
        """Both are [candidates, deals]."""
        shared, same = tried[:, None] & tried, np.eye(len(points), dtype=bool)[..., None]
        found = jnp.where(shared, points[:, None] - jnp.where(same, 0, points), 0)
        return Tally(*map(jnp.add, self, (shared.sum(-1), found.sum(-1), (found**2).sum(-1))))

    @property
    def means(self) -> Array:
        return self.total / jnp.maximum(self.deals, 1)

    @property
    def errors(self) -> Array:
        variance = jnp.maximum(self.squares / jnp.maximum(self.deals, 1) - self.means**2, 0)
        return jnp.sqrt(variance / jnp.maximum(self.deals - 1, 1))

    def leads(self, moves: Candidates, errors: float) -> Array:
        """Over the first candidate, less the handicap, and plus so many standard errors."""
        return (self.means[:, 0] - moves.handicaps + errors * self.errors[:, 0]).at[0].set(0)


def survivors(
    tally: Tally, moves: Candidates, racing: Array, stage: Array, caution: float
) -> Array:
    """bool[candidates]: who goes into this stage. Nobody does once the choice is plain."""
    hopes = jnp.where(racing, tally.leads(moves, _HOPE), -jnp.inf).at[0].set(jnp.inf)
    places = jnp.argsort(jnp.argsort(-hopes))
    racing = (hopes > 0) & (places < jnp.maximum(len(racing) >> jnp.minimum(stage, 30), 2))
    settled = (racing.sum() == 2) & (racing & (tally.leads(moves, -caution - _HOPE) > 0)).any()
    racing = (racing & ~settled) | moves.kept
    return racing & (racing.sum() > 1)


def verdict_of(tally: Tally, moves: Candidates, caution: float) -> Verdict:
    used = moves.actions != NO_MOVE
    gains, noise = tally.means[:, 0].at[0].set(0), tally.errors[:, 0].at[0].set(0)
    best = jnp.argmax(jnp.where(used, gains, -jnp.inf))
    errors = jnp.where(tally.deals == 1, jnp.inf, tally.errors)
    return Verdict(
        actions=moves.actions,
        values=jnp.where(used, tally.means[0, 0] + gains, 0),
        errors=errors.diagonal(),
        gaps=jnp.where(used, gains[best] - gains, 0),
        gap_errors=errors[best].at[best].set(0),
        weights=_chances_of_being_best(gains, noise, used),
        samples=tally.deals.diagonal().astype(jnp.int32),
        action=moves.actions[jnp.argmax(jnp.where(used, tally.leads(moves, -caution), 0))],
    )


def _chances_of_being_best(gains: Array, errors: Array, used: Array) -> Array:
    """As if the gains were normal and independent. Equal ones share."""
    outcomes = gains[:, None] + errors[:, None] * _QUANTILES  # [candidates, quantiles]
    above = ndtr((outcomes[..., None] - gains) / jnp.maximum(errors, 1e-6))
    rivals = used & ~np.eye(len(gains), dtype=bool)[:, None]
    chances = jnp.where(rivals, above, 1).prod(-1).mean(-1) * used
    return chances / chances.sum()
