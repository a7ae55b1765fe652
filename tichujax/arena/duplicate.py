"""Two agents on duplicate deals: each deal is played once in every seating."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, as_pytree
from tichujax.core import Env, State
from tichujax.devices import SPLIT, WHOLE, Devices
from tichujax.errors import TichujaxError
from tichujax.ops import select

_DEALS_AT_ONCE = 512
_TURNS_AT_ONCE = 16
_ARENA_STREAM = 0xA7E4A  # keeps these deals apart from those of a training run with the same seed


@dataclass(frozen=True)
class Result:
    """How the first agent did."""

    mean: float  # its points a round
    ci95: float  # half the width of the 95% confidence interval; NaN for a single deal
    rounds: int
    win_rate: float  # the share of games in which it had the best total; ties are shared
    win_rate_ci95: float


class Games(NamedTuple):
    """A batch of finished games, a deal's seatings next to each other."""

    keys: Array  # [n]: what each was reset with
    seats: np.ndarray  # bool[n, num_players]: where the first agent sat
    actions: np.ndarray  # int32[n, steps], padded with -1
    returns: np.ndarray  # float32[n, num_players]
    rounds: np.ndarray  # int32[n]
    events: np.ndarray  # int32[n, 2, env.event_names]: of the first agent and of the second


def evaluate(
    env: Env,
    first: Agent,
    second: Agent,
    deals: int = 5000,
    seed: int = 0,
    on_games: Callable[[Games], None] | None = None,
) -> Result:
    """Play `deals` deals in every seating. The same seed gives any pair the same deals."""
    scores = []
    for games in play(env, first, second, deals, seed):
        if on_games:
            on_games(games)
        scores.append(by_deal(env, games))
    return summarise(env, np.concatenate(scores, axis=1))


def by_deal(env: Env, games: Games) -> np.ndarray:
    """[3, deals]: the first agent's points, its wins, and the rounds, over a deal's playings."""
    points = (games.returns * games.seats).sum(1) / games.seats.sum(1)
    best = games.returns == games.returns.max(1, keepdims=True)
    wins = (best & games.seats).sum(1) / best.sum(1)
    return np.stack([points, wins, games.rounds]).reshape(3, -1, len(env.seatings)).sum(-1)


def summarise(env: Env, scores: np.ndarray) -> Result:
    """A deal's playings share their luck, so each deal is one sample."""
    points, wins, rounds = scores
    playings = np.full_like(wins, len(env.seatings))
    return Result(*ratio(points, rounds), int(rounds.sum()), *ratio(wins, playings))


def ratio(amounts: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """The amount for each unit over all samples, and half its 95% confidence interval."""
    from scipy.special import stdtrit  # comes with jax

    mean, n = amounts.sum() / units.sum(), len(amounts)
    error = np.std(amounts - mean * units, ddof=1) / units.mean() / np.sqrt(n) if n > 1 else np.nan
    return float(mean), float(stdtrit(n - 1, 0.975) * error)


def check_deals(deals: int) -> None:
    if deals < 1:
        raise TichujaxError(f"deals must be at least 1, not {deals}")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise TichujaxError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")


def play(env: Env, first: Agent, second: Agent, deals: int, seed: int) -> Iterator[Games]:
    """The finished games, a batch at a time."""
    check_seed(seed)
    check_deals(deals)
    batch, seatings = min(deals, _DEALS_AT_ONCE), len(env.seatings)
    agents = as_pytree(first), as_pytree(second)
    seats, take_turns = np.tile(env.seatings, (batch, 1)), _on_all_devices(env, batch)
    for start in range(0, deals, batch):
        keys, tables = _deal(env, np.uint32(seed), start + np.arange(batch).repeat(seatings))
        log = []
        while not np.asarray(tables.state.terminated).all():
            tables, actions = take_turns(agents, seats, tables)
            log.append(actions)
        tables, logged = jax.device_get(tables._replace(key=None)), np.hstack(log)
        _check_legal(env, tables.state, seats, tables.last_action)
        played_first = np.argsort(logged < 0, axis=1, kind="stable")
        in_order = np.take_along_axis(logged, played_first, axis=1)
        games = Games(keys, seats, in_order, tables.returns, tables.rounds, tables.events)
        yield jax.tree.map(itemgetter(slice((deals - start) * seatings)), games)


class _Table(NamedTuple):
    state: Any
    key: Any  # for the agents' choices
    last_action: Array
    returns: Array
    rounds: Array
    events: Array


@partial(jax.jit, static_argnums=0)
def _deal(env: Env, seed: Array, numbers: Array) -> tuple[Array, _Table]:
    def deal(number: Array) -> tuple[Array, _Table]:
        stream = jax.random.fold_in(jax.random.key(seed), _ARENA_STREAM)
        key, choices = jax.random.split(jax.random.fold_in(stream, number))
        state, zero = env.reset(key), jnp.int32(0)
        events = jnp.zeros((2, len(env.event_names)), jnp.int32)
        return key, _Table(state, choices, zero, state.rewards, zero, events)

    return jax.vmap(deal)(numbers)


@cache
def _on_all_devices(env: Env, deals: int) -> Callable[..., tuple[_Table, Array]]:
    devices = Devices(deals, alone=True)
    return devices.compile(partial(_take_turns, env), (WHOLE, SPLIT, SPLIT), SPLIT)


def _take_turns(
    env: Env, agents: tuple[Agent, Agent], seats: Array, tables: _Table
) -> tuple[_Table, Array]:
    """The agents take turns to move at all tables that wait for them, so neither thinks in vain."""

    def move(table: _Table, seats: Array, action: Array, is_first: Array) -> tuple[_Table, Array]:
        before, after = table.state, env.step(table.state, action)
        events = env.events(before, jnp.clip(action, 0, env.num_actions - 1), after)
        events = table.events + events * (is_first == np.array([[True], [False]]))
        returns, rounds = table.returns + after.rewards, env.rounds_played(after)
        moved = _Table(after, table.key, action, returns, rounds, events)
        goes = (seats[before.current_player] == is_first) & ~before.terminated
        return select(goes, moved, table), jnp.where(goes, action, -1)

    def turn(tables: _Table, is_first: Array) -> tuple[_Table, Array]:
        keys = jax.vmap(jax.random.split)(tables.key)
        acts = [partial(_act, agent) for agent in agents]
        # A table that waits for the other agent is shown as finished, so that a search skips it.
        states = tables.state
        idle = jax.vmap(jnp.take)(seats, states.current_player) != is_first
        shown = states.replace(terminated=states.terminated | idle)
        actions = jax.lax.cond(is_first, *acts, keys[:, 1], shown)
        tables = tables._replace(key=keys[:, 0])
        return jax.vmap(move, (0, 0, 0, None))(tables, seats, actions, is_first)

    tables, actions = jax.lax.scan(turn, tables, jnp.arange(_TURNS_AT_ONCE) % 2 == 0)
    return tables, actions.T


def _act(agent: Agent, keys: Array, states: State) -> Array:
    actions = jax.vmap(agent.act)(keys, states)
    if actions.shape != keys.shape or not jnp.issubdtype(actions.dtype, jnp.integer):
        raise TichujaxError(f"act must return one integer, not {actions.dtype}{actions.shape[1:]}")
    return actions.astype(jnp.int32)


def _check_legal(env: Env, state: State, seats: np.ndarray, actions: np.ndarray) -> None:
    for game in np.flatnonzero(state.illegal)[:1]:
        who = "first" if seats[game, state.current_player[game]] else "second"
        action = actions[game]
        name = repr(env.action_name(action)) if 0 <= action < env.num_actions else action
        raise TichujaxError(f"the {who} agent chose an illegal action: {name}")
