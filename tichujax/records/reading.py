"""Reading files: every round goes through the engine, and comes out confirmed or rejected."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tichujax.core import Env
from tichujax.core.log_formats import log_formats
from tichujax.core.notation import Damage, Lines, LogFormat, Script
from tichujax.records.engine import BATCH, Replay
from tichujax.records.files import PathLike, text_files
from tichujax.records.jsonl import JsonLines
from tichujax.records.record import Record, Round, move_texts, scripts_of
from tichujax.support.errors import TichujaxError

_TITLE_LINES = 1000  # kept while a file's kind is still open


class Place(NamedTuple):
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
    place: Place
    damage: Damage

    def __str__(self) -> str:
        file, _, number = self.place
        line = f", line {self.damage.line}" if self.damage.line else ""
        return f"{file}{f', round {number}' if number else ''}{line}: {self.damage.reason}"


def load(paths: PathLike | Iterable[PathLike]) -> Iterator[Record]:
    """The games in files, folders and archives, each checked. Raises at a damaged one."""
    return (record_of(confirmed(rounds)) for rounds in by_record(verdicts(read(paths))))


def replay(record: Record) -> Any:
    """The state before each move and the one after the last, stacked, as NumPy arrays."""
    parts: list[Any] = []
    for played in confirmed(check([record])):
        states = jax.tree.map(np.array, played.replay.states_of(played.row))
        if parts:  # the recorded deal takes the place of the one that the engine drew
            states.rewards[0] = parts[-1].rewards[-1]
            parts[-1] = jax.tree.map(lambda leaf: leaf[:-1], parts[-1])
        parts.append(states)
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def read(
    paths: PathLike | Iterable[PathLike], only: int | None = None
) -> Iterator[tuple[Place, Script | Damage]]:
    """The rounds as they are written, and what is wrong with whole files.

    `only` keeps the round with that number in each file.
    """
    if only is not None and only < 1:
        raise TichujaxError(f"rounds count from 1, so there is no round {only}")
    formats: list[Any] = [JsonLines(), *log_formats()]
    files = text_files(paths, tuple(dict.fromkeys(kind.suffix for kind in formats)))
    for visit, (file, lines) in enumerate(files):
        rounds = _rounds(iter(lines), formats)
        for number in itertools.count(1):
            try:
                item = next(rounds, None)
                if item is None and number == 1:
                    raise TichujaxError("holds no round")
                if item is None and only is not None:
                    raise TichujaxError(f"has no round {only}: its last is {number - 1}")
            except TichujaxError as error:
                yield Place(file, visit, None), Damage(0, str(error))
                break
            if item is None:
                break
            if only in (None, number):
                yield Place(file, visit, number), item
            if only == number:
                break


def check(records: Iterable[Record]) -> Iterator[Confirmed | Rejected]:
    """`verdicts` for records in memory."""

    def rounds() -> Iterator[tuple[Place, Script | Damage]]:
        for serial, record in enumerate(records):
            items = scripts_of(record) if record.rounds else [Damage(0, "holds no round")]
            for number, item in enumerate(items, 1):
                yield Place(f"record {serial + 1}", serial, number), item

    return verdicts(rounds())


def verdicts(rounds: Iterable[tuple[Place, Script | Damage]]) -> Iterator[Confirmed | Rejected]:
    """What the engine says to each round, in order."""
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
    for verdict in results:
        if isinstance(verdict, Rejected):
            raise TichujaxError(str(verdict))
        yield verdict


def by_record(results: Iterable[Confirmed | Rejected]) -> Iterator[Iterator[Confirmed | Rejected]]:
    return (rounds for _, rounds in itertools.groupby(results, _record_key))


def record_of(played: Iterable[Confirmed]) -> Record:
    """The record of one episode's rounds."""
    rounds = []
    for _, script, batch, row in played:
        moves, env = batch.moves_of(row), script.env
        score = None if script.score is None else tuple(script.score)
        deal = env.notation.write_deal(script.deal)
        rounds.append(Round(deal, move_texts(env, moves), score, script.calls_known))
    finished = bool(batch.end.terminated[row])
    return Record(env, tuple(rounds), tuple(script.players), script.notes, script.group, finished)


def _rounds(lines: Lines, formats: Sequence[LogFormat]) -> Iterator[Script | Damage]:
    """The first line that a format recognises settles it, whatever the file's name."""
    title: list[tuple[int, str]] = []
    for line in lines:
        for kind in formats:
            if kind.recognises(line[1]):
                yield from kind.read(itertools.chain(title, [line], lines))
                return
        if line[1] and len(title) < _TITLE_LINES:
            title.append((line[0], line[1][:1000]))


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
        damage = played.damage(row := next(rows))
        yield Rejected(place, damage) if damage else Confirmed(place, item, played, row)


def _judge_ending(verdict: Confirmed) -> Confirmed | Rejected:
    place, script, batch, row = verdict
    if script.ends_game in (None, batch.end.terminated[row]):
        return verdict
    reason = "the record ends before its game" if script.ends_game else "the game is over here"
    advice = "" if script.ends_game else ", but the record goes on or calls it unfinished"
    return Rejected(place, Damage(script.line, reason + advice, script.record))


def _record_key(verdict: Confirmed | Rejected) -> tuple[int, int]:
    item = verdict.script if isinstance(verdict, Confirmed) else verdict.damage
    return verdict.place.visit, item.record
