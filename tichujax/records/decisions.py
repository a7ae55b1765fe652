"""Turn logs and records into states and actions for behavioural cloning."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jit_method
from tichujax.core import Env, State
from tichujax.core.history import HistoryState, Log, WithHistory, inner_game, retraced
from tichujax.core.notation import ASIDE, DECLARED, UNKNOWN, Script
from tichujax.records.engine import BATCH, Confirmed, Rejected, Replay, padded, verdicts
from tichujax.records.files import PathLike
from tichujax.records.reading import read
from tichujax.support.errors import printable

_MASKS_AT_ONCE = 2048


class Decisions(NamedTuple):
    """A batch of decisions, as NumPy arrays with a row for each, in the order of play."""

    state: State  # stacked: the state before each decision
    action: np.ndarray  # int32
    call_known: np.ndarray  # bool; False: a call was on offer, and may or may not have been made
    game: np.ndarray  # int32: shared by all rounds of a game, and rising
    outcome: np.ndarray  # float32: the deciding seat's return in that round


@dataclass
class Tally:
    """Counts of what `decisions` has used and left out, which it updates as it reads."""

    rounds: int = 0  # the rounds that were used
    damaged: int = 0
    unfit: int = 0  # undamaged rounds that the target game cannot hold, or that end irregularly
    bad_files: int = 0  # unreadable, or without a round
    games: int = 0
    first_problem: str = ""  # the first damaged round or bad file, with its place
    cut_off: int = 0  # last rounds of abandoned games
    skipped_files: int = 0  # unrelated files in folders and archives

    @property
    def harmless(self) -> str:
        """Return what was left out without being damaged, worded as the end of a list."""
        counts = {"cut-off rounds": self.cut_off, "unrelated files": self.skipped_files}
        return "".join(f", and {count:,} {noun}" for noun, count in counts.items() if count)

    def reject(self, verdict: Rejected) -> None:
        self.cut_off += verdict.cut_off
        self.skipped_files += verdict.skipped
        if not verdict.is_fault:
            return
        self.damaged += verdict.place.round is not None
        self.bad_files += verdict.place.round is None
        self.first_problem = self.first_problem or str(verdict)


def decisions(
    paths: PathLike | Iterable[PathLike], env: Env, tally: Tally | None = None
) -> Iterator[Decisions]:
    """Replay logs and records in `env`, and yield the decisions in them.

    Unknown, forced and illegal moves are left out. So are damaged rounds, which are counted in
    `tally`, or else named in a warning. Agents act only in turn, so a declaration out of turn
    counts as made at its seat's next decision, or else at its last.
    """
    counts, results = Tally() if tally is None else tally, verdicts(read(paths))
    histories = Histories(env) if isinstance(env, WithHistory) else None
    env, games, latest = inner_game(env), 0, None
    while batch := list(itertools.islice(results, BATCH)):
        if not (usable := list(_usable(batch, env, counts))):
            continue
        replay, fitting = _replayed_in(env, usable)
        game_by_row = {}
        for row, (place, script, _, _) in fitting.items():
            game = place.visit, script.group, script.record if script.group is None else None
            games, latest = games + (game != latest), game
            game_by_row[row] = games - 1
        counts.rounds += len(fitting)
        counts.unfit += len(usable) - len(fitting)
        counts.games = games
        if not fitting:
            continue
        states = histories.of(replay, fitting) if histories else replay.states
        if chunk := _gather(replay, states, game_by_row):
            yield chunk
    if tally is None and counts.first_problem:
        lost = f"{counts.damaged:,} damaged rounds and {counts.bad_files:,} bad files were left out"
        warnings.warn(f"{lost}, first {printable(counts.first_problem)}", stacklevel=2)


def _usable(batch: list[Confirmed | Rejected], env: Env, tally: Tally) -> Iterator[Confirmed]:
    for verdict in batch:
        if isinstance(verdict, Rejected):
            tally.reject(verdict)
            continue
        _, script, replay, row = verdict
        if _alike(script.env, env) and replay.over[row] and not replay.end.illegal[row]:
            yield verdict
        else:
            tally.unfit += 1


def _alike(a: Env, b: Env) -> bool:
    """Return whether the deals and actions of one game are valid in the other."""
    if a == b or a.family != b.family:
        return a == b
    sizes = [(x.num_players, x.num_actions, x.notation.deal_size) for x in (a, b)]
    return sizes[0] == sizes[1]


def _replayed_in(env: Env, rounds: list[Confirmed]) -> tuple[Replay, dict[int, Confirmed]]:
    """Return a replay of the rounds in `env`, and those of them that fit, by their rows in it."""
    first = rounds[0].replay
    in_turn = not (first.moves["flags"] & DECLARED)[_made(first)].any()
    if first.env == env and in_turn and all(played.replay is first for played in rounds):
        return first, {played.row: played for played in rounds}
    replay = Replay(env, [_for_agents(played) for played in rounds])
    return replay, {row: played for row, played in enumerate(rounds) if not replay.damage(row)}


def _made(replay: Replay) -> np.ndarray:
    """Return a bool[time, row] of the moves that were made, as opposed to padding."""
    return np.arange(len(replay.moves))[:, None] < replay.lengths


def _for_agents(played: Confirmed) -> Script:
    """Drop the declined out-of-turn questions, since another variant asks different ones, and
    move each declaration to a turn of its seat.
    """
    script, moves = played.script, played.replay.moves_of(played.row)
    declined = (moves["flags"] & ASIDE != 0) & (moves["action"] == script.env.notation.decline)
    moves = moves[~declined]
    order, flags = np.arange(len(moves), dtype=float), moves["flags"].copy()
    for time in np.flatnonzero(flags & DECLARED):
        own = np.flatnonzero((moves["seat"] == moves["seat"][time]) & (flags & DECLARED == 0))
        turns = [x for x in (*own[own < time], *own[own > time][:1]) if not flags[x] & ASIDE]
        if turns:
            order[time], moves["flags"][time] = turns[-1] - 0.5, 0
    ordered = moves[order.argsort()].tobytes()
    return dataclasses.replace(script, moves=ordered, terse=True, move_lines=())


def _gather(replay: Replay, states: State, game_by_row: dict[int, int]) -> Decisions | None:
    """Collect the decisions with a real choice from these rows, or return None for none."""
    rows, games = np.array(list(game_by_row.items()), np.int32).T
    decided = _made(replay) & (replay.moves["flags"] & (UNKNOWN | DECLARED) == 0)
    index, time = np.nonzero(decided.T[rows])
    if not len(index):
        return None
    row = rows[index]
    calls_known = np.array([script.calls_known for script in replay.scripts])[row]
    choices, calls, legal = _count_options(replay, time * BATCH + row)
    # Where the call is unknown, one move beside it leaves nothing to learn.
    free = (choices - np.where(calls_known, 0, calls) > 1) & (legal > 0)
    time, row = time[free], row[free]
    moves = replay.moves[time, row]
    return Decisions(
        _states_at(states, time * BATCH + row),
        moves["action"].astype(np.int32),
        (calls_known | (calls == 0))[free],
        games[index[free]],
        replay.returns[row, moves["seat"]],
    )


def _states_at(states: State, places: np.ndarray) -> State:
    return jax.tree.map(lambda x: x.reshape(len(x) * BATCH, *x.shape[2:]).take(places, 0), states)


def _count_options(replay: Replay, places: np.ndarray) -> np.ndarray:
    """Return int[3, n]: at each place, the number of legal actions, the number of calls among them,
    and whether the action taken was legal.
    """
    parts = np.split(places, range(_MASKS_AT_ONCE, len(places), _MASKS_AT_ONCE))
    made = replay.moves["action"].ravel()
    counts = [
        _options(replay.env, _states_at(replay.states, part), made[part])
        for part in (padded(part, _MASKS_AT_ONCE) for part in parts)
    ]
    return np.concatenate(counts, axis=1)[:, : len(places)]


@jit_method
def _options(env: Env, states: State, actions: Array) -> Array:
    masks = jax.vmap(env.legal_action_mask)(states)
    calls = masks[:, np.array(env.notation.calls, int)]
    return jnp.stack([masks.sum(1), calls.sum(1), masks[np.arange(len(masks)), actions]])


class Histories:
    """Rebuilds the action histories of replayed rounds, which must come in file order.

    As in play, a history runs on from one round of a match to the next.
    """

    def __init__(self, env: WithHistory) -> None:
        self.env = env
        self._next: object = None  # the round that would continue the latest episode
        self._log: Any = None  # the history at the end of the latest round

    def of(self, replay: Replay, by_row: dict[int, Confirmed]) -> HistoryState:
        """Return `replay.states`, with a history in each of these rows."""
        states = retraced(self.env, replay.states, replay.moves)
        for row, (place, script, _, _) in by_row.items():
            log = Log(*(leaf[:, row] for leaf in states.log))
            if self._next == (place.visit, script.record, script.number):
                _fill_in(log, self._log)
            goes_on = not replay.end.terminated[row]
            self._next = (place.visit, script.record, script.number + 1) if goes_on else None
            self._log = [leaf[replay.lengths[row]].copy() for leaf in log]
        return states


def _fill_in(log: Any, earlier: Any) -> None:
    """Put the newest of `earlier` [seats, length] into the gaps of `log` [time, seats, length]."""
    gaps = log.actors < 0
    shifted = np.arange(gaps.shape[-1]) + (~gaps).sum(-1, keepdims=True)
    for leaf, old in zip(log, earlier, strict=True):
        moved = np.take_along_axis(old[None], np.where(gaps, shifted, 0), -1)
        np.copyto(leaf, moved, where=gaps)
