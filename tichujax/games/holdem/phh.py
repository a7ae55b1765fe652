"""Hand histories in the PHH format: TOML, one hand to a file or one to a table."""

import itertools
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from tichujax.core.notation import Damage, Lines, Script
from tichujax.games.holdem.phh_hand import script_of
from tichujax.support.errors import TichujaxError

_FIELD = re.compile(r"""\s*["']?(variant|antes|blinds_or_straddles|starting_stacks)["']?\s*=""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*=""")
_TEXT = re.compile(r""""(?:\\.|[^"\\])*"?|'[^']*'?|#.*""")  # a string or a comment
# The end of a value that a field or a title follows on the same line.
_JOINT = re.compile(
    r"""(?:[]"]|=\s*(?:[-+0-9.:]+|true|false|inf))(?=[A-Za-z_]\w*\s*=|\[[^][]+]\s*(?:#|$))"""
)
_TITLE = re.compile(r"""\s*\[\s*([\w .-]+|"[^"]*"|'[^']*')\s*\]\s*(#.*)?""")
_PLACE = re.compile(r" \(at line ([0-9]+), column [0-9]+\)")
_LONGEST = 10**6  # characters in a hand


class Phh:
    suffix = ".phh"
    family = "holdem"

    def recognises(self, line: str) -> bool:
        return "=" in line and bool(_FIELD.match(line))

    def read(self, lines: Lines) -> Iterator[Script | Damage]:
        for serial, hand in enumerate(_hands(lines)):
            result = hand.read()
            if isinstance(result, Script):
                result.record = serial
            yield result


class Phhs(Phh):
    suffix = ".phhs"


@dataclass
class _Hand:
    """The lines of one, from its first field on."""

    title: str = ""
    lines: list[tuple[int, str]] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)  # the names of its fields

    def read(self) -> Script | Damage:
        """A hand is parsed alone, so that a damaged one costs no other."""
        text, line = "\n".join(text for _, text in self.lines), self.lines[0][0]
        try:
            if len(text) > _LONGEST:
                raise TichujaxError(f"a hand may take {_LONGEST:,} characters")
            script = script_of(tomllib.loads(text, parse_float=Decimal), self.title)
        except TichujaxError as error:
            return Damage(line, str(error))
        except (ValueError, RecursionError, ArithmeticError) as error:
            if place := _PLACE.search(str(error)):
                line = self.lines[min(int(place[1]), len(self.lines)) - 1][0]
            return Damage(line, f"this is not TOML: {_PLACE.sub('', str(error))[:100]}")
        script.line = line
        return script


def _hands(lines: Lines) -> Iterator[_Hand]:
    """A title starts the next one. So does a field that comes again, as `cat` leaves them."""
    hand = _Hand()
    for number, text in _parted(lines):
        title, known = _TITLE.fullmatch(text), _KEY.match(text)
        if title or (known and known[1] in hand.seen):
            if hand.lines:
                yield hand
            hand = _Hand(title[1].strip("\"' ") if title else "")
        if known:
            hand.seen.add(known[1])
        if not title and (hand.lines or "=" in text.partition("#")[0]):
            hand.lines.append((number, text))
    if hand.lines:
        yield hand


def _parted(lines: Lines) -> Lines:
    """Split the lines on which `cat` has joined a file without a last line break to the next."""
    for number, text in lines:
        masked = _TEXT.sub(lambda x: ("#" if x[0][0] == "#" else '"') * len(x[0]), text[:_LONGEST])
        ends = [0, *(joint.end() for joint in _JOINT.finditer(masked)), len(text)]
        yield from ((number, text[start:end]) for start, end in itertools.pairwise(ends))
