"""Every round goes through the engine, and comes out confirmed or rejected."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tichujax.core import Env
from tichujax.core.notation import CutOff, Damage, Script
from tichujax.records.engine import BATCH, Replay
from tichujax.records.record import Record, scripts_of
from tichujax.support.errors import TichujaxError


class Skipped(Damage):
    """A file in a folder or an archive that was never meant to hold games."""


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

    @property
    def cut_off(self) -> bool:
        return isinstance(self.damage, CutOff)

    @property
    def skipped(self) -> bool:
        return isinstance(self.damage, Skipped)

    @property
    def is_fault(self) -> bool:
        """Abandoned games and unrelated files are part of any collection, and only worth a word."""
        return not (self.cut_off or self.skipped)

    def __str__(self) -> str:
        file, _, number = self.place
        line = f", line {self.damage.line}" if self.damage.line else ""
        return f"{file}{f', round {number}' if number else ''}{line}: {self.damage.reason}"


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
