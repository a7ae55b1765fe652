"""Perfect-information Monte Carlo (PIMC) search, with sequential halving over the root's moves.

A determinization is a full state that the mover cannot tell from the true one. To choose a move:

1. `select_candidates` takes the policy's own move and a few others.
2. `simulate_stage` draws determinizations, and plays each candidate out in every one of them.
3. `search` repeats that. After each stage `halve` drops the worse half of the candidates, so that
   the next stage's playouts go to fewer moves (sequential halving; Karnin et al. 2013).
4. `summarise` keeps the policy's move unless another is better by a margin.

There is no tree: below the root the policy moves for every seat. All candidates meet the same
determinizations and keys (common random numbers), and each is compared with candidate 0, the
policy's own move, by their paired differences. Candidate 0 is therefore never dropped.

In shapes, C is the number of candidates and D the most determinizations of a stage. Everything is
for one decision, and can be vmapped. As in mctx, `params` is a pytree that is only handed on to
the given functions, and holds whatever weights they need.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple, Self, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr

from tichujax.agents.base import Agent
from tichujax.agents.search.playouts import Playout
from tichujax.compute.ops import bounded_while, varying_alike
from tichujax.core import State

NO_MOVE = -1

_OPTIMISM = 1.0  # A candidate is kept while this many standard errors could put it ahead.
_LEAST_PROBABILITY = 1e-9  # This keeps a logarithm finite.
_NEXT_STAGE = 2**30  # This is folded into the keys, far from the numbers that a split uses.
_QUANTILES = np.array([NormalDist().inv_cdf((n + 0.5) / 32) for n in range(32)], np.float32)

Params = TypeVar("Params")
Keys: TypeAlias = tuple[Array, Array]  # one for the determinizations, and one for the playouts


class Candidates(NamedTuple):
    """The moves that the search compares. Each array is [C], with the policy's own move first."""

    actions: Array  # int32: `NO_MOVE` in an unused place
    penalties: Array  # the points that a move must gain before it counts as better
    protected: Array  # bool: whether halving must keep the move


class PairedSums(NamedTuple):
    """Sums over the determinizations that two candidates have shared. Each array is [C, C].

    They sum the row's return less the column's. The diagonal sums the returns themselves.
    """

    samples: Array
    total: Array
    squares: Array

    @classmethod
    def empty(cls, candidates: int) -> Self:
        return cls(*jnp.zeros((3, candidates, candidates), jnp.float32))

    def plus(self, returns: Array, played: Array) -> "PairedSums":
        """Add a stage's returns [C, D], of which only those that were `played` count."""
        shared, same = played[:, None] & played, np.eye(len(returns), dtype=bool)[..., None]
        terms = jnp.where(shared, returns[:, None] - jnp.where(same, 0, returns), 0)
        return PairedSums(*map(jnp.add, self, (shared.sum(-1), terms.sum(-1), (terms**2).sum(-1))))

    @property
    def means(self) -> Array:
        return self.total / jnp.maximum(self.samples, 1)

    @property
    def standard_errors(self) -> Array:
        variance = jnp.maximum(self.squares / jnp.maximum(self.samples, 1) - self.means**2, 0)
        return jnp.sqrt(variance / jnp.maximum(self.samples - 1, 1))

    def bound(self, candidates: Candidates, z: float) -> Array:
        """Return each move's gain over candidate 0, less its penalty, plus `z` standard errors."""
        gains = self.means[:, 0] - candidates.penalties
        return (gains + z * self.standard_errors[:, 0]).at[0].set(0)


class Verdict(NamedTuple):
    """A search's result. Arrays are [C], and an unused place has the action -1 and zeros."""

    actions: Array  # int32: the candidates, with the policy's own move first
    values: Array  # the mover's expected points from here to the end of the round
    errors: Array  # the standard errors of the values
    gaps: Array  # how far each value is below the highest
    gap_errors: Array  # the gaps' standard errors, which pairing makes far smaller than `errors`
    weights: Array  # the probability that each candidate is the best
    samples: Array  # int32: the number of determinizations in which each was played
    action: Array  # int32[]: the move that the search chooses


def select_candidates(
    policy: Agent,
    key: Array,
    state: State,
    legal: Array,
    also: Array,
    *,
    count: int,
    min_probability: float,
    trust: float,
) -> Candidates:
    """Return the policy's own move, then the action `also` if it is legal, then the likeliest.

    `also` is a move that the caller wants valued, or `NO_MOVE`. A policy without `probabilities`
    gets random legal moves instead of its likeliest. A move's penalty is `trust` times the
    logarithm of how much less likely the policy finds it than its own move.
    """
    own_key, order_key = jax.random.split(key)
    own = policy.act(own_key, state)
    if hasattr(policy, "probabilities"):
        prior = policy.probabilities(state)
        priority = jnp.where(legal & (prior >= min_probability), prior, -1)
    else:
        prior = jnp.ones(legal.shape, jnp.float32)
        priority = jnp.where(legal, jax.random.uniform(order_key, legal.shape, jnp.float32), -1)
    # Priorities lie in [0, 1] so far, and are -1 for moves that are left out.
    priority = jnp.where(legal & (jnp.arange(len(legal)) == also), 2, priority).at[own].set(3)
    priority, actions = jax.lax.top_k(priority, count)
    surprisal = -jnp.log(jnp.maximum(prior[actions], _LEAST_PROBABILITY)).astype(jnp.float32)
    return Candidates(
        actions=jnp.where(priority >= 0, actions, NO_MOVE).astype(jnp.int32),
        penalties=trust * jnp.maximum(surprisal - surprisal[0], 0),
        protected=priority >= 2,
    )


def simulate_stage(
    params: Params,
    keys: Keys,
    state: State,
    actions: Array,
    active: Array,
    *,
    determinize_fn: Callable[[Params, Array, State, Array, int], State],
    playout_fn: Callable[[Params, Playout], Array],
    budget: int,
    most_samples: int,
) -> tuple[Array, Array]:
    """Share `budget` playouts equally among the `active` candidates.

    Args:
        actions: int32[C].
        active: bool[C].
        determinize_fn: `(params, key, state, seat, D)` gives a batch of D determinizations.
        playout_fn: `(params, playouts[budget])` gives their returns, [budget, num_players].
        most_samples: D.

    Returns:
        The mover's returns, float32[C, D], and bool[C, D] for those that were really played.
    """
    (deal_key, play_key), seat = keys, state.current_player
    samples = jnp.minimum(budget // jnp.maximum(active.sum(), 1), most_samples)
    play_keys = jax.random.split(play_key, most_samples)
    states = determinize_fn(params, deal_key, state, seat, most_samples)

    # Shapes are static, so playouts are one flat list: `samples` of them for each active candidate.
    rank, sample = jnp.divmod(jnp.arange(budget), samples)
    playouts = Playout(
        wanted=rank < active.sum(),
        key=play_keys[sample],
        state=jax.tree.map(lambda x: x[sample], states),
        action=actions[jnp.argsort(~active, stable=True)][rank],
    )
    returns = playout_fn(params, playouts)[:, seat]

    rows = (jnp.cumsum(active) - 1)[:, None] * samples + jnp.arange(most_samples)
    return returns[rows], active[:, None] & (jnp.arange(most_samples) < samples)


def search(
    params: Params,
    keys: Keys,
    state: State,
    candidates: Candidates,
    active: Array,
    *,
    stage_fn: Callable[[Params, Keys, State, Array, Array], tuple[Array, Array]],
    stages: int,
    caution: float,
) -> PairedSums:
    """Run up to `stages` stages of sequential halving, and return the sums of all their returns.

    `active` is bool[C], for the candidates of the first stage. `stage_fn` is `simulate_stage` with
    its keywords bound. The search ends early once no candidate is active. `caution` is the number
    of standard errors by which a rival must beat candidate 0.
    """
    Carry: TypeAlias = tuple[Array, Keys, Array, PairedSums]

    def is_open(carry: Carry) -> Array:
        stage, _, active, _ = carry
        return (stage < stages) & active.any()

    def run_stage(carry: Carry) -> Carry:
        stage, keys, active, sums = carry
        sums = sums.plus(*stage_fn(params, keys, state, candidates.actions, active))
        deal_key, play_key = (jax.random.fold_in(key, _NEXT_STAGE) for key in keys)
        active = halve(sums, candidates, active, stage + 1, caution)
        return stage + 1, (deal_key, play_key), active, sums

    start = jnp.int32(0), keys, active, PairedSums.empty(len(active))
    if stages == 1:
        return run_stage(start)[-1]
    return bounded_while(is_open, run_stage, varying_alike(start, state), stages)[-1]


def halve(
    sums: PairedSums, candidates: Candidates, active: Array, stage: Array, caution: float
) -> Array:
    """Return bool[C] for the candidates that go on into `stage`. None do if the choice is clear.

    At most C / 2**stage go on, but never fewer than two by that rule. They are those with the
    highest upper confidence bounds, among those whose bound is above the policy's own move. The
    choice is clear if only that move is left, or if its last rival wins even by a lower bound.
    Protected candidates always go on, so a search with two of them never ends early.
    """
    upper = jnp.where(active, sums.bound(candidates, _OPTIMISM), -jnp.inf).at[0].set(jnp.inf)
    ranks = jnp.argsort(jnp.argsort(-upper))
    active = (upper > 0) & (ranks < jnp.maximum(len(active) >> jnp.minimum(stage, 30), 2))
    lower = sums.bound(candidates, -caution - _OPTIMISM)
    rival_wins = (active.sum() == 2) & (active & (lower > 0)).any()
    active = (active & ~rival_wins) | candidates.protected
    return active & (active.sum() > 1)


def summarise(sums: PairedSums, candidates: Candidates, caution: float) -> Verdict:
    """Return the candidates' values, and choose by gain less penalty and `caution` errors."""
    used = candidates.actions != NO_MOVE
    gains, gain_errors = (x[:, 0].at[0].set(0) for x in (sums.means, sums.standard_errors))
    best = jnp.argmax(jnp.where(used, gains, -jnp.inf))
    chosen = jnp.argmax(jnp.where(used, sums.bound(candidates, -caution), 0))
    errors = jnp.where(sums.samples == 1, jnp.inf, sums.standard_errors)
    return Verdict(
        actions=candidates.actions,
        values=jnp.where(used, sums.means[0, 0] + gains, 0),
        errors=errors.diagonal(),
        gaps=jnp.where(used, gains[best] - gains, 0),
        gap_errors=errors[best].at[best].set(0),
        weights=_probability_of_best(gains, gain_errors, used),
        samples=sums.samples.diagonal().astype(jnp.int32),
        action=candidates.actions[chosen],
    )


def _probability_of_best(gains: Array, errors: Array, used: Array) -> Array:
    """Treat the gains as independent normal variables, and integrate over each one's quantiles."""
    outcomes = gains[:, None] + errors[:, None] * _QUANTILES  # [C, quantiles]
    above = ndtr((outcomes[..., None] - gains) / jnp.maximum(errors, 1e-6))
    rivals = used & ~np.eye(len(gains), dtype=bool)[:, None]
    probabilities = jnp.where(rivals, above, 1).prod(-1).mean(-1) * used
    return probabilities / probabilities.sum()
