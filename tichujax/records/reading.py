"""Read rounds and records from files, folders and archives.

A file may join several formats, and its JSON may be laid out in any way. So it is split into
sections, and each goes to the log format that recognises it.
"""

import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from tichujax.core.notation import Damage, Lines, LogFormat, Script, log_formats
from tichujax.records.decoding import MAX_LINE, Unreadable
from tichujax.records.engine import (
    Confirmed,
    Place,
    Rejected,
    Skipped,
    by_record,
    check,
    confirmed,
    verdicts,
)
from tichujax.records.files import COMPRESSED, PathLike, existing, text_files
from tichujax.records.jsonl import JsonLines
from tichujax.records.record import Record, Round, move_texts, scripts_of
from tichujax.support.errors import TichujaxError, printable

_GENERIC_SUFFIXES = (".jsonl", ".json", ".txt", ".log", ".csv")  # these need not hold games
_MAX_WARNINGS = 10

# After this much text without a readable round, the rest of a file is given up.
MAX_IDLE_LINES = 100_000
MAX_IDLE_CHARACTERS = 2 * MAX_LINE

_TITLE_LINES = 1000  # how many are kept before any format has recognised one
_BEFORE_A_VALUE = (":", ",", "[")
_OPENING = re.compile(r'\{\s*+"\w++"\s*+:')
_START = re.compile(r'[\s\[,]*+(?=\{\s*+(?:"|$))')  # also of an object in a list
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}]')
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:$|["{}\[\],:]|-?[0-9]|true|false|null)')


def load(paths: PathLike | Iterable[PathLike]) -> Iterator[Record]:
    """Yield the games in files, folders and archives, and raise at a damaged one.

    Each is checked by a replay. Unrelated files and cut-off last rounds are left out, with a
    warning.
    """
    results = _warned_of(verdicts(read(paths)))
    return (record_of(confirmed(rounds)) for rounds in by_record(results))


def replay(record: Record) -> Any:
    """Return the states before each move and after the last, stacked as NumPy arrays."""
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
    """Yield each round as it is written, unchecked, and a `Damage` for each unusable file.

    `only` keeps just the round with that number in each file.
    """
    if only is not None and only < 1:
        raise TichujaxError(f"rounds count from 1, so there is no round {only}")
    suffixes, visits = tuple(dict.fromkeys(kind.suffix for kind in _formats())), itertools.count()
    for path in existing(paths):
        empty = True
        for file, lines in text_files(path, suffixes):
            visit, needed = next(visits), file == str(path) or _promises_games(file, suffixes)
            for number, item in numbered_rounds(lines, only, needed):
                empty &= isinstance(item, Skipped)
                yield Place(file, visit, number), item
        if empty:
            reason = f"holds no round: there is no {' or '.join(suffixes)} file of games in it"
            yield Place(str(path), next(visits), None), Damage(0, reason)


def record_of(played: Iterable[Confirmed]) -> Record:
    """Return the record of one episode's confirmed rounds."""
    rounds = []
    for _, script, batch, row in played:
        moves, env = batch.moves_of(row), script.env
        score = None if script.score is None else tuple(script.score)
        deal = env.notation.write_deal(script.deal)
        rounds.append(Round(deal, move_texts(env, moves), score, script.calls_known))
    finished = bool(batch.end.terminated[row])
    return Record(env, tuple(rounds), tuple(script.players), script.notes, script.group, finished)


def _formats() -> list[Any]:
    return [JsonLines(), *log_formats()]


def numbered_rounds(
    lines: Lines, only: int | None = None, needed: bool = True
) -> Iterator[tuple[int | None, Script | Damage]]:
    """Yield one file's numbered rounds. Having none is a fault only if it is `needed`."""
    try:
        for number, item in enumerate(_rounds_in(lines), 1):
            if only in (None, number):
                yield number, item
            if only == number:
                return
        if only is not None:
            raise TichujaxError(f"has no round {only}: its last is {number}")
    except NoRound as error:
        yield None, Damage(0, str(error)) if needed else Skipped(0, f"skipped, as it {error}")
    except TichujaxError as error:
        yield None, Damage(0, str(error))


def _promises_games(file: str, suffixes: Sequence[str]) -> bool:
    telling = (suffix for suffix in suffixes if suffix not in _GENERIC_SUFFIXES)
    return file.lower().endswith(tuple(a + b for a in telling for b in ("", *COMPRESSED)))


def _warned_of(results: Iterable[Confirmed | Rejected]) -> Iterator[Confirmed | Rejected]:
    """Turn the rejections that are not faults into warnings, and yield the rest."""
    count = 0
    for verdict in results:
        if isinstance(verdict, Confirmed) or verdict.is_fault:
            yield verdict
        elif (count := count + 1) <= _MAX_WARNINGS:
            warnings.warn(printable(verdict), stacklevel=1)
    if count > _MAX_WARNINGS:
        message = f"{count:,} cut-off rounds and unrelated files were left out in all"
        warnings.warn(f"{message}: `tichujax replay` lists them", stacklevel=1)


# The sections of a file


class NoRound(TichujaxError):
    """No format recognises anything in the file."""


def _rounds_in(lines: Lines) -> Iterator[Script | Damage]:
    """Yield a file's rounds. A fault of the whole file is raised after all rounds before it."""
    feed, serials, empty = _Feed(lines), itertools.count(), True
    for kind, section in itertools.groupby(_tagged(feed, _formats()), itemgetter(0)):
        for item in _renumbered(_read(kind, map(itemgetter(1), section), feed), serials):
            if isinstance(item, Script):
                feed.note_round()
            empty = False
            yield item
    if empty and not isinstance(feed.fault, Unreadable):
        raise NoRound(f"holds no round: {feed.fault}" if feed.fault else "holds no round")
    if feed.fault:
        raise feed.fault


class _Feed:
    """Lines that end quietly at a fault, so that a format can finish its current round.

    It also gives up on a file that goes on for too long without a round.
    """

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.fault: TichujaxError | None = None
        self.number = 0  # of the latest line
        self.note_round()

    def note_round(self) -> None:
        self.since, self.parts, self.characters = self.number, 0, 0

    def __iter__(self) -> Iterator[tuple[int, str]]:
        try:
            for part in one_object_a_line(self._as_written()):
                self.parts += 1  # a line may hold many objects
                if self.parts > MAX_IDLE_LINES:
                    raise self._given_up(f"{MAX_IDLE_LINES:,} objects")
                yield part
        except TichujaxError as error:
            self.fault = error

    def _as_written(self) -> Lines:
        for line in self.lines:
            self.number = line[0]
            self.characters += len(line[1])
            if self.number - self.since > MAX_IDLE_LINES:
                raise self._given_up(f"{MAX_IDLE_LINES:,} lines")
            if self.characters > MAX_IDLE_CHARACTERS:
                raise self._given_up(f"{MAX_IDLE_CHARACTERS:,} characters")
            yield line

    def _given_up(self, amount: str) -> TichujaxError:
        return TichujaxError(f"given up at line {self.number}, after {amount} without a round")


def _tagged(lines: Lines, formats: Sequence[LogFormat]) -> Iterator[tuple[LogFormat, Any]]:
    """Pair each line with the format that most recently recognised a line."""
    current, others = None, formats
    title: list[tuple[int, str]] = []
    for line in lines:
        for other in others:
            if other.recognises(line[1]):
                current = next(kind for kind in formats if kind.recognises(line[1]))
                others = [kind for kind in formats if kind is not current]
                yield from zip(itertools.repeat(current), title)
                title = []
                break
        if current is not None:
            yield current, line
        elif line[1] and len(title) < _TITLE_LINES:
            title.append((line[0], line[1][:1000]))


def _read(kind: LogFormat, lines: Lines, feed: _Feed) -> Iterator[Script | Damage]:
    for serial, item in enumerate(kind.read(lines)):
        if isinstance(item, Record):
            yield from scripts_of(item, feed.number, serial)
        elif isinstance(item, Damage) and item.record < 0:
            yield item._replace(record=-1 - serial)
        else:
            yield item


def _renumbered(items: Iterable[Any], serials: Iterator[int]) -> Iterator[Script | Damage]:
    """Number the episodes across the file, since each section counts its own from 0."""
    for _, episode in itertools.groupby(items, lambda item: item.record):
        serial = next(serials)
        for item in episode:
            if isinstance(item, Damage):
                yield item._replace(record=serial)
            else:
                item.record = serial
                yield item


@dataclass
class _Object:
    """A JSON object that began on line `line`, and is not closed yet."""

    line: int
    parts: list[str] = field(default_factory=list)
    depth: int = 0
    wants_value: bool = False

    def goes_on_with(self, text: str) -> bool:
        if text.lstrip().startswith("{"):
            return self.wants_value and not text.startswith('{"')
        return bool(_LOOKS_LIKE_JSON.match(text))

    def take(self, text: str, start: int) -> int | None:
        """Add the text from `start` on, and return where the object closes, if it does."""
        for token in _TOKEN.finditer(text, start):
            self.depth += (token[0] == "{") - (token[0] == "}")
            if not self.depth:
                self.parts.append(text[start : token.end()])
                return token.end()
        self.parts.append(text[start:])
        if text.strip():
            self.wants_value = text.rstrip().endswith(_BEFORE_A_VALUE)
        return None

    def as_line(self) -> tuple[int, str]:
        return self.line, "\n".join(self.parts)


def one_object_a_line(lines: Lines) -> Lines:
    """Yield each JSON object as one item, however an editor, `jq` or `cat` has laid it out.

    An object that spans lines keeps its line breaks. All other text passes unchanged.
    """
    held: _Object | None = None
    for number, line in lines:
        if not held and "{" not in line:
            yield number, line
            continue
        for text in _unglued(line):
            if held and not held.goes_on_with(text):
                yield held.as_line()
                held = None
            if not held and text[:1] + text[-1:] == "{}" and text.count("{") == text.count("}"):
                yield number, text  # the common case, without a search for the closing brace
                continue
            place: int | None = 0
            while place is not None:
                if not held and (start := _START.match(text, place)):
                    held, place = _Object(number), start.end()
                if not held:
                    if place < len(text) or not text:
                        yield number, text[place:]
                    break
                if (place := held.take(text, place)) is not None:
                    yield held.as_line()
                    held = None
    if held:
        yield held.as_line()


def _unglued(line: str) -> Iterator[str]:
    """Split the line before each object that cannot be a value of the text before it."""
    start = previous = 0
    for opening in _OPENING.finditer(line):
        before, previous = line[previous : opening.start()].rstrip(), opening.start()
        if before and not before.endswith(_BEFORE_A_VALUE):
            yield line[start:previous]
            start = previous
    yield line[start:]
