"""Search with hidden cards: imagine them, try each candidate move, and take the best."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent, as_pytree, as_taken_by, history_needed
from tichujax.compute.compiling import jit_of_pytree
from tichujax.compute.ops import map_rows, rarely, varying_alike
from tichujax.core import Env, State, make
from tichujax.core.history import history_of, state_for, with_history
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

_MOST_PLAYOUTS = 2**16
_PLAYOUTS_AT_ONCE = 512  # on a CPU, so that they stay in its cache
_DECISIONS_AT_ONCE = 48  # that the policy is asked for


def with_search(
    policy: Agent,
    env: Env,
    *,
    samples: int = 16,
    candidates: int = 6,
    depth: int | None = None,
    value: Callable[[Any], Array] | None = None,
    caution: float = 1.5,
    min_probability: float = 0.02,
) -> "SearchAgent":
    """An agent that improves on `policy` by trying `candidates` moves in `samples` deals.

    After a candidate, `policy` plays all seats to the end of the round, or for `depth` moves.
    Then `value(state)` gives the points still to come for each seat; by default the policy's
    own. The policy's move is kept unless another is better by `caution` standard errors.
    Moves to which the policy gives less than `min_probability` are not tried.
    """
    env = with_history(make(env), max(history_of(env), history_needed(policy)))
    if not env.supplies("resample"):
        raise TichujaxError(f"{env.id} has no resample(key, state, seat), which search needs")
    for name, number, least in (
        ("samples", samples, 1),
        ("candidates", candidates, 2),
        ("depth", depth or 0, 0),
    ):
        if not isinstance(number, Integral) or number < least:
            raise TichujaxError(f"{name} must be a whole number from {least} up, not {number!r}")
    candidates = min(candidates, env.num_actions)
    if samples * candidates > _MOST_PLAYOUTS:
        raise TichujaxError(f"samples times candidates must be at most {_MOST_PLAYOUTS:,}")
    if not 0 <= caution < float("inf"):
        raise TichujaxError(f"caution must be 0 or more, not {caution!r}")
    if not 0 <= min_probability <= 1:
        raise TichujaxError(f"min_probability must be from 0 to 1, not {min_probability!r}")
    if value is not None and depth is None:
        raise TichujaxError("a value function needs a depth at which to stop and ask it")
    if value is None and depth is not None and not hasattr(policy, "value"):
        raise TichujaxError("a depth needs a value function, and this policy has none")
    return SearchAgent(
        as_pytree(policy), env, samples, candidates, depth, value, caution, min_probability
    )


class _Trial(NamedTuple):
    """One candidate in one imagined deal."""

    wanted: Array  # bool
    key: Array
    state: Any
    action: Array


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SearchAgent:
    policy: Any
    env: Env = field(metadata={"static": True})
    samples: int = field(metadata={"static": True})
    candidates: int = field(metadata={"static": True})
    depth: int | None = field(metadata={"static": True})
    judge: Callable[[Any], Array] | None = field(metadata={"static": True})
    caution: float = field(metadata={"static": True})
    min_probability: float = field(metadata={"static": True})

    @jit_of_pytree
    def act(self, key: Array, state: State) -> Array:
        state = state_for(self.env, state)
        seat, (own_key, deal_key, play_key) = state.current_player, jax.random.split(key, 3)
        deals = jax.vmap(lambda key: self.env.resample(key, state, seat))(
            jax.random.split(deal_key, self.samples)
        )
        # From here on the true state is not used, so not even a policy that peeks can see it.
        moves, eligible = self._moves(own_key, jax.tree.map(lambda x: x[0], deals))
        wanted = eligible & (eligible.sum() > 1) & ~state.terminated

        # All moves meet the same deals and the same luck, so that only their differences count.
        move, sample = jnp.divmod(jnp.arange(self.candidates * self.samples), self.samples)
        keys, starts = jax.tree.map(
            lambda x: x[sample], (jax.random.split(play_key, self.samples), deals)
        )
        trials = _Trial(wanted[move], keys, starts, moves[move])
        points = map_rows(SearchAgent._try, self, trials)[:, seat].reshape(self.candidates, -1)
        gains = points - points[0]
        error = gains.std(1) / max(self.samples - 1, 1) ** 0.5
        return moves[jnp.argmax(jnp.where(wanted, gains.mean(1) - self.caution * error, 0))]

    def _moves(self, key: Array, state: State) -> tuple[Array, Array]:
        """The policy's own, then its likeliest or else random ones; and which are worth a try."""
        own_key, order_key = jax.random.split(key)
        mask, state = self.env.legal_action_mask(state), as_taken_by(self.policy, state)
        own = self.policy.act(own_key, state)
        if hasattr(self.policy, "probabilities"):
            promise = self.policy.probabilities(state)
            mask &= promise >= self.min_probability
        else:
            promise = jax.random.uniform(order_key, mask.shape, jnp.float32)
        promise, moves = jax.lax.top_k(jnp.where(mask, promise, -1).at[own].set(2), self.candidates)
        return moves.astype(jnp.int32), promise >= 0

    def _try(self, trial: _Trial) -> Array:
        nothing = jnp.zeros(self.env.num_players, jnp.float32)
        return _if(trial.wanted, SearchAgent._play_out, (self, trial), nothing, _PLAYOUTS_AT_ONCE)

    def _play_out(self, trial: _Trial) -> Array:
        """float32[num_players]: what is won from the candidate on, to the end of its round."""
        env, rounds = self.env, self.env.rounds_played(trial.state)

        def running(state: State) -> Array:
            return trial.wanted & ~state.terminated & (env.rounds_played(state) == rounds)

        def goes_on(play: tuple[Array, State, Array]) -> Array:
            return running(play[1]) & (self.depth is None or play[0] < self.depth)

        def turn(play: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
            number, state, points = play
            forced = env.forced_action(state).astype(jnp.int32)
            free = running(state) & (forced < 0)  # in a batch, this runs until the last one ends
            asked = self.policy, trial.key, number, state
            state = env.step(state, _if(free, _ask, asked, forced, _DECISIONS_AT_ONCE))
            return number + 1, state, points + state.rewards

        first = env.step(trial.state, trial.action)
        start = varying_alike((jnp.int32(0), first, first.rewards))
        _, last, points = jax.lax.while_loop(goes_on, turn, start)
        if self.depth is None:
            return points
        to_come = jnp.asarray((self.judge or self.policy.value)(last))
        if to_come.shape != points.shape:
            raise TichujaxError(f"value must give a number for each seat, not {to_come.shape}")
        return points + jnp.where(running(last), to_come, 0).astype(points.dtype)


def _ask(policy: Agent, key: Array, number: Array, state: State) -> Array:
    action = policy.act(jax.random.fold_in(key, number), as_taken_by(policy, state))
    return jnp.asarray(action, jnp.int32)


def _if(
    needed: Array, make: Callable[..., Array], arguments: Any, otherwise: Array, at_once: int
) -> Array:
    """Weights must be among the `arguments`: a batching rule outlives the trace that made it."""
    return rarely(needed, lambda given: make(*given), arguments, otherwise, at_once=at_once)
