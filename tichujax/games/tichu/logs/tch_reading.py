"""Reading Brettspielwelt's logs."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from tichujax.core import Env, make
from tichujax.core.notation import Damage, Lines, Script, quote
from tichujax.games.tichu.cards import NATURAL
from tichujax.games.tichu.logs import words
from tichujax.games.tichu.logs.steps import Steps
from tichujax.games.tichu.logs.words import CARDS, read_cards, write_cards
from tichujax.games.tichu.piles import pack_deal
from tichujax.games.tichu.scoring import MATCH_POINTS
from tichujax.support.errors import TichujaxError

MAX_LINE = 1000  # characters
MAX_ROUND = 1000  # lines that are not blank

_CARD = "(?:[RGBS](?:10|[2-9BDKA])|Ma|Hu|Ph|Dr)"
_OPENING = re.compile(r"--\s*Gr\.\s*Tichukarten\s*--")
_SCORE = re.compile(r"Ergebnis\s*:\s*(-?[0-9]{1,5})\s*-\s*(-?[0-9]{1,5})(?![0-9])")
_NOTE = re.compile(r"(Tichu|Grosses\s+Tichu|Drache\s+an)\s*:\s*\(([0-3])\)")
_WISH = re.compile(r"Wunsch\s*:\s*(\S+)$")
_GIFT = re.compile(rf":\s*({_CARD})\s*(?:-|$)")
_MOVE = re.compile(rf"\([0-3]\).*(passt\.|:(\s*{_CARD})+)$")
_RULES = re.compile(
    rf"{words.RULES}\s*(tichu_simple|tichu_match\s+max_rounds=([1-9][0-9]{{0,3}}|10000))$"
)
_SEATS = {f"({seat})": seat for seat in range(4)}
_WISHES = {words.RANKS[rank]: rank for rank in NATURAL}


@dataclass(slots=True)
class _Text:
    """A round's lines up to its score, stripped and without the blank ones."""

    marker: str = ""  # the last line before it that belongs to no round
    lines: list[tuple[int, str]] = field(default_factory=list)
    fault: tuple[int, str] | None = None  # its line, and the reason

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

    def closed(self, stray: int) -> "_Text":
        if stray:
            self.fault = self.fault or (stray, "a move after the end of the round")
        return self


def read(lines: Lines) -> Iterator[Script | Damage]:
    game = None
    for serial, text in enumerate(_split(lines)):
        parser = _Parser(text.lines)
        if not game or text.marker or game.is_decided() or game.has_left(parser.names()):
            game = _Game(_rules(text.marker), serial, text.fingerprint())
        record = game.first if game.env.id == "tichu_match" else serial
        try:
            if text.fault:
                parser.steps.line, reason = text.fault
                raise TichujaxError(reason)
            script = parser.parse(game.env)
        except TichujaxError as error:
            yield Damage(parser.steps.line, str(error), record)
        else:
            script.number, script.standing = game.rounds, game.standing
            script.record, script.group = record, game.group
            yield script
        game.add(parser.names(), _SCORE.match(text.lines[-1][1]))


# From lines to rounds and games


def _split(lines: Lines) -> Iterator[_Text]:
    """The rounds of a file, and also the last one before the file turns unreadable."""
    failures: list[TichujaxError] = []

    def readable() -> Lines:
        try:
            yield from lines
        except TichujaxError as error:
            failures.append(error)

    yield from _rounds(readable())
    if failures:
        raise failures[0]


def _rounds(lines: Lines) -> Iterator[_Text]:
    text = _Text()
    inside = False  # of a round: after a heading, and before the score
    marker, stray = "", 0  # since the last score: other text, and the line of a first move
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
            headless = not inside and (words.is_heading(part) or (stray and _SCORE.match(part)))
            if opens or headless:
                if text.lines:
                    yield text.closed(stray if opens else 0)
                text, inside, marker, stray = _Text(marker), True, "", 0
            if inside:
                text.add(number, part)
                if score := _SCORE.match(part):
                    inside, marker = False, part[score.end() :]
            elif part[:3] in _SEATS:
                stray = stray or (number if _MOVE.match(part[:MAX_LINE]) else 0)
            elif not _RULES.search(marker):
                marker = part[-MAX_LINE:]
    if text.lines:
        yield text.closed(stray)


def _unglue(line: str) -> list[str]:
    """`cat` joins a round's first line to whatever ends the file before it."""
    if "Tichukarten" not in line or not (opening := _OPENING.search(line)):
        return [line]
    before = line[: opening.start()].rstrip("-").strip()
    return [before, words.FIRST_EIGHT] if before else [words.FIRST_EIGHT]


def _rules(marker: str) -> Env:
    if not (match := _RULES.search(marker)):
        return make("tichu")
    return make("tichu_match", max_rounds=int(match[2])) if match[2] else make("tichu_simple")


@dataclass(slots=True)
class _Game:
    """Rounds at one table. The log does not mark where they end."""

    env: Env
    first: int  # the file's rounds before it
    group: int
    rounds: int = 0
    standing: tuple[int, int] = (0, 0)
    names: frozenset[str] = frozenset()

    def add(self, names: Sequence[str], score: re.Match[str] | None) -> None:
        self.names = frozenset(names) or self.names
        if score:
            self.rounds += 1
            self.standing = self.standing[0] + int(score[1]), self.standing[1] + int(score[2])

    def is_decided(self) -> bool:
        limit = 1 if self.env.id == "tichu_simple" else getattr(self.env, "max_rounds", 1000)
        won = max(self.standing) >= MATCH_POINTS and self.standing[0] != self.standing[1]
        return won or self.rounds >= limit

    def has_left(self, names: Sequence[str]) -> bool:
        """Players are replaced in mid-game, but not three at once."""
        return bool(self.names) and len(set(names) - self.names) >= 3


# One round


class _Parser:
    """`steps.line` is the line that an error is about."""

    def __init__(self, lines: list[tuple[int, str]]) -> None:
        self.lines, self.rest, self.steps = lines, iter(lines), Steps()
        self.players = tuple([" ".join(line[3:].split()[:-8]) for _, line in lines[1:5]])

    def names(self) -> Sequence[str]:
        return self.players if self.lines[0][1] == words.FIRST_EIGHT else ()

    def parse(self, env: Env) -> Script:
        steps = self.steps
        steps.suit_bombs = env.id != "tichu_simple"
        self.heading("Gr.Tichukarten")
        first = [self.hand(seat, 8) for seat in range(4)]
        self.heading("Startkarten")
        hands: list[int] = []
        for seat in range(4):
            hands.append(self.hand(seat, 14))
            if twice := hands[seat] & sum(hands[:seat]):
                raise TichujaxError(f"{write_cards(twice & -twice)} is dealt twice")
            if lost := first[seat] & ~hands[seat]:
                card = write_cards(lost & -lost)
                raise TichujaxError(f"{card} is among seat {seat}'s first eight, but not here")
        self.expect("Schupfen", self.after_calls(grand=True))
        steps.pick_up()
        for seat in range(4):
            self.gifts(seat, self.after_calls())
        self.expect("Rundenverlauf", self.after_calls())
        deal = pack_deal(first + [hand & ~eight for hand, eight in zip(hands, first, strict=True)])
        script = Script(env, deal, b"", terse=True, line=self.lines[0][0], players=self.players)
        try:
            script.score = self.tricks()
        except TichujaxError as error:
            script.flaw = str(error)
        script.moves, script.move_lines = steps.finish()
        return script

    def next(self) -> str:
        for self.steps.line, line in self.rest:  # noqa: B020
            return line
        raise TichujaxError("the round breaks off before its exchange is over")

    def heading(self, word: str) -> None:
        self.expect(word, self.next())

    def expect(self, word: str, line: str) -> None:
        if line.strip("-: \t\xa0") != word:
            raise TichujaxError(f"expected the heading {word!r}, not {quote(line)}")

    def hand(self, seat: int, size: int) -> int:
        line = self.next()
        names = line[3:].split()[-size:]
        if _SEATS.get(line[:3]) != seat or len(names) < size:
            raise TichujaxError(f"expected {size} cards of seat {seat}, not {quote(line)}")
        return read_cards(names)

    def after_calls(self, grand: bool = False) -> str:
        """The next line that is neither a call nor the note of who holds a bomb."""
        while True:
            line = self.next()
            note = _NOTE.match(line)
            if note and note[1] == "Tichu":
                self.steps.tichu(int(note[2]))
            elif note and note[1].startswith("Grosses") and grand:
                self.steps.grand_tichu(int(note[2]))
            elif not line.startswith("BOMBE"):
                return line

    def gifts(self, seat: int, line: str) -> None:
        names = _GIFT.findall(line)
        if len(names) > 3:  # a player's name looks like a gift
            line = " ".join(line.split())
            for player in filter(_GIFT.search, self.players):
                line = line.replace(f"{player}:", ":").replace(f"){player} ", ") ")
            names = _GIFT.findall(line)
        if _SEATS.get(line[:3]) != seat or len(names) != 3:
            raise TichujaxError(f"expected the three gifts of seat {seat}, not {quote(line)}")
        for name in names:
            self.steps.give(seat, CARDS[name])

    def tricks(self) -> tuple[int, int]:
        steps = self.steps
        for steps.line, line in self.rest:
            seat = _SEATS.get(line[:3])
            if seat is None:
                if score := _SCORE.match(line):
                    return int(score[1]), int(score[2])
                self.remark(line)
            elif line.endswith("passt."):
                steps.logged_pass(seat)
            else:
                steps.logged_play(seat, _played(line.rpartition(":")[2]))
        raise TichujaxError("the round is cut off: it has no score")

    def remark(self, line: str) -> None:
        note, wish = _NOTE.match(line), _WISH.match(line)
        if note and note[1] == "Tichu":
            self.steps.tichu(int(note[2]))
        elif note and note[1].startswith("Drache"):
            self.steps.give_dragon(int(note[2]))
        elif note:
            raise TichujaxError(f"seat {note[2]} calls Grand Tichu too late")
        elif wish and wish[1] in _WISHES:
            self.steps.wish(_WISHES[wish[1]])
        else:
            raise TichujaxError(f"cannot read {quote(line)}")


@lru_cache(maxsize=2**12)
def _played(text: str) -> int:
    return read_cards(text.split())
