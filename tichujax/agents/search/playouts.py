"""What a move leads to in an imagined deal, when the policy plays on for all seats."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import Agent, as_taken_by
from tichujax.compute.ops import map_rows, rarely, varying_alike
from tichujax.core import Env, State
from tichujax.core.history import history_of
from tichujax.support.errors import TichujaxError

T = TypeVar("T")

PLAYOUTS_AT_ONCE = 512  # on a CPU, so that they stay in its cache
DECISIONS_AT_ONCE = 48  # that the policy is asked for


class Trial(NamedTuple):
    """One candidate in one imagined deal."""

    wanted: Array  # bool
    key: Array
    state: Any
    action: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Playouts:
    policy: Any
    env: Env = field(metadata={"static": True})
    depth: int | None = field(metadata={"static": True})
    judge: Callable[[Any], Array] | None = field(metadata={"static": True})

    def points(self, trials: Trial) -> Array:
        """float32[trials, num_players]: what is won from the move on, to the end of its round."""
        return map_rows(Playouts._try, self, trials)

    def _try(self, trial: Trial) -> Array:
        nothing = jnp.zeros(self.env.num_players, jnp.float32)
        return only_if(trial.wanted, Playouts._play_out, (self, trial), nothing, PLAYOUTS_AT_ONCE)

    def _play_out(self, trial: Trial) -> Array:
        env, rounds = self.env, self.env.rounds_played(trial.state)
        seat, dealer = trial.state.current_player, env.dealer
        # Moves that the seat has not seen are made anew first. A history cannot be taken back.
        begin = (
            dealer.before_secrets(trial.state) if dealer and not history_of(env) else trial.state
        )

        def running(state: State) -> Array:
            return trial.wanted & ~state.terminated & (env.rounds_played(state) == rounds)

        def goes_on(play: tuple[Array, State, Array]) -> Array:
            return running(play[1]) & (self.depth is None or play[0] <= self.depth)

        def turn(play: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
            made, state, points = play  # moves, from the candidate on
            due = (made == 0) & (state.current_player == seat)
            given = jnp.where(due, trial.action, env.forced_action(state)).astype(jnp.int32)
            free = goes_on(play) & (given < 0)  # in a batch, this runs until the last one ends
            asked = self.policy, trial.key, made - 1, state
            state = env.step(state, only_if(free, _ask, asked, given, DECISIONS_AT_ONCE))
            return made + (due | (made > 0)), state, points + state.rewards

        start = varying_alike((jnp.int32(0), begin, jnp.zeros_like(begin.rewards)), trial)
        _, last, points = jax.lax.while_loop(goes_on, turn, start)
        if self.depth is None:
            return points
        nothing = jnp.zeros_like(points)
        return points + only_if(
            running(last), Playouts._to_come, (self, last), nothing, DECISIONS_AT_ONCE
        )

    def _to_come(self, state: State) -> Array:
        points = jnp.asarray((self.judge or self.policy.value)(state))
        if points.shape != state.rewards.shape:
            raise TichujaxError(f"value must give a number for each seat, not {points.shape}")
        return points.astype(state.rewards.dtype)


def _ask(policy: Agent, key: Array, number: Array, state: State) -> Array:
    action = policy.act(jax.random.fold_in(key, number), as_taken_by(policy, state))
    return jnp.asarray(action, jnp.int32)


def only_if(needed: Array, make: Callable[..., T], arguments: Any, otherwise: T, at_once: int) -> T:
    """Weights must be among the `arguments`: a batching rule outlives the trace that made it."""
    return rarely(needed, lambda given: make(*given), arguments, otherwise, at_once=at_once)
