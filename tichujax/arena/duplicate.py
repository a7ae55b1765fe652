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
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import rarely, select
from tichujax.core import Env, State
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import check_seed

_DEALS_AT_ONCE = 512
_TURNS_AT_ONCE = 16
_CHUNKS = 12  # of the tables, that an agent is given one at a time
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
    from scipy.special import stdtrit  # slow to import

    mean, n = amounts.sum() / units.sum(), len(amounts)
    error = np.std(amounts - mean * units, ddof=1) / units.mean() / np.sqrt(n) if n > 1 else np.nan
    return float(mean), float(stdtrit(n - 1, 0.975) * error)


def check_deals(deals: int) -> None:
    if deals < 1:
        raise TichujaxError(f"deals must be at least 1, not {deals}")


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
        games = Games(keys, seats, logged, tables.returns, tables.rounds, tables.events)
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
    """Some moves at every table."""

    def move(table: _Table, is_first: Array, action: Array) -> tuple[_Table, Array]:
        before, after = table.state, env.step(table.state, action)
        events = env.events(before, jnp.clip(action, 0, env.num_actions - 1), after)
        events = table.events + events * (is_first == np.array([[True], [False]]))
        returns, rounds = table.returns + after.rewards, env.rounds_played(after)
        moved = _Table(after, table.key, action, returns, rounds, events)
        return select(before.terminated, table, moved), jnp.where(before.terminated, -1, action)

    def turn(tables: _Table, _: None) -> tuple[_Table, Array]:
        keys = jax.vmap(jax.random.split)(tables.key)
        is_first = jax.vmap(jnp.take)(seats, tables.state.current_player)
        actions = _decide(env, agents, is_first, keys[:, 1], tables.state)
        return jax.vmap(move)(tables._replace(key=keys[:, 0]), is_first, actions)

    tables, actions = jax.lax.scan(turn, tables, length=_TURNS_AT_ONCE)
    return tables, actions.T


def _decide(
    env: Env, agents: tuple[Agent, Agent], is_first: Array, keys: Array, states: State
) -> Array:
    """An agent thinks only at the tables where it is to move and has a choice."""
    actions = jax.vmap(env.forced_action)(states).astype(jnp.int32)
    free = (actions < 0) & ~states.terminated
    duties = (agents[0], free & is_first), (agents[1], free & ~is_first)

    def ask(actions: Array, duty: tuple[Agent, Array]) -> tuple[Array, None]:
        def at_table(due: Array, turn: tuple[Array, State], action: Array) -> Array:
            return rarely(due, partial(_act, duty[0]), turn, action, _CHUNKS)

        return jax.vmap(at_table)(duty[1], (keys, states), actions), None

    first, second = (
        (jax.tree.structure(a), [*map(jax.typeof, jax.tree.leaves(a))]) for a in agents
    )
    if first == second:  # they differ only in their weights, so one is compiled for both
        return jax.lax.scan(ask, actions, jax.tree.map(lambda *x: jnp.stack(x), *duties))[0]
    return ask(ask(actions, duties[0])[0], duties[1])[0]


def _act(agent: Agent, turn: tuple[Array, State]) -> Array:
    action = jnp.asarray(agent.act(*turn))
    if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TichujaxError(f"act must return one integer, not {action.dtype}{action.shape}")
    return action.astype(jnp.int32)


def _check_legal(env: Env, state: State, seats: np.ndarray, actions: np.ndarray) -> None:
    for game in np.flatnonzero(state.illegal)[:1]:
        who = "first" if seats[game, state.current_player[game]] else "second"
        action = actions[game]
        name = repr(env.action_name(action)) if 0 <= action < env.num_actions else action
        raise TichujaxError(f"the {who} agent chose an illegal action: {name}")
