"""From the lines of a Brettspielwelt log to the text of each round."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tichujax.core.notation import Lines
from tichujax.games.tichu.logs import words

MAX_LINE = 1000  # characters
MAX_ROUND = 1000  # lines that are not blank

_OPENING = re.compile(r"--\s*Gr\.\s*Tichukarten\s*--")
_PLAY = re.compile(rf"\([0-3]\).*:(\s*{words.CARD})+$")
_OF_A_ROUND = re.compile(r"\(|Tichu\s*:|Grosses|Schupfen|BOMBE|Wunsch|Drache|Ergebnis")
_GARBLED_SCORE = re.compile(r"Ergebnis(?![\s:0-9-]*$)")


@dataclass
class Text:
    """A round's lines up to its score, stripped and without the blank ones."""

    marker: str = ""  # the last line before it that belongs to no round
    lines: list[tuple[int, str]] = field(default_factory=list)
    fault: tuple[int, str] | None = None  # its line, and the reason

    @cached_property
    def players(self) -> tuple[str, ...]:
        if self.lines[0][1] != words.FIRST_EIGHT:
            return ()
        return tuple([" ".join(line[3:].split()[:-8]) for _, line in self.lines[1:5]])

    @cached_property
    def score(self) -> tuple[int, int] | None:
        score = words.SCORE.match(self.lines[-1][1])
        return (int(score[1]), int(score[2])) if score else None

    @property
    def whole_lines(self) -> list[tuple[int, str]]:
        """A round without a score may end in mid-line, where half a play can look like another."""
        return (
            self.lines if self.score or _GARBLED_SCORE.match(self.lines[-1][1]) else self.lines[:-1]
        )

    def add(self, number: int, line: str) -> None:
        if len(line) > MAX_LINE:
            self.fault = self.fault or (number, f"the line is longer than {MAX_LINE:,} characters")
        if len(self.lines) < MAX_ROUND:
            self.lines.append((number, line[:MAX_LINE]))
        else:
            self.fault = self.fault or (number, f"the round is longer than {MAX_ROUND:,} lines")

    def fingerprint(self) -> int:
        """Of the first cards, so that games of different files differ too."""
        cards = [card for _, line in self.lines[1:5] for card in line.split()[-8:]]
        return zlib.crc32(" ".join(cards).encode())

    def take_marker(self) -> str:
        """Remove what stands between a round without a score and the next one."""
        marker = ""
        while True:
            line = self.lines[-1][1]
            marker = line if words.RULES_MARKER.search(line) else marker
            if len(self.lines) == 1 or _OF_A_ROUND.match(line) or words.HEADING.search(line):
                return marker
            marker = marker or line
            self.lines.pop()

    def closed(self, stray: int) -> "Text":
        if stray:
            self.fault = self.fault or (stray, "a move after the end of the round")
        return self


def split(lines: Lines) -> Iterator[Text]:
    text = Text()
    inside = False  # of a round: after a heading, and before the score
    marker, stray = "", 0  # since the last score: other text, and the line of a first play
    for number, line in lines:
        line = line.strip()
        if not line:
            continue
        usual = inside and line[0] == "(" and "--" not in line
        if usual and len(line) <= MAX_LINE and len(text.lines) < MAX_ROUND:
            text.lines.append((number, line))
            continue
        for part in _unglue(line):
            opens = part == words.FIRST_EIGHT
            headless = not inside and (
                words.HEADING.search(part) or (stray and words.SCORE.match(part))
            )
            if opens or headless:
                if inside:
                    marker = text.take_marker()
                if text.lines:
                    yield text.closed(stray if opens else 0)
                text, inside, marker, stray = Text(marker), True, "", 0
            if inside:
                text.add(number, part)
                if score := words.SCORE.match(part):
                    inside, marker = False, part[score.end() :]
            elif part[:3] in words.SEATS:
                stray = stray or (number if _PLAY.match(part[:MAX_LINE]) else 0)
            elif not words.RULES_MARKER.search(marker):
                marker = part[-MAX_LINE:]
    if text.lines:
        yield text.closed(stray)


def _unglue(line: str) -> list[str]:
    """`cat` joins a round's first line to whatever ends the file before it."""
    if "Tichukarten" not in line or not (opening := _OPENING.search(line)):
        return [line]
    before = line[: opening.start()].rstrip("-").strip()
    return [before, words.FIRST_EIGHT] if before else [words.FIRST_EIGHT]
