"""Beliefs, which draw the determinizations for search: uniformly, or by a policy's likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from operator import itemgetter
from typing import Any, Protocol, TypeVar, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import history_needed
from tichujax.agents.memory import refuse_memory
from tichujax.agents.search.playouts import DECISIONS_AT_ONCE, only_if
from tichujax.compute.ops import map_rows, varying_alike
from tichujax.core import Env, State, make
from tichujax.core.history import WithHistory, game_of, inner_game, with_history
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable

HISTORY = 96  # `Likelihood` replays at most so many moves. In a longer round it is uniform.

_MOST_POOL = 1024
_NOISE = 0.1  # This share of moves is taken to be random, since others play in other ways.
_IMPOSSIBLE = -1e4  # This log-likelihood is finite, since every deal of a pool may have it.

T = TypeVar("T")


@runtime_checkable
class Belief(Protocol):
    """A distribution over the hidden cards, as a pytree whose pure `draw` can be jitted.

    A belief that needs the latest moves has a `WithHistory` as its `env`, as an agent does. It may
    be given states with a longer history than that, and then draws states of that kind.
    """

    def draw(self, key: Array, state: State, seat: Array, samples: int) -> State:
        """Return a batch of independent states that `seat` cannot tell from this one."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class UniformBelief:
    """The belief that infers nothing from play: it deals by the game's `resample`."""

    env: Env

    def draw(self, key: Array, state: State, seat: Array, samples: int) -> State:
        keys = jax.random.split(key, samples)
        return jax.vmap(lambda key: game_of(self.env, state).resample(key, state, seat))(keys)


def importance_resample(key: Array, draws: T, log_weight: Callable[[T], Array], pool: int) -> T:
    """Split a batch into pools of `pool` draws, and sample one from each by its weight.

    No two picks share a pool, so they are independent, and standard errors over them are valid.
    """
    logits = jax.vmap(log_weight)(draws).reshape(-1, pool)
    picks = jax.random.categorical(key, logits) + pool * jnp.arange(len(logits))
    return jax.tree.map(lambda x: x[picks], draws)


@runtime_checkable
class Rewindable(Protocol):
    """A game whose moves are all open, so that a round can be played again with other hands."""

    def rewind(self, state: State, actors: Array) -> tuple[State, Array]:
        """Return the first state of this round, and the number of moves made since.

        `actors` has the seats that made the latest moves, newest last, after any -1s.
        """


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Likelihood:
    """DeltaDou's inference, which weighs a deal by the likelihood of the moves that were seen.

    `by_likelihood` makes one, and explains the fields.
    """

    policy: Any
    env: Env = field(metadata={"static": True})
    pool: int = field(metadata={"static": True})
    moves: int = field(metadata={"static": True})
    temperature: float = field(metadata={"static": True})

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        deal_key, pick_key = jax.random.split(key)
        weighed = self.weighed(deal_key, state, seat, samples * self.pool)
        picked, _ = importance_resample(pick_key, weighed, itemgetter(1), self.pool)
        return jax.vmap(lambda deal: state.replace(inner=deal))(picked)

    def weighed(self, key: Array, state: Any, seat: Array, count: int) -> tuple[Any, Array]:
        """Return uniform determinizations, without the history, and their log-likelihoods."""
        seen = game_of(self.env, state).history(state, seat)[-HISTORY:]
        deals = UniformBelief(inner_game(self.env)).draw(key, state.inner, seat, count)
        rows = jax.vmap(lambda deal: (deal, seat, seen))(deals)
        return deals, map_rows(Likelihood._log_likelihood, self, rows)

    def _log_likelihood(self, row: tuple[Any, Array, Array]) -> Array:
        """Replay the round with this deal, and sum the log-probabilities of the others' moves."""
        (deal, seat, seen), game = row, inner_game(self.env)
        assert isinstance(game, Rewindable)
        actors = jnp.where(seen[:, 0] < 0, -1, (seen[:, 0] + seat) % game.num_players)
        first, count = game.rewind(deal, actors)
        env = with_history(game, history_needed(self.policy))

        def replay_move(replay: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
            left, state, total = replay
            action = seen[-left, 1]
            recent = (left > 0) & (left <= self.moves)  # Under vmap, `left` may go below 0.
            has_choice = env.forced_action(state) < 0
            is_evidence = recent & (state.current_player != seat) & has_choice
            asked = self, state, action
            zero = 0 * total
            total += only_if(is_evidence, Likelihood._log_prob, asked, zero, DECISIONS_AT_ONCE)
            return left - 1, env.step(state, action), total

        first = env.begin(first) if isinstance(env, WithHistory) else first
        start = varying_alike((jnp.minimum(count, len(seen)), first, jnp.float32(0)), seen)
        _, last, total = jax.lax.while_loop(lambda replay: replay[0] > 0, replay_move, start)
        same = jax.tree.map(jnp.array_equal, getattr(last, "inner", last), deal)
        return jnp.where(jnp.stack(jax.tree.leaves(same)).all(), total, _IMPOSSIBLE)

    def _log_prob(self, state: State, action: Array) -> Array:
        actions, logits = self.policy.options(state)
        softened = jax.nn.softmax(logits / self.temperature, where=actions >= 0)
        prob = jnp.where(actions == action, softened, 0).sum()
        return jnp.log((1 - _NOISE) * prob + _NOISE / (actions >= 0).sum()).astype(jnp.float32)


def by_likelihood(
    policy: Any, env: Env, *, pool: int = 8, moves: int = 12, temperature: float = 1.5
) -> Likelihood:
    """Return a belief that takes the other seats to play like the network agent `policy`.

    Each deal is picked from a `pool` of its own, by the probability that the policy would have made
    the other seats' moves among the latest `moves`. Its logits are divided by `temperature`.
    """
    game = inner_game(make(env))
    if not isinstance(game, Rewindable):
        raise TichujaxError(
            f"{game.id} has no rewind(state, actors), which inference from the moves needs"
        )
    refuse_memory(policy, "inference cannot know what other seats remember of their hidden cards")
    if not hasattr(policy, "options"):
        raise TichujaxError(f"inference needs a network's agent, not {type(policy).__name__}")
    for name, number, most in (("pool", pool, _MOST_POOL), ("moves", moves, HISTORY)):
        if not isinstance(number, Integral) or not 1 <= number <= most:
            raise TichujaxError(f"{name} must be a whole number from 1 to {most}, not {number!r}")
    if not 0 < temperature < float("inf"):
        raise TichujaxError(f"temperature must be above 0, not {temperature!r}")
    return Likelihood(policy, WithHistory(game, HISTORY), pool, moves, temperature)
