"""Stepping a batch from decision to decision, so that forced moves cost no network."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute.ops import on_cpu
from tichujax.core import Env, S
from tichujax.core.vector import VectorEnv
from tichujax.learn.parts.rewards import Reward, games_own

_FORCED_MOVES = 2  # a longer run of them is rare, and just costs a look by the network


class Outcome(NamedTuple):
    """What followed a decision, up to the next one."""

    rewards: Array  # float32[num_players], in units of `env.reward_scale`
    round_over: Array  # learners play each round of a longer game for its own points
    wagers_decided: Array
    wagers_won: Array  # bool[num_players]
    standing: Any = None  # only on its way to `match.paid`: the `public_standing` that it leads to


class Counts(NamedTuple):
    steps: Array  # forced moves included
    rounds: Array
    events: Array  # [env.event_names]
    illegal: Array


def advance(
    games: VectorEnv[S], key: Array, state: S, actions: Array, reward: Reward = games_own
) -> tuple[S, Outcome, Counts]:
    """Play the actions and the forced moves after them, and restart the games that end."""
    last, outcome, counts = jax.vmap(partial(_decide, games.env, reward))(state, actions)
    if not on_cpu():  # fused with the sums, the rules would run on one of a GPU's processors
        counts = jax.lax.optimization_barrier(counts)
    return games.restart(key, last), outcome, jax.tree.map(lambda x: x.sum(0, jnp.int32), counts)


def _decide(env: Env[S], reward: Reward, state: S, action: Array) -> tuple[S, Outcome, Counts]:
    def move(number: Array, so_far: tuple[Any, ...]) -> tuple[Any, ...]:
        before, rewards, steps, events = so_far
        forced = jnp.where(before.terminated, -1, env.forced_action(before))
        chosen = jnp.where(number == 0, action, jnp.maximum(forced, 0))
        moves = (number == 0) | (forced >= 0)
        # A game that has to wait is passed off as finished, which is cheaper than undoing a step.
        after = env.step(before.replace(terminated=~moves), chosen)
        after = after.replace(terminated=jnp.where(moves, after.terminated, before.terminated))
        events += moves * env.events(before, chosen, after)
        rewards += jnp.where(moves, reward(env, before, chosen, after), 0)
        return after, rewards, steps + moves, events

    start = state, state.rewards * 0, jnp.int32(0), jnp.zeros(len(env.event_names), jnp.int8)
    # Unrolled, a CPU compiles the rules thrice. In a loop, an accelerator copies the state.
    found = jax.lax.fori_loop(0, 1 + _FORCED_MOVES, move, start, unroll=not on_cpu())
    last, rewards, steps, events = found
    over = last.terminated | (env.rounds_played(last) > env.rounds_played(state))
    decided, won = env.wager_outcome(last)
    outcome = Outcome(rewards / env.reward_scale, over, decided | over, won)
    return last, outcome, Counts(steps, over, events, last.illegal)
