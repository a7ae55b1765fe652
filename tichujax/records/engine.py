"""Replay written rounds (scripts) in the game's engine, and confirm or reject each one.

Scripts run in batches of a fixed size. `verdicts` is the entry point.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.compute.ops import lookup, select
from tichujax.core import Env, State
from tichujax.core.history import Log, WithHistory
from tichujax.core.notation import ASIDE, DECLARED, FORFEIT, MOVE, UNKNOWN, CutOff, Damage, Script
from tichujax.pictures import game_at
from tichujax.records.record import Record, scripts_of
from tichujax.support.errors import TichujaxError

T = TypeVar("T")

BATCH = 512  # the only batch size, so that each game compiles once
STRIDE = 16  # steps in one compiled call


class Status(NamedTuple):
    """The few fields of a state that the host reads during a replay."""

    seat: Array
    terminated: Array
    illegal: Array
    rounds_done: Array
    standing: Array
    rewards: Array


def status_of(env: Env, state: State) -> Status:
    progress = env.rounds_played(state), env.notation.standing(state), state.rewards
    return Status(state.current_player, state.terminated, state.illegal, *progress)


@jit_method
def start(env: Env, deals: Any, numbers: Any, standings: Any) -> tuple[State, Status]:
    """Return the first state of each deal, and its status."""
    states = jax.vmap(env.notation.start)(deals, numbers, standings)
    return states, jax.vmap(partial(status_of, env))(states)


def padded(rows: Any, size: int = BATCH) -> np.ndarray:
    """Return the rows, padded to `size` with copies of the last."""
    return np.asarray(rows).take(np.arange(size), axis=0, mode="clip")


def joined(first: T, strides: Sequence[T]) -> T:
    """Concatenate a first value and runs of later ones into one NumPy pytree over time."""
    return jax.tree.map(
        lambda value, *runs: np.concatenate([np.asarray(value)[None], *runs]), first, *strides
    )


def as_words(seat: Array, flags: Array, action: Array, cards: Array) -> Array:
    """Pack a move into uint32[3], with the byte layout of `MOVE`."""
    seat, flags, action = (jnp.asarray(part, jnp.uint32) for part in (seat, flags, action))
    return jnp.append(seat | flags << 8 | action << 16, cards)


def as_moves(strides: Sequence[Array]) -> np.ndarray:
    """Unpack runs of `as_words` into MOVE[time, BATCH]."""
    return np.concatenate([np.zeros((0, BATCH, 3), np.uint32), *strides]).view(MOVE)[..., 0]


class _Cursor(NamedTuple):
    """A position in a script that is being replayed."""

    state: State
    running: Any
    used: Any  # how many of the script's moves have been played
    length: Any  # how many steps the engine has made, declined questions included


@jit_method
def _advance(env: Env, cursors: _Cursor, ahead: Any, sizes: Any, terse: Any, rounds: Any) -> Any:
    """Play `STRIDE` steps. `ahead` is uint32[BATCH, STRIDE, 3]: each script's next moves."""
    notation = env.notation

    def step(cursor: _Cursor, move: Array, size: Array, terse: Array, rounds: Array) -> Any:
        state, running, used, length = cursor
        seat, flags, action = move[0] & 255, move[0] >> 8 & 255, move[0] >> 16
        in_turn, interrupts = seat == state.current_player.astype(seat.dtype), flags & ASIDE != 0
        aside = env.is_aside(state)
        declaration = action.astype(jnp.int32) == env.declaration
        declines = terse & aside & ~((in_turn | declaration) & interrupts)
        declares = declaration & ~declines & (aside | ~in_turn)
        declarer = jnp.minimum(seat, env.num_players - 1).astype(jnp.int32)
        running &= ~state.terminated & (env.rounds_played(state) == rounds) & (used < size)
        running &= jnp.where(
            declares,
            (seat < env.num_players) & env.may_declare(state, declarer),
            declines | in_turn & (~terse | declaration | (interrupts == aside)),
        )

        action = jnp.where(declines, notation.decline, action.astype(jnp.int32))
        action, cards = notation.as_recorded(state, action, jnp.where(declines, 0, move[1:]))
        flags = jnp.where(aside, flags | ASIDE, flags & UNKNOWN)
        mover = jnp.where(declares, declarer, state.current_player)
        made = as_words(mover, jnp.where(declares, flags | DECLARED, flags), action, cards)
        stepped = notation.replay_step(state, action, cards)
        state = select(declares, env.declare(state, declarer), stepped)
        cursor = _Cursor(state, running, used + (running & ~declines), length + running)
        return cursor, (made, state, status_of(env, state))

    def step_all(now: _Cursor, _: None) -> Any:
        moves = lookup(ahead, np.arange(BATCH), now.used - cursors.used)
        return jax.vmap(step)(now, moves, sizes, terse, rounds)

    return jax.lax.scan(step_all, cursors, length=STRIDE)


class Replay:
    """A replay of up to `BATCH` scripts of one game, each to its end or first illegal move.

    Arrays have time on their first axis, if at all, and then a row for each script. For scripts
    that start in mid-round, `fields` replace those of the first states, with a row for each.
    """

    def __init__(self, env: Env, scripts: Sequence[Script], **fields: Any) -> None:
        self.env, self.scripts = env, scripts
        sizes = padded([len(script.moves) // MOVE.itemsize for script in scripts]).astype(np.int32)
        written = b"".join([*(script.moves for script in scripts), bytes(MOVE.itemsize)])
        words = np.frombuffer(written, np.uint32).reshape(-1, 3)
        windows = (np.cumsum(sizes) - sizes)[:, None] + np.arange(STRIDE)
        terse = padded([script.terse for script in scripts])
        level = [0] * env.notation.score_size
        self._first_state, first = start(
            env,
            padded([script.deal for script in scripts]).astype(np.uint32),
            padded([script.number for script in scripts]).astype(np.int32),
            padded([script.standing or level for script in scripts]).astype(np.int32),
        )
        for name, rows in fields.items():
            rows = jnp.asarray(padded(rows), getattr(self._first_state, name).dtype)
            self._first_state = self._first_state.replace(**{name: rows})
        zeros = np.zeros(BATCH, np.int32)
        cursors = _Cursor(self._first_state, np.arange(BATCH) < len(scripts), zeros, zeros)
        strides = []
        while np.asarray(cursors.running).any():
            ahead = words.take(windows + np.asarray(cursors.used)[:, None], 0, mode="clip")
            cursors, stride = _advance(env, cursors, ahead, sizes, terse, first.rounds_done)
            strides.append(stride)
        moves, self._later_states, later = zip(*strides, strict=True)

        self.moves, self.lengths = as_moves(moves), np.asarray(cursors.length)
        self._used, self._sizes = np.asarray(cursors.used).tolist(), sizes.tolist()
        statuses = joined(first, later)
        self.end = Status(*(values[self.lengths, np.arange(BATCH)] for values in statuses))
        self.over = self.end.terminated | (self.end.rounds_done > statuses.rounds_done[0])
        self._rewards = statuses.rewards
        gains = (self.end.standing - statuses.standing[0]).tolist()
        self.scores = list(map(env.notation.score, gains, self.returns.tolist()))

    @cached_property
    def states(self) -> Any:
        """Return the states before each move and after the last, as [time, row]."""
        return joined(self._first_state, self._later_states)

    @cached_property
    def returns(self) -> np.ndarray:
        """Return each seat's summed rewards, as float32[row, seat]."""
        played = np.arange(len(self._rewards))[:, None] <= self.lengths
        return np.where(played[..., None], self._rewards, 0).sum(0)

    def moves_of(self, row: int) -> np.ndarray:
        return self.moves[: self.lengths[row], row].copy()

    def states_of(self, row: int) -> Any:
        return jax.tree.map(lambda leaf: leaf[: self.lengths[row] + 1, row], self.states)

    def timeline(self, row: int, env: Env | None = None, log: Log | None = None) -> list[State]:
        """Return one row's states as a list: before each move, and after the last.

        If `env` keeps a history, they have one, which runs on from `log` if that is given.
        """
        stacked, moves = self.states_of(row), self.moves_of(row).tolist()
        states = [game_at(stacked, time) for time in range(len(moves) + 1)]
        if isinstance(env, WithHistory):
            first = env.begin(states[0])
            states[0] = first if log is None else first.replace(log=log)
            for time, (seat, _, action, _) in enumerate(moves):
                states[time + 1] = env.follow(states[time], action, states[time + 1], seat)
        return jax.device_get(states)

    def damage(self, row: int) -> Damage | None:
        """Return what is wrong with the script in this row, or None if it replays as written."""
        script, used, length = self.scripts[row], self._used[row], self.lengths[row]
        if self.end.illegal[row] and self.moves[length - 1, row]["action"] != FORFEIT:
            state = game_at(self.states_of(row), length - 1)
            _, _, action, cards = self.moves[length - 1, row].item()
            return _at(script, used - 1, self.env.notation.explain(state, action, cards))
        if used < self._sizes[row]:
            seat, _, action, _ = np.frombuffer(script.moves, MOVE)[used].item()
            if self.over[row]:
                return _at(script, used, f"seat {seat} moves after the end of the round")
            if action == self.env.declaration and seat < self.env.num_players:
                own = game_at(self.states_of(row), length).replace(current_player=np.int32(seat))
                return _at(script, used, self.env.notation.explain(own, action, 0))
            if seat == self.end.seat[row]:
                return _at(script, used, f"seat {seat} may not play out of turn here")
            due = f"seat {self.end.seat[row]} is to move"
            return _at(script, used, f"seat {seat} moves out of turn: {due}")
        if script.flaw or (script.complete and not self.over[row]):
            unfinished = f"the round is not over: seat {self.end.seat[row]} is to move"
            damage = _at(script, used, script.flaw or unfinished)
            return CutOff(*damage) if script.cut_off else damage
        for seat, (least, most) in enumerate(script.score_bounds):
            if not least <= (found := self.scores[row][seat]) <= most:
                return _at(
                    script, used, f"wrong score: logged {least} for seat {seat}, right {found}"
                )
        agree = self.env.notation.same_score
        if script.score is not None and not agree(script.score, self.scores[row]):
            logged, right = (" - ".join(map(str, s)) for s in (script.score, self.scores[row]))
            return _at(script, used, f"wrong score: logged {logged}, right {right}")
        return None


def _at(script: Script, move: int, reason: str) -> Damage:
    if script.move_lines:
        return Damage(script.move_lines[move], reason, script.record)
    place = f" (move {move + 1})" if move * MOVE.itemsize < len(script.moves) else ""
    return Damage(script.line, reason + place, script.record)


class Skipped(Damage):
    """A file in a folder or an archive that is skipped, since it holds no games."""


class Place(NamedTuple):
    """The file and the round that a verdict is about."""

    file: str
    visit: int  # counts the files, since one may be given twice
    round: int | None  # from 1; None for the file as a whole


class Confirmed(NamedTuple):
    """A round that the engine has played just as it was written."""

    place: Place
    script: Script
    replay: Replay
    row: int


class Rejected(NamedTuple):
    """A round or a file that cannot be used, with the reason."""

    place: Place
    damage: Damage

    @property
    def cut_off(self) -> bool:
        return isinstance(self.damage, CutOff)

    @property
    def skipped(self) -> bool:
        return isinstance(self.damage, Skipped)

    @property
    def is_fault(self) -> bool:
        """Return False for abandoned games and unrelated files, which any collection has."""
        return not (self.cut_off or self.skipped)

    def __str__(self) -> str:
        file, _, number = self.place
        line = f", line {self.damage.line}" if self.damage.line else ""
        return f"{file}{f', round {number}' if number else ''}{line}: {self.damage.reason}"


def check(records: Iterable[Record]) -> Iterator[Confirmed | Rejected]:
    """Replay records that are in memory, and yield a verdict on each round."""

    def rounds() -> Iterator[tuple[Place, Script | Damage]]:
        for serial, record in enumerate(records):
            items = scripts_of(record) if record.rounds else [Damage(0, "holds no round")]
            for number, item in enumerate(items, 1):
                yield Place(f"record {serial + 1}", serial, number), item

    return verdicts(rounds())


def verdicts(rounds: Iterable[tuple[Place, Script | Damage]]) -> Iterator[Confirmed | Rejected]:
    """Replay the rounds in batches, and yield a verdict on each, in order."""
    stream, flawed = iter(rounds), None
    while batch := list(itertools.islice(stream, BATCH)):
        for verdict in _judge(batch):
            # After a damaged round the standing, and with it the game's end, is in doubt.
            if isinstance(verdict, Confirmed) and _record_key(verdict) != flawed:
                verdict = _judge_ending(verdict)
            if isinstance(verdict, Rejected):
                flawed = _record_key(verdict)
            yield verdict


def confirmed(results: Iterable[Confirmed | Rejected]) -> Iterator[Confirmed]:
    """Yield the confirmed rounds, and raise at the first rejected one."""
    for verdict in results:
        if isinstance(verdict, Rejected):
            raise TichujaxError(str(verdict))
        yield verdict


def by_record(results: Iterable[Confirmed | Rejected]) -> Iterator[Iterator[Confirmed | Rejected]]:
    """Group the verdicts by the episode that they belong to."""
    return (rounds for _, rounds in itertools.groupby(results, _record_key))


def _judge(batch: list[tuple[Place, Script | Damage]]) -> Iterator[Confirmed | Rejected]:
    by_env: dict[Env, list[Script]] = {}
    for _, item in batch:
        if isinstance(item, Script):
            by_env.setdefault(item.env, []).append(item)
    replays = {env: (Replay(env, scripts), itertools.count()) for env, scripts in by_env.items()}
    for place, item in batch:
        if isinstance(item, Damage):
            yield Rejected(place, item)
            continue
        played, rows = replays[item.env]
        if damage := played.damage(row := next(rows)):
            yield Rejected(place, damage.naming(item.players, item.env.num_players))
        else:
            yield Confirmed(place, item, played, row)


def _judge_ending(verdict: Confirmed) -> Confirmed | Rejected:
    """Reject a round if the record and the engine disagree on whether it ends the game."""
    place, script, batch, row = verdict
    if script.ends_game in (None, batch.end.terminated[row]):
        return verdict
    reason = "the record ends before its game" if script.ends_game else "the game is over here"
    advice = "" if script.ends_game else ", but the record goes on or calls it unfinished"
    return Rejected(place, Damage(script.line, reason + advice, script.record))


def _record_key(verdict: Confirmed | Rejected) -> tuple[int, int]:
    item = verdict.script if isinstance(verdict, Confirmed) else verdict.damage
    return verdict.place.visit, item.record
