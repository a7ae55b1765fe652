"""Agents that do not learn, seated against the learner or beside it."""

import itertools
import os
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, as_pytree
from tichujax.agents.loading import load_agent
from tichujax.compute.ops import rarely
from tichujax.core import Env, State
from tichujax.core.history import inner_game
from tichujax.core.state import is_typed_key
from tichujax.play.fitting import Fitted, game_for
from tichujax.support.errors import TichujaxError

LEARNER, PARTNER, OPPONENT = 0, 1, 2

_CHUNKS = 8  # of the tables, that an agent is given one at a time


def frozen_agent(given: str | Agent, env: Env) -> Fitted:
    """As a pytree that takes the states of the game, with any history that is long enough."""
    game = inner_game(env)
    agent = load_agent(given, game) if isinstance(given, str | os.PathLike) else given
    if isinstance(own := getattr(agent, "env", None), Env) and own.family != game.family:
        raise TichujaxError(f"a frozen agent plays {own.full_id}, not {game.full_id}")
    fitted = Fitted(as_pytree(agent), game_for(agent, game))
    return jax.tree.map(lambda x: jax.random.key_data(x) if is_typed_key(x) else x, fitted)


def casts(env: Env, partner: bool, opponent: bool) -> np.ndarray:
    """int[n, num_players]: who sits where, in each way that there is to seat them.

    The learner takes a team, or beside a partner one of its seats. With only a partner, it has a
    seat in every team.
    """
    teams = [np.flatnonzero(seating) for seating in env.seatings]
    if partner and max(map(len, teams)) == 1:
        raise TichujaxError(f"--partner needs fixed teams, and {env.id} has none")
    rows = []
    for joined in [[team] for team in teams] if opponent else [teams]:
        for seats in itertools.product(*joined) if partner else joined:
            row = np.full(env.num_players, OPPONENT if opponent else LEARNER)
            row[np.concatenate(joined)] = PARTNER
            row[list(seats)] = LEARNER
            rows.append(row)
    return np.array(rows)


def action_of(agent: Agent, turn: tuple[Array, State]) -> Array:
    action = jnp.asarray(agent.act(*turn))
    if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TichujaxError(f"act must return one integer, not {action.dtype}{action.shape}")
    return action.astype(jnp.int32)


class Frozen:
    """They sit at the first `tables` of a batch. Their arrays are passed in, as `weights`."""

    def __init__(
        self,
        env: Env,
        partner: str | Agent | None,
        opponent: str | Agent | None,
        tables: int,
        num_tables: int,
    ) -> None:
        given = {PARTNER: partner, OPPONENT: opponent}
        self.agents = {who: frozen_agent(x, env) for who, x in given.items() if x is not None}
        self.tables = tables if self.agents else 0
        self.cast = np.full((num_tables, env.num_players), LEARNER)
        if self.agents:
            ways = casts(env, PARTNER in self.agents, OPPONENT in self.agents)
            if tables < len(ways):
                raise TichujaxError(
                    f"--opponent and --partner need {len(ways)} games on each device, one for each "
                    "way to be seated: raise --num-envs or --frozen-share"
                )
            self.cast[:tables] = np.resize(ways, (tables, env.num_players))

    def weights(self) -> list[Array] | None:
        """A checkpoint keeps them, so a run goes on with the same agents if their files change."""
        return jax.tree.leaves(self.agents) or None

    def with_weights(self, weights: list[Array] | None) -> dict[int, Agent]:
        return jax.tree.unflatten(jax.tree.structure(self.agents), weights or [])

    def learner_moves(self, movers: Array) -> Array:
        """bool[..., tables]: whether the seat to move is not a frozen agent's."""
        if not self.agents:
            return jnp.ones(movers.shape, bool)
        seats = np.arange(self.cast.shape[1])
        return jnp.any((self.cast == LEARNER) & (movers[..., None] == seats), axis=-1)

    def for_learner(self, own: Array, others: Array) -> Array:
        """[..., tables, n, seats]: `own` in the learner's seats, and `others` in the rest."""
        return jnp.where((self.cast == LEARNER)[:, None], own, others) if self.agents else own

    def actions(self, weights: list[Array] | None, key: Array, games: Any, own: Array) -> Array:
        """The learner's `own` actions, replaced wherever a frozen agent is to move."""
        if not self.agents:
            return own
        games, chosen = jax.tree.map(lambda x: x[: self.tables], (games, own.astype(jnp.int32)))
        due = jax.vmap(jnp.take)(self.cast[: self.tables], games.current_player)
        turns = jax.random.split(key, self.tables), games
        for who, agent in self.with_weights(weights).items():

            def ask(is_due: Array, turn: Any, otherwise: Array, agent: Agent = agent) -> Array:
                return rarely(is_due, partial(action_of, agent), turn, otherwise, _CHUNKS)

            chosen = jax.vmap(ask)(due == who, turns, chosen)
        return own.at[: self.tables].set(chosen)
