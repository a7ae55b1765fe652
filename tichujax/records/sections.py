"""Split a file into sections, and hand each to the log format that recognises it.

A file may join several formats, and its JSON may be laid out in any way.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from tichujax.core.notation import Damage, Lines, LogFormat, Script
from tichujax.records.decoding import MAX_LINE, Unreadable
from tichujax.records.record import Record, scripts_of
from tichujax.support.errors import TichujaxError

# After this much text without a readable round, the rest of a file is given up.
MAX_IDLE_LINES = 100_000
MAX_IDLE_CHARACTERS = 2 * MAX_LINE

_TITLE_LINES = 1000  # how many are kept before any format has recognised one
_BEFORE_A_VALUE = (":", ",", "[")
_OPENING = re.compile(r'\{\s*+"\w++"\s*+:')
_START = re.compile(r'[\s\[,]*+(?=\{\s*+(?:"|$))')  # also of an object in a list
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}]')
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:$|["{}\[\],:]|-?[0-9]|true|false|null)')


class NoRound(TichujaxError):
    """No format recognises anything in the file."""


def rounds_in(lines: Lines, formats: Sequence[LogFormat]) -> Iterator[Script | Damage]:
    """Yield a file's rounds. A fault of the whole file is raised after all rounds before it."""
    feed, serials, empty = _Feed(lines), itertools.count(), True
    tagged = _tagged(feed, formats)
    for kind, section in itertools.groupby(tagged, itemgetter(0)):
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
