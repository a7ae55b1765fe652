"""Playouts: a candidate move is made in a determinization, and the policy then plays every seat."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent, as_taken_by
from tichujax.compute.ops import bounded_while, map_rows, rarely, varying_alike
from tichujax.core import Env, State
from tichujax.core.history import history_of, inner_game, inner_state
from tichujax.support.errors import TichujaxError

T = TypeVar("T")
ValueFn: TypeAlias = Callable[[State], Array]  # gives each seat's points still to come in the round

_PLAYOUTS_AT_ONCE = 512  # So many playouts fit into a CPU's cache.
DECISIONS_AT_ONCE = 48  # The policy is called on batches of this size.


class Playout(NamedTuple):
    """One candidate move in one determinization."""

    wanted: Array  # bool: false if this only pads the batch
    key: Array  # for the policy's moves
    state: State
    action: Array  # or int32[n], padded with -1: the seat's next moves, as long as they are legal


class _Players(NamedTuple):
    policy: Agent  # makes the moves of all seats
    judge: Agent  # its `value` estimates what is still to come where a playout is cut off


class _Run(NamedTuple):
    """A playout that is under way."""

    moves: Array  # 0 until the candidate is played
    plan: Array  # the seat's moves that are still to be made
    state: State
    points: Array
    notes: Any


def playout_returns(
    policy: Agent,
    playouts: Playout,
    *,
    env: Env,
    depth: int | None,
    value_fn: ValueFn | None,
    judge: Agent | None = None,
) -> Array:
    """Return float32[playouts, num_players]: the points from each candidate to the round's end.

    With a `depth`, the policy makes only so many moves after the candidate. `value_fn`, or else
    the `value` of `judge`, which is by default the policy, then estimates the points to come.
    """
    return run_playouts(policy, playouts, env, lambda *_: None, None, depth, value_fn, judge)[0]


def run_playouts(
    policy: Agent,
    playouts: Playout,
    env: Env,
    note: Callable[[T, Array, State, Array, State], T],
    blank: T,
    depth: int | None = None,
    value_fn: ValueFn | None = None,
    judge: Agent | None = None,
) -> tuple[Array, T]:
    """Return what `playout_returns` does, and each playout's notes.

    They start `blank`, and after each move become `note(notes, number, before, action, after)`.
    The candidate has the number 0.
    """

    def ask(policy: Agent, key: Array, number: Array, state: State) -> Array:
        action = policy.act(jax.random.fold_in(key, number), as_taken_by(policy, state))
        return jnp.asarray(action, jnp.int32)

    def bootstrap(judge: Agent, state: State) -> Array:
        points = jnp.asarray((value_fn or judge.value)(state))  # type: ignore[attr-defined]
        if points.shape != state.rewards.shape:
            raise TichujaxError(f"value must give a number for each seat, not {points.shape}")
        return points.astype(state.rewards.dtype)

    def play_out(players: _Players, playout: Playout) -> tuple[Array, T]:
        first, seat = playout.state, playout.state.current_player
        this_round = env.rounds_played(first)
        # Moves that the seat has not seen, such as other seats' gifts in Tichu, are taken back so
        # that the policy makes them to suit the determinization. A history cannot be taken back.
        most = None if depth is None else depth + 1
        if env.dealer and not history_of(env):
            first, most = env.dealer.before_secrets(first), most and most + env.dealer.most_secrets

        def in_round(state: State) -> Array:
            return playout.wanted & ~state.terminated & (env.rounds_played(state) == this_round)

        def goes_on(run: _Run) -> Array:
            return in_round(run.state) & (depth is None or run.moves <= depth)

        def move(run: _Run) -> _Run:
            moves, plan, state, points, notes = run
            is_own = state.current_player == seat
            is_planned = is_own & (plan[0] >= 0)
            if len(plan) > 1:
                is_planned &= inner_game(env)._is_legal(inner_state(state), plan[0].clip(0))
            # This is a planned or a forced move, or -1 if the policy must choose.
            given = jnp.where(is_planned, plan[0], env.forced_action(state)).astype(jnp.int32)
            # Under vmap this body runs until the last playout ends, so `goes_on` is asked again.
            has_choice = goes_on(run) & (given < 0)
            asked = players.policy, playout.key, moves - 1, state
            action = only_if(has_choice, ask, asked, given, DECISIONS_AT_ONCE)
            after = env.step(state, action)
            return _Run(
                moves + (is_own | (moves > 0)),
                jnp.where(is_own, jnp.where(is_planned, jnp.append(plan[1:], -1), -1), plan),
                after,
                points + after.rewards,
                note(notes, moves, state, action, after),
            )

        plan, zeros = jnp.atleast_1d(playout.action), jnp.zeros_like(first.rewards)
        start = varying_alike(_Run(jnp.int32(0), plan, first, zeros, blank), playout)
        _, _, last, points, notes = bounded_while(goes_on, move, start, most)
        if depth is not None:
            judged = players.judge, last
            points += only_if(in_round(last), bootstrap, judged, zeros, DECISIONS_AT_ONCE)
        return points, notes

    def play_if_wanted(players: _Players, playout: Playout) -> tuple[Array, T]:
        nothing = jnp.zeros(env.num_players, jnp.float32), blank
        return only_if(playout.wanted, play_out, (players, playout), nothing, _PLAYOUTS_AT_ONCE)

    # This is a vmap over playouts, which merges with an outer vmap into one flat batch.
    return map_rows(play_if_wanted, _Players(policy, policy if judge is None else judge), playouts)


def only_if(needed: Array, fn: Callable[..., T], arguments: tuple, otherwise: T, at_once: int) -> T:
    """Return `fn(*arguments) if needed else otherwise`. Under vmap, only the needed rows are run.

    Weights must be among the `arguments` and not in a closure, since the batching rule outlives
    the trace that made it.
    """
    return rarely(needed, lambda given: fn(*given), arguments, otherwise, at_once=at_once)
