"""Playing a match's deals, a batch at a time. A table is one game with members in its seats.

A `Lineup` says who sits where, `deal_tables` starts the games, and `take_turn` makes one move at
every table. Among agents, one compiled call makes many turns. Python players are asked before each.
"""

import contextlib
import copy
import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cache, partial
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.agents.base import (
    Agent,
    Fitted,
    Untraced,
    as_pytree,
    game_for,
    game_for_all,
    grouped,
    unwrapped,
)
from tichujax.agents.memory import Memories, Memory, act_if, has_memory, new_memories, with_row
from tichujax.agents.pool import Drawn, Pool
from tichujax.arena.deals import Deals, Starts
from tichujax.arena.players.loading import check_player, listed
from tichujax.arena.players.player import Player, PlayerError, quote_action
from tichujax.arena.players.seat import PlayerSeat, is_stateful, sightings
from tichujax.arena.results import Games, Stopped, points_of, ratio_estimate
from tichujax.compute.compiling import jax_defaults, jit_method, key_from
from tichujax.compute.devices import SPLIT, WHOLE, Devices
from tichujax.compute.ops import on_cpu, rows, select
from tichujax.core import Env, State, WithHistory
from tichujax.core.history import inner_game, inner_state
from tichujax.pictures.scene import counted
from tichujax.support.errors import TichujaxError

Side: TypeAlias = Agent | Player | Sequence[Agent | Player]
Group: TypeAlias = tuple[int, ...]  # the numbers of members that differ only in their arrays
Seated: TypeAlias = list[dict[int, PlayerSeat]]  # by table and seat
Carry = TypeVar("Carry", bound=tuple)
Log = TypeVar("Log")

TURNS_PER_CALL = 16
_DEALS_AT_ONCE, _ACCELERATED_DEALS = 512, 4096
_TABLES, _MOST_TABLES = 128, 1024  # with players
_TABLES_WITH_COPIES = 8  # Each copy of a player may be a process.
_MOST_BATCHES = 16  # So many batches are played as one, if a pool has as many members.
_CHUNKS = 12  # An agent is given its tables in chunks of this fraction of the batch.
_ARENA_STREAM = 0xA7E4A  # This keeps the deals apart from those of a run with the same seed.


class Lineup:
    """The members of two sides, and which of them has each seat in each seating.

    Members are numbered: those of the first side, those of the second, and then the reserves.
    `agents` holds those that can be compiled, and `players` those that are asked from Python.
    """

    def __init__(
        self, env: Env, first: Side, second: Side, reserves: Sequence[Agent | Player] = ()
    ) -> None:
        sides = listed(first), listed(second)
        members = dict(enumerate([*sides[0], *sides[1], *reserves]))
        for member in members.values():
            check_player(member)
        self.who = members_by_seat(env, *map(len, sides))
        agents = {
            number: member
            for number, member in members.items()
            if isinstance(member, Agent) and not isinstance(member, Untraced)
        }
        self.players: dict[int, Any] = {n: m for n, m in members.items() if n not in agents}
        self.agents = {n: Fitted(as_pytree(a), game_for(a, env)) for n, a in agents.items()}
        self.env = game_for_all(agents.values(), env)

    def reseated(self, who: np.ndarray) -> "Lineup":
        """Return the lineup with other members in the seats, which compiles nothing anew.

        `who` may hold the seatings of several deals, which are then used in rotation.
        """
        lineup = copy.copy(self)
        lineup.who = who.astype(np.int32)
        lineup.players = {n: player for n, player in self.players.items() if n in who}
        return lineup


def members_by_seat(env: Env, firsts: int, seconds: int) -> np.ndarray:
    """Return each seat's member, as int32[seatings, num_players], for sides of these sizes."""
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


class Seating(NamedTuple):
    """Who sits at each table of a batch. Both arrays are [tables, num_players]."""

    first: np.ndarray  # bool: whether the seat is the first side's
    who: np.ndarray  # int32: the number of a member of the lineup

    @classmethod
    def of(cls, lineup: Lineup, deals: int) -> "Seating":
        first = np.tile(lineup.env.seatings, (deals, 1))
        return cls(first, np.resize(lineup.who, first.shape))


class Table(NamedTuple):
    """A game in progress, with its totals so far."""

    state: State
    key: Array  # for the agents' choices
    last_action: Array
    returns: Array
    rounds: Array
    events: Array
    parts: Array
    memories: dict[Group, Memories]  # for those that have memory; each seat's is its member's


def deal_tables(lineup: Lineup, deals: Deals, first: int, count: int) -> tuple[Starts, Table]:
    """Return the starts and the tables of `count` deals from `first` on, each in every seating.

    Tables past the last deal only pad the batch, and are over from the start.
    """
    env, numbers = lineup.env, first + np.arange(count).repeat(len(lineup.env.seatings))
    starts, tables = _deal(env, np.uint32(deals.seed), numbers, deals.starts_at(numbers))
    if agents := {number: agent for number, agent in lineup.agents.items() if has_memory(agent)}:
        memories = _new_memories(env, agents, tables.key, Seating.of(lineup, count))
        tables = tables._replace(memories=memories)
    return starts, tables._replace(state=tables.state.replace(terminated=numbers >= deals.count))


@jit_method
def _new_memories(
    env: Env, agents: Mapping[int, Agent], keys: Array, seating: Seating
) -> dict[Group, Memories]:
    """A deal has one key in all its seatings, so a side starts each with the same memory."""

    def new(group: Group, key: Array, sides: ArrayLike, who: ArrayLike) -> Memories:
        memories = new_memories(agents[group[0]], env, key, sides)
        for number in group[1:]:
            memories = select(
                who == number, new_memories(agents[number], env, key, sides), memories
            )
        return memories

    return {group: jax.vmap(partial(new, group))(keys, *seating) for group in grouped(agents)}


@jit_method
def _deal(
    env: Env, seed: ArrayLike, numbers: np.ndarray, starts: Starts | None
) -> tuple[Starts, Table]:
    def deal(number: ArrayLike, start: Starts | None) -> tuple[Starts, Table]:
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
        return start, Table(state, choices, zero, returns, zero, events, parts, {})

    return jax.vmap(deal)(numbers, starts)


def take_turn(
    env: Env, agents: Mapping[int, Agent], seating: Seating, tables: Table, given: ArrayLike = -1
) -> tuple[Table, Array]:
    """Make one move at every table, and return the tables and the actions (-1 if it was over).

    Where `given` is not -1, it is played in place of an agent's choice.
    """

    def move(table: Table, is_first: Array, action: Array) -> tuple[Table, Array]:
        before, after = table.state, env.step(table.state, action)
        events = env.events(before, jnp.clip(action, 0, env.num_actions - 1), after)
        events = table.events + events * (is_first == np.array([[True], [False]]))
        returns, rounds = table.returns + after.rewards, env.rounds_played(after)
        parts = table.parts + env.score_parts(before, after)
        moved = Table(after, table.key, action, returns, rounds, events, parts, table.memories)
        return select(before.terminated, table, moved), jnp.where(before.terminated, -1, action)

    keys = jax.vmap(jax.random.split)(tables.key)
    is_first, who = (jax.vmap(jnp.take)(x, tables.state.current_player) for x in seating)
    chosen, memories = _select_actions(env, agents, who, tables._replace(key=keys[:, 1]))
    actions = jnp.where(jnp.less(given, 0), chosen, given)
    return jax.vmap(move)(tables._replace(key=keys[:, 0], memories=memories), is_first, actions)


def _select_actions(
    env: Env, agents: Mapping[int, Agent], who: Array, tables: Table
) -> tuple[Array, dict[Group, Memories]]:
    """Run each agent only at the tables where it is to move and has more than one legal action."""
    actions = jax.vmap(env.forced_action)(tables.state).astype(jnp.int32)
    free = (actions < 0) & ~tables.state.terminated

    def run(
        answers: tuple[Array, Memory], duty: tuple[Agent, Array]
    ) -> tuple[tuple[Array, Memory], None]:
        agent, due = duty
        # An accelerator asks all tables, and a search skips those that have ended.
        states = tables.state if on_cpu() else tables.state.replace(terminated=~due)
        act_all = jax.vmap(partial(act_if, agent, chunks=_CHUNKS))
        return act_all(due, tables.key, states, *answers), None

    # Agents that differ only in their weights are stacked, and compiled once for all of them.
    memories, mover = dict(tables.memories), tables.state.current_player
    for group in grouped(agents):
        duties = [(agents[number], free & (who == number)) for number in group]
        answers = actions, jax.vmap(rows)(memories.get(group), mover)
        if len(duties) == 1:
            (actions, later), _ = run(answers, duties[0])
        else:
            stacked = jax.tree.map(lambda *x: jnp.stack(x), *duties)
            (actions, later), _ = jax.lax.scan(run, answers, stacked)
        if group in memories:
            memories[group] = jax.vmap(with_row)(memories[group], mover, later)
    return actions, memories


def check_legal(env: Env, tables: Table, seating: Seating) -> None:
    """Raise `Stopped` if an illegal action has ended the game at any table."""
    for row in np.flatnonzero(tables.state.illegal)[:1]:
        seat, action = int(tables.state.current_player[row]), int(tables.last_action[row])
        side = "first" if seating.first[row, seat] else "second"
        raise Stopped(f"the {side} agent chose an illegal action: {quote_action(env, action)}")


def games_at(
    env: Env, starts: Starts, seating: Seating, tables: Table, actions: np.ndarray
) -> Games:
    """Bring the tables' totals to the host, as a batch of games."""
    alike = [np.zeros_like(seating.who)] * 2
    places = _roles_and_sides(env, tables.state) if len(env.role_names) > 1 else alike
    totals = jax.device_get((tables.returns, tables.rounds, tables.events, tables.parts, *places))
    drawn = {
        number: (np.asarray(memory.member) * (seating.who == number)).max(1)
        for group, memory in tables.memories.items()
        if isinstance(memory, Drawn)
        for number in group
    }
    return Games(starts, seating.first, actions, *totals)._replace(drawn=drawn or None)


@jit_method
def _roles_and_sides(env: Env, states: State) -> list[Array]:
    return [jax.vmap(env.roles)(states), jax.vmap(env.sides)(states)]


def play_batches(lineup: Lineup, deals: Deals, tables: int | None) -> Generator[Games, None, None]:
    """Yield the finished games batch by batch. With players, `tables` games are played at once."""
    if tables is not None and not (isinstance(tables, Integral) and 1 <= tables <= _MOST_TABLES):
        raise TichujaxError(f"tables must be from 1 to {_MOST_TABLES:,}, not {tables!r}")
    return _with_players(lineup, deals, tables) if lineup.players else _among_agents(lineup, deals)


# Among agents


def play_to_end(
    env: Env, take_turns: Callable[[Carry], tuple[Carry, Log]], carry: Carry
) -> Iterator[tuple[Carry, Log]]:
    """Call a compiled `take_turns` until all games are over. Yield each carry, and log in NumPy.

    The carry is a tuple that begins with the batch of states. The loop runs in Python, so that a
    log of unknown length can be kept and Ctrl-C is heard.
    """
    while not np.asarray(carry[0].terminated).all():
        with jax_defaults(env):
            carry, log = take_turns(carry)
        yield carry, jax.device_get(log)


def _among_agents(lineup: Lineup, deals: Deals) -> Generator[Games, None, None]:
    """Play the deals in compiled code, on all devices."""
    env, size = lineup.env, min(deals.count, _DEALS_AT_ONCE if on_cpu() else _ACCELERATED_DEALS)
    pools = [x for x in map(unwrapped, lineup.agents.values()) if isinstance(x, Pool)]
    if pools and on_cpu():  # Each of a pool's members needs enough games of its own in a batch.
        most = size * min(max(len(pool.names) for pool in pools), _MOST_BATCHES)
        size = math.ceil(deals.count / math.ceil(deals.count / most))
    seating = Seating.of(lineup, size)
    take_turns = partial(turn_taker(env, size), lineup.agents, seating, TURNS_PER_CALL)
    for first in range(0, deals.count, size):
        (starts, tables), log = deal_tables(lineup, deals, first, size), []
        for later, actions in play_to_end(env, take_turns, tables):
            tables = later
            log.append(actions)
        check_legal(env, tables, seating)
        played = games_at(env, starts, seating, tables, np.hstack(log))
        yield rows(played, slice((deals.count - first) * len(env.seatings)))


@cache
def turn_taker(env: Env, deals: int) -> Callable[..., tuple[Table, Array]]:
    """Compile `(agents, seating, turns, tables) -> tables, actions[tables, TURNS_PER_CALL]`."""

    def take_turns(
        agents: Mapping[int, Agent], seating: Seating, turns: Array, tables: Table
    ) -> tuple[Table, Array]:
        def turn(number: Array, so_far: tuple[Table, Array]) -> tuple[Table, Array]:
            tables, actions = take_turn(env, agents, seating, so_far[0])
            return tables, so_far[1].at[number].set(actions)

        none = jnp.full((TURNS_PER_CALL, len(seating.who)), -1, jnp.int32)
        tables, actions = jax.lax.fori_loop(0, turns, turn, (tables, none))
        return tables, actions.T

    return Devices(deals, alone=True).compile(take_turns, (WHOLE, SPLIT, WHOLE, SPLIT), SPLIT)


def traced_result(lineup: Lineup, deals: Deals) -> tuple[Array, Array]:
    """Return the `mean` and `ci95` that `evaluate` would, from inside a compiled function."""
    env, seating = lineup.env, Seating.of(lineup, deals.count)
    tables = jax.lax.while_loop(
        lambda tables: ~tables.state.terminated.all(),
        lambda tables: take_turn(env, lineup.agents, seating, tables)[0],
        deal_tables(lineup, deals, 0, deals.count)[1],
    )
    by_table = points_of(env, tables.returns, seating.first), tables.rounds
    return ratio_estimate(*(x.reshape(deals.count, -1).sum(1) for x in by_table))


# With Python players or programs


def _with_players(lineup: Lineup, deals: Deals, tables: int | None) -> Generator[Games, None, None]:
    """Play the deals one turn at a time. A table keeps its players from deal to deal."""
    env, seatings = inner_game(lineup.env), len(lineup.env.seatings)
    default = _TABLES_WITH_COPIES if any(map(is_stateful, lineup.players.values())) else _TABLES
    batch = min(deals.count, max((tables or default) // seatings, 1))
    seating = Seating.of(lineup, batch)
    try:
        with contextlib.ExitStack() as leaving:
            seated = [
                {
                    seat: leaving.enter_context(PlayerSeat(lineup.players[member], env, seat))
                    for seat, member in enumerate(members)
                    if member in lineup.players
                }
                for members in seating.who.tolist()
            ]
            for first in range(0, deals.count, batch):
                dealt = deal_tables(lineup, deals, first, batch)
                yield from _play_batch(lineup, seating, seated, *dealt)
    except PlayerError as error:  # A player failed in being copied or closed.
        raise Stopped(str(error)) from error.__cause__


def _play_batch(
    lineup: Lineup, seating: Seating, seated: Seated, starts: Starts, tables: Table
) -> Generator[Games, None, None]:
    """Play one batch. After a failure, yield the deals that were finished, and then raise."""
    env, stop = lineup.env, None
    dealt = ~np.asarray(tables.state.terminated)
    log = [np.zeros((len(dealt), 0), np.int32)]
    try:
        for row in np.flatnonzero(dealt):
            for player in seated[row].values():
                player.start()
        while not np.asarray(tables.state.terminated).all():
            movers = np.asarray(tables.state.current_player).tolist()
            chosen = _ask(env, seated, tables)
            after, actions, seen = _turn(env, lineup.agents, seating, tables, chosen)
            check_legal(env, after, seating)
            tables = after
            log.append(np.asarray(actions)[:, None])
            seen = np.asarray(seen).tolist()
            for row in np.flatnonzero(log[-1] >= 0):
                for seat, player in seated[row].items():
                    player.see(movers[row], seen[row][seat])
    except (PlayerError, Stopped) as error:
        stop = Stopped(str(error))
        stop.__cause__ = error.__cause__

    played, seatings = games_at(env, starts, seating, tables, np.hstack(log)), len(env.seatings)
    over = np.asarray(tables.state.terminated).reshape(-1, seatings).all(1).repeat(seatings)
    if (dealt & over).any():
        yield played if (dealt & over).all() else rows(played, dealt & over)
    if stop:
        stop.unfinished = None if over.all() else rows(played, ~over)
        raise stop


def _ask(env: Env, seated: Seated, tables: Table) -> np.ndarray:
    """Return the players' actions as int32[tables], with -1 where no player is to move."""
    chosen, states = np.full(len(seated), -1, np.int32), tables.state
    movers = np.where(np.asarray(states.terminated), -1, np.asarray(states.current_player)).tolist()
    if due := [row for row, seat in enumerate(movers) if seat in seated[row]]:
        states = inner_state(states)
        masks, observations = map(np.asarray, _views(inner_game(env), states))
        states = jax.tree.map(np.asarray, states)
        for row in due:
            legal, mover = np.flatnonzero(masks[row]).tolist(), seated[row][movers[row]]
            if len(legal) == 1:
                chosen[row] = legal[0]
            elif isinstance(mover.player, Untraced):
                chosen[row] = mover.player.act(tables.key[row], rows(states, row))
            else:
                chosen[row] = mover.choose(rows(states, row), observations[row], legal)
    return chosen


@jit_method
def _views(env: Env, states: State) -> tuple[Array, Array]:
    return jax.vmap(env.legal_action_mask)(states), jax.vmap(env.observe)(states)


@jit_method
def _turn(
    env: Env, agents: Mapping[int, Agent], seating: Seating, tables: Table, chosen: np.ndarray
) -> tuple[Table, Array, Array]:
    """Make one move at every table. Return the tables, the actions and what each seat saw."""
    after, actions = take_turn(env, agents, seating, tables, chosen)
    known = actions.clip(0, env.num_actions - 1)
    return after, actions, jax.vmap(partial(sightings, env))(tables.state, known)
