"""Ways to imagine the hidden cards."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from operator import itemgetter
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.agents.base import history_needed
from tichujax.agents.search.playouts import DECISIONS_AT_ONCE, only_if
from tichujax.compute.ops import map_rows, varying_alike
from tichujax.core import Env, make
from tichujax.core.history import WithHistory, game_of, inner_game, with_history
from tichujax.support.errors import TichujaxError
from tichujax.support.serialisation import serialisable


@runtime_checkable
class Belief(Protocol):
    """A pytree whose pure `draw` works under `jit` and `vmap`.

    One that needs the latest moves has a `WithHistory` as its `env`, as an agent does. It may
    be given states with a longer history than that, and draws states of the same kind.
    """

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        """A batch of independent states that `seat` cannot tell from this one."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class UniformBelief:
    """No inference: the game's `resample`."""

    env: Env

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        keys = jax.random.split(key, samples)
        return jax.vmap(lambda key: game_of(self.env, state).resample(key, state, seat))(keys)


def best_of(key: Array, draws: Any, log_weight: Callable[[Any], Array], pool: int) -> Any:
    """From each `pool` states in a row of a batch, one that is picked by its weight.

    No two picks share a pool, so they are independent, and errors that are taken over them hold.
    """
    logits = jax.vmap(log_weight)(draws).reshape(-1, pool)
    picks = jax.random.categorical(key, logits) + pool * jnp.arange(len(logits))
    return jax.tree.map(lambda x: x[picks], draws)


HISTORY = 96  # moves. In a round that has gone on for longer, all deals are as likely

_MOST_POOL = 1024
_SLIPS = 0.1  # the share of moves that are taken to be random, since others play in other ways
_IMPOSSIBLE = -1e4  # finite, since it may be that of every deal


@runtime_checkable
class Rewindable(Protocol):
    """A game whose moves are all open, so that a round can be played again with other hands."""

    def rewind(self, state: Any, actors: Array) -> tuple[Any, Array]:
        """The first state of this round, and how many moves have been made since.

        `actors` has the seats that made the latest moves, newest last, after any -1s.
        """


@serialisable
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Likelihood:
    """Made by `by_likelihood`, which explains the fields."""

    policy: Any
    env: Env = field(metadata={"static": True})
    pool: int = field(metadata={"static": True})
    moves: int = field(metadata={"static": True})
    temperature: float = field(metadata={"static": True})

    def draw(self, key: Array, state: Any, seat: Array, samples: int) -> Any:
        deal_key, pick_key = jax.random.split(key)
        weighed = self.weighed(deal_key, state, seat, samples * self.pool)
        picked, _ = best_of(pick_key, weighed, itemgetter(1), self.pool)
        return jax.vmap(lambda deal: state.replace(inner=deal))(picked)

    def weighed(self, key: Array, state: Any, seat: Array, count: int) -> tuple[Any, Array]:
        """Deals from the game's `resample`, without the history, and their log-likelihoods."""
        seen = game_of(self.env, state).history(state, seat)[-HISTORY:]
        deals = UniformBelief(inner_game(self.env)).draw(key, state.inner, seat, count)
        rows = jax.vmap(lambda deal: (deal, seat, seen))(deals)
        return deals, map_rows(Likelihood._log_likelihood, self, rows)

    def _log_likelihood(self, row: tuple[Any, Array, Array]) -> Array:
        """Of the other seats' latest moves, had they held the cards that they have in this deal."""
        (deal, seat, seen), game = row, inner_game(self.env)
        assert isinstance(game, Rewindable)
        actors = jnp.where(seen[:, 0] < 0, -1, (seen[:, 0] + seat) % game.num_players)
        first, count = game.rewind(deal, actors)
        env = with_history(game, history_needed(self.policy))

        def again(replay: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
            left, state, total = replay
            action = seen[-left, 1]
            recent = (left > 0) & (left <= self.moves)  # in a batch, this runs until the last ends
            tells = recent & (state.current_player != seat) & (env.forced_action(state) < 0)
            asked = self, state, action
            total += only_if(tells, Likelihood._log_chance, asked, 0 * total, DECISIONS_AT_ONCE)
            return left - 1, env.step(state, action), total

        first = env.begin(first) if isinstance(env, WithHistory) else first
        start = varying_alike((jnp.minimum(count, len(seen)), first, jnp.float32(0)), seen)
        _, last, total = jax.lax.while_loop(lambda replay: replay[0] > 0, again, start)
        same = jax.tree.map(jnp.array_equal, getattr(last, "inner", last), deal)
        return jnp.where(jnp.stack(jax.tree.leaves(same)).all(), total, _IMPOSSIBLE)

    def _log_chance(self, state: Any, action: Array) -> Array:
        actions, logits = self.policy.options(state)
        softened = jax.nn.softmax(logits / self.temperature, where=actions >= 0)
        chance = jnp.where(actions == action, softened, 0).sum()
        return jnp.log((1 - _SLIPS) * chance + _SLIPS / (actions >= 0).sum()).astype(jnp.float32)


def by_likelihood(
    policy: Any, env: Env, *, pool: int = 8, moves: int = 12, temperature: float = 1.5
) -> Likelihood:
    """A belief for search, which takes the other seats to play like the network's agent `policy`.

    Each deal is picked from a `pool` of its own, by the chance that the policy would have made
    their share of the latest `moves`. Its logits are divided by `temperature`.
    """
    game = inner_game(make(env))
    if not isinstance(game, Rewindable):
        raise TichujaxError(
            f"{game.id} has no rewind(state, actors), which inference from the moves needs"
        )
    if not hasattr(policy, "options"):
        raise TichujaxError(f"inference needs a network's agent, not {type(policy).__name__}")
    for name, number, most in (("pool", pool, _MOST_POOL), ("moves", moves, HISTORY)):
        if not isinstance(number, Integral) or not 1 <= number <= most:
            raise TichujaxError(f"{name} must be a whole number from 1 to {most}, not {number!r}")
    if not 0 < temperature < float("inf"):
        raise TichujaxError(f"temperature must be above 0, not {temperature!r}")
    return Likelihood(policy, WithHistory(game, HISTORY), pool, moves, temperature)
