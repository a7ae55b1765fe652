"""Search with hidden cards: imagine them, try each candidate move, and take the best."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent, as_pytree
from tichujax.core import Env, State
from tichujax.errors import TichujaxError
from tichujax.ops import on_cpu, select

_MOST_PLAYOUTS = 2**16


def with_search(
    policy: Agent,
    env: Env,
    *,
    samples: int = 16,
    candidates: int = 6,
    depth: int | None = None,
    value: Callable[[Any], Array] | None = None,
    caution: float = 0.5,
) -> "SearchAgent":
    """An agent that improves on `policy` by trying `candidates` moves in `samples` deals.

    After a candidate, `policy` plays all seats to the end of the round, or for `depth` moves.
    Then `value(state)` gives the points still to come for each seat; by default the policy's
    own. The policy's move is kept unless another is better by `caution` standard errors.
    """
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
    if value is not None and depth is None:
        raise TichujaxError("a value function needs a depth at which to stop and ask it")
    if value is None and depth is not None and not hasattr(policy, "value"):
        raise TichujaxError("a depth needs a value function, and this policy has none")
    return SearchAgent(as_pytree(policy), env, samples, candidates, depth, value, caution)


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

    @jax.jit
    def act(self, key: Array, state: State) -> Array:
        if not on_cpu():
            return self._search(key, state)
        # One search fills a core's cache, and one at a time, a forced move can skip it.
        return jax.custom_batching.sequential_vmap(SearchAgent._search_if_free)(self, key, state)

    def _search_if_free(self, key: Array, state: State) -> Array:
        mask = self.env.legal_action_mask(state)
        free = (mask.sum() > 1) & ~state.terminated
        return jax.lax.cond(free, lambda: self._search(key, state), lambda: mask.argmax())

    def _search(self, key: Array, state: State) -> Array:
        seat, (own_key, deal_key, play_key) = state.current_player, jax.random.split(key, 3)
        deals = jax.vmap(lambda key: self.env.resample(key, state, seat))(
            jax.random.split(deal_key, self.samples)
        )
        # From here on the true state is not used, so not even a policy that peeks can see it.
        moves = self._moves(own_key, jax.tree.map(lambda x: x[0], deals))

        # All moves meet the same deals and the same luck, so that only their differences count.
        move, sample = jnp.divmod(jnp.arange(self.candidates * self.samples), self.samples)
        starts, keys = jax.tree.map(
            lambda x: x[sample], (deals, jax.random.split(play_key, self.samples))
        )
        points = self._play_out(keys, starts, moves[move])[:, seat].reshape(self.candidates, -1)
        gains = points - points[0]
        error = gains.std(1) / max(self.samples - 1, 1) ** 0.5
        return moves[jnp.argmax(gains.mean(1) - self.caution * error)]

    def _moves(self, key: Array, state: State) -> Array:
        """The policy's own first; then its likeliest or else random ones; then its own again."""
        own_key, order_key = jax.random.split(key)
        own, mask = self.policy.act(own_key, state), self.env.legal_action_mask(state)
        if hasattr(self.policy, "probabilities"):
            promise = self.policy.probabilities(state)
        else:
            promise = jax.random.uniform(order_key, mask.shape)
        promise, moves = jax.lax.top_k(jnp.where(mask, promise, -1).at[own].set(2), self.candidates)
        return jnp.where(promise >= 0, moves, own).astype(jnp.int32)

    def _play_out(self, keys: Array, starts: State, actions: Array) -> Array:
        """float32[n, num_players]: what is won from each start to the end of its round."""
        env, step = self.env, jax.vmap(self.env.step)
        rounds = jax.vmap(env.rounds_played)(starts)

        def running(states: State) -> Array:
            return ~states.terminated & (jax.vmap(env.rounds_played)(states) == rounds)

        def goes_on(play: tuple[Array, State, Array]) -> Array:
            return running(play[1]).any() & (self.depth is None or play[0] < self.depth)

        def turn(play: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
            number, states, points = play
            luck = jax.vmap(jax.random.fold_in, (0, None))(keys, number)
            after = step(states, jax.vmap(self.policy.act)(luck, states))
            moved = after, points + after.rewards
            return number + 1, *select(running(states), moved, (states, points))

        first = step(starts, actions)
        _, last, points = jax.lax.while_loop(goes_on, turn, (jnp.int32(0), first, first.rewards))
        if self.depth is None:
            return points
        to_come = jax.vmap(self.judge or self.policy.value)(last)
        if to_come.shape != points.shape:
            raise TichujaxError(f"value must give a number for each seat, not {to_come.shape[1:]}")
        return points + jnp.where(running(last)[:, None], to_come, 0)
