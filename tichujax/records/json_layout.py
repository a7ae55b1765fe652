"""JSON objects one to a line, however an editor, `jq` or `cat` has laid them out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tichujax.core.notation import Lines

_BEFORE_A_VALUE = (":", ",", "[")
_OPENING = re.compile(r'\{\s*+"\w++"\s*+:')
_START = re.compile(r'[\s\[,]*+(?=\{\s*+(?:"|$))')  # also of an object in a list
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}]')
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:$|["{}\[\],:]|-?[0-9]|true|false|null)')


@dataclass
class _Object:
    """One that has begun on line `line`, and is not closed yet."""

    line: int
    parts: list[str] = field(default_factory=list)
    depth: int = 0
    wants_value: bool = False

    def goes_on_with(self, text: str) -> bool:
        if text.lstrip().startswith("{"):
            return self.wants_value and not text.startswith('{"')
        return bool(_LOOKS_LIKE_JSON.match(text))

    def take(self, text: str, start: int) -> int | None:
        """Add the text from `start` on. If the object closes in it, return where."""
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
    """An object that is spread out keeps its line breaks. All other text passes as it is."""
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
                yield number, text  # the usual case, without a search for the closing brace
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
    """The line, parted before each object that cannot be a value of the text before it."""
    start = previous = 0
    for opening in _OPENING.finditer(line):
        before, previous = line[previous : opening.start()].rstrip(), opening.start()
        if before and not before.endswith(_BEFORE_A_VALUE):
            yield line[start:previous]
            start = previous
    yield line[start:]
