"""A batch of tables and one turn at them, as compiled play and lockstep both take it."""

import copy
from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.agents.base import Agent, Fitted, Untraced, as_pytree, game_for, game_for_all
from tichujax.arena.deals import Deals
from tichujax.arena.players.loading import check_player, listed
from tichujax.arena.players.player import Player
from tichujax.arena.results import Batch, Games, Stopped
from tichujax.compute.compiling import jax_defaults, jit_method, key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import on_cpu, rarely, select
from tichujax.core import Env, State, WithHistory
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError

Side: TypeAlias = Agent | Player | Sequence[Agent | Player]


class Lineup:
    """Members are numbered: those of the first side, those of the second, then the reserves."""

    def __init__(
        self, env: Env, first: Side, second: Side, reserves: Sequence[Agent | Player] = ()
    ) -> None:
        sides = listed(first), listed(second)
        members: dict[int, Any] = dict(enumerate([*sides[0], *sides[1], *reserves]))
        for member in members.values():
            check_player(member)
        self.who = members_by_seat(env, *map(len, sides))
        agents = {n: member for n, member in members.items() if _is_compiled(member)}
        self.players = {n: player for n, player in members.items() if n not in agents}
        self.agents = {n: Fitted(as_pytree(a), game_for(a, env)) for n, a in agents.items()}
        self.env = game_for_all(agents.values(), env)

    def reseated(self, who: np.ndarray) -> "Lineup":
        """With other members in the seats, which needs nothing compiled anew.

        `who` may hold the seatings of several deals, which then take turns.
        """
        lineup = copy.copy(self)
        lineup.who = who.astype(np.int32)
        lineup.players = {n: player for n, player in self.players.items() if n in who}
        return lineup


def _is_compiled(member: Agent | Player) -> bool:
    return isinstance(member, Agent) and not isinstance(member, Untraced)


def members_by_seat(env: Env, firsts: int, seconds: int) -> np.ndarray:
    """int32[seatings, num_players]. Several members take their side's seats in order."""
    who = np.zeros(env.seatings.shape, np.int32)
    sides = ("first", env.seatings, 0, firsts), ("second", ~env.seatings, firsts, seconds)
    for name, seatings, before, size in sides:
        for row, seats in zip(who, seatings, strict=True):
            if size not in (1, seats.sum()):
                raise TichujaxError(
                    f"the {name} side has {counted(seats.sum(), 'seat')} in {env.full_id}: "
                    f"name one player for all, or one for each, not {size}"
                )
            row[seats] = before + np.arange(size)
    return who


_CHUNKS = 12  # of the tables, that an agent is given one at a time
_ARENA_STREAM = 0xA7E4A  # keeps these deals apart from those of a training run with the same seed


class Table(NamedTuple):
    state: Any
    key: Any  # for the agents' choices
    last_action: Array
    returns: Array
    rounds: Array
    events: Array
    parts: Array


class Seating(NamedTuple):
    """Each is [tables, num_players]."""

    first: Any  # bool: the first side's
    who: Any  # int32: a member of the lineup

    @classmethod
    def of(cls, lineup: Lineup, deals: int) -> "Seating":
        first = np.tile(lineup.env.seatings, (deals, 1))
        return cls(first, np.resize(lineup.who, first.shape))


def lay(env: Env, deals: Deals, first: int, count: int) -> tuple[Any, Table]:
    """What each table starts from, and the tables. Those past the last deal are over already."""
    numbers = first + np.arange(count).repeat(len(env.seatings))
    starts, tables = _lay(env, np.uint32(deals.seed), numbers, deals.starts_at(numbers))
    return starts, tables._replace(state=tables.state.replace(terminated=numbers >= deals.count))


@jit_method
def _lay(env: Env, seed: Any, numbers: Any, starts: Any) -> tuple[Any, Table]:
    def deal(number: Array, start: Any) -> tuple[Any, Table]:
        stream = jax.random.fold_in(key_from(seed), _ARENA_STREAM)
        key, choices = jax.random.split(jax.random.fold_in(stream, number))
        start = key if start is None else start
        if isinstance(start, State):
            state = env.begin(start) if isinstance(env, WithHistory) else start
        else:
            state = env.reset(start)
        events = jnp.zeros((2, len(env.event_names)), jnp.int32)
        zero, returns = jnp.int32(0), jnp.zeros_like(state.rewards)
        parts = jnp.zeros((len(env.part_names), env.num_players), returns.dtype)
        return start, Table(state, choices, zero, returns, zero, events, parts)

    return jax.vmap(deal)(numbers, starts)


def take_turn(
    env: Env, agents: Mapping[int, Agent], seats: Seating, tables: Table, given: Any = -1
) -> tuple[Table, Array]:
    """One move at every table, and its action or -1. Where `given` is not -1, it is the move."""

    def move(table: Table, is_first: Array, action: Array) -> tuple[Table, Array]:
        before, after = table.state, env.step(table.state, action)
        events = env.events(before, jnp.clip(action, 0, env.num_actions - 1), after)
        events = table.events + events * (is_first == np.array([[True], [False]]))
        returns, rounds = table.returns + after.rewards, env.rounds_played(after)
        parts = table.parts + env.score_parts(before, after)
        moved = Table(after, table.key, action, returns, rounds, events, parts)
        return select(before.terminated, table, moved), jnp.where(before.terminated, -1, action)

    keys = jax.vmap(jax.random.split)(tables.key)
    is_first, who = (jax.vmap(jnp.take)(x, tables.state.current_player) for x in seats)
    actions = jnp.where(given < 0, _decide(env, agents, who, keys[:, 1], tables.state), given)
    return jax.vmap(move)(tables._replace(key=keys[:, 0]), is_first, actions)


def _decide(env: Env, agents: Mapping[int, Agent], who: Array, keys: Array, states: State) -> Array:
    """An agent thinks only at the tables where it is to move and has a choice."""
    actions = jax.vmap(env.forced_action)(states).astype(jnp.int32)
    free = (actions < 0) & ~states.terminated

    def ask(actions: Array, duty: tuple[Agent, Array]) -> tuple[Array, None]:
        def at_table(due: Array, turn: tuple[Array, State], action: Array) -> Array:
            if not on_cpu():  # there all tables are asked, and a search skips those that are over
                turn = turn[0], turn[1].replace(terminated=~due)
            return rarely(due, partial(_act, duty[0]), turn, action, _CHUNKS)

        return jax.vmap(at_table)(duty[1], (keys, states), actions), None

    # Agents that differ only in their weights are compiled once for all of them.
    kinds = [
        (jax.tree.structure(a), [*map(jax.typeof, jax.tree.leaves(a))]) for a in agents.values()
    ]
    alike: dict[int, list[tuple[Agent, Array]]] = {}
    for kind, (number, agent) in zip(kinds, agents.items(), strict=True):
        alike.setdefault(kinds.index(kind), []).append((agent, free & (who == number)))
    for duties in alike.values():
        if len(duties) == 1:
            actions, _ = ask(actions, duties[0])
        else:
            actions, _ = jax.lax.scan(ask, actions, jax.tree.map(lambda *x: jnp.stack(x), *duties))
    return actions


def _act(agent: Agent, turn: tuple[Array, State]) -> Array:
    action = jnp.asarray(agent.act(*turn))
    if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TichujaxError(f"act must return one integer, not {action.dtype}{action.shape}")
    return action.astype(jnp.int32)


def check_legal(env: Env, tables: Table, seats: Seating) -> None:
    for row in np.flatnonzero(tables.state.illegal)[:1]:
        seat, action = int(tables.state.current_player[row]), int(tables.last_action[row])
        name = repr(env.action_name(action)) if 0 <= action < env.num_actions else action
        side = "first" if seats.first[row, seat] else "second"
        raise Stopped(f"the {side} agent chose an illegal action: {name}")


def batch_at(env: Env, starts: Any, seats: Seating, tables: Table, actions: np.ndarray) -> Batch:
    totals = jax.device_get((tables.returns, tables.rounds, tables.events))
    alike = [np.zeros_like(seats.who)] * 2
    places = _roles_and_sides(env, tables.state) if len(env.role_names) > 1 else alike
    details = jax.device_get((tables.parts, *places))
    return Batch(Games(starts, seats.first, actions, *totals), *details)


@jit_method
def _roles_and_sides(env: Env, states: State) -> list[Array]:
    return [jax.vmap(env.roles)(states), jax.vmap(env.sides)(states)]


_DEALS_AT_ONCE, _ACCELERATED_DEALS = 512, 4096
_TURNS_AT_ONCE = 16


def play_compiled(lineup: Lineup, deals: Deals) -> Generator[Batch, None, None]:
    env, batch = lineup.env, batch_size(deals)
    seats, take_turns = Seating.of(lineup, batch), turn_taker(env, batch)
    for first in range(0, deals.count, batch):
        (starts, tables), log = lay(env, deals, first, batch), []
        while not np.asarray(tables.state.terminated).all():
            with jax_defaults(env):
                tables, actions = take_turns(lineup.agents, seats, tables)
            log.append(actions)
        check_legal(env, tables, seats)
        played = batch_at(env, starts, seats, tables, np.hstack(log))
        yield played.only(slice((deals.count - first) * len(env.seatings)))


def batch_size(deals: Deals) -> int:
    return min(deals.count, _DEALS_AT_ONCE if on_cpu() else _ACCELERATED_DEALS)


@cache
def turn_taker(env: Env, deals: int) -> Callable[..., tuple[Table, Array]]:
    """`(agents, seats, tables)` gives the tables some turns later, and those turns' actions."""
    devices = Devices(deals, alone=True)
    return devices.compile(partial(_take_turns, env), (WHOLE, SPLIT, SPLIT), SPLIT)


def _take_turns(
    env: Env, agents: Mapping[int, Agent], seats: Seating, tables: Table
) -> tuple[Table, Array]:
    tables, actions = jax.lax.scan(
        lambda tables, _: take_turn(env, agents, seats, tables), tables, length=_TURNS_AT_ONCE
    )
    return tables, actions.T
