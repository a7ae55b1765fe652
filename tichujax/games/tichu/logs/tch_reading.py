"""This module splits a .tch log into rounds, parses each, and groups the rounds into games."""

import itertools
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from tichujax.core import make
from tichujax.core.notation import CutOff, Damage, Lines, Script, quote
from tichujax.games.tichu.cards import NATURAL
from tichujax.games.tichu.host_cards import check_dealt_once, pack_deal
from tichujax.games.tichu.logs import words
from tichujax.games.tichu.logs.transcriber import Transcriber
from tichujax.games.tichu.logs.words import CARDS, RULES_MARKER, SEATS, read_cards, write_cards
from tichujax.support.errors import TichujaxError

# Splitting the lines into rounds

MAX_LINE = 1000  # characters
MAX_ROUND = 1000  # lines that are not blank

_OPENING = re.compile(r"--\s*Gr\.\s*Tichukarten\s*--")
_PLAY = re.compile(rf"\([0-3]\).*:(\s*{words.CARD})+$")
_OF_A_ROUND = re.compile(r"\(|Tichu\s*:|Grosses|Schupfen|BOMBE|Wunsch|Drache|Ergebnis")
_GARBLED_SCORE = re.compile(r"Ergebnis(?![\s:0-9-]*$)")


@dataclass
class _RoundText:
    """This holds a round's lines up to its score, stripped and without the blank ones."""

    marker: str = ""  # the last line before it that belongs to no round
    lines: list[tuple[int, str]] = field(default_factory=list)
    fault: tuple[int, str] | None = None  # the first faulty line, and the reason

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
        """The lines that are sure to be whole. Without a score, the last may be half a play."""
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
        """Return a checksum of the first cards, which tells games apart even across files."""
        cards = [card for _, line in self.lines[1:5] for card in line.split()[-8:]]
        return zlib.crc32(" ".join(cards).encode())

    def take_marker(self) -> str:
        """Remove the stray text after a round without a score, and return the marker in it."""
        marker = ""
        while True:
            line = self.lines[-1][1]
            marker = line if words.RULES_MARKER.search(line) else marker
            if len(self.lines) == 1 or _OF_A_ROUND.match(line) or words.HEADING.search(line):
                return marker
            marker = marker or line
            self.lines.pop()

    def closed(self, stray: int) -> "_RoundText":
        """Mark the round as damaged if `stray` is the line of a play after its score."""
        if stray:
            self.fault = self.fault or (stray, "a move after the end of the round")
        return self


def _split(lines: Lines) -> Iterator[_RoundText]:
    text = _RoundText()
    inside = False  # whether the line lies between a round's heading and its score
    marker, stray = "", 0  # since the last score: other text, and the line of a first play
    for number, line in lines:
        line = line.strip()
        if not line:
            continue
        is_move = inside and line[0] == "(" and "--" not in line
        if is_move and len(line) <= MAX_LINE and len(text.lines) < MAX_ROUND:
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
                text, inside, marker, stray = _RoundText(marker), True, "", 0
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
    """Split off a round's heading that `cat` has joined to the end of the file before it."""
    if "Tichukarten" not in line or not (opening := _OPENING.search(line)):
        return [line]
    before = line[: opening.start()].rstrip("-").strip()
    return [before, words.FIRST_EIGHT] if before else [words.FIRST_EIGHT]


# Parsing one round

_NOTE = re.compile(r"(Tichu|Grosses\s+Tichu|Drache\s+an)\s*:\s*\(([0-3])\)")
_WISH = re.compile(r"Wunsch\s*:\s*(\S+)$")
_GIFT = re.compile(rf":\s*({words.CARD})\s*(?:-|$)")
_WISHES = {words.RANKS[rank]: rank for rank in NATURAL}


class _RoundParser:
    """A parser reads one round. After an error, `transcriber.line` is the line at fault."""

    def __init__(self, text: _RoundText) -> None:
        self.text, self.players = text, text.players
        self.rest, self.transcriber = iter(text.whole_lines), Transcriber()
        self.ran_out = False  # the error is that the lines end too soon

    def parse(self, env: Any) -> Script:
        transcriber = self.transcriber
        if self.text.fault:
            transcriber.line, reason = self.text.fault
            raise TichujaxError(reason)
        transcriber.suit_bombs = env.full_bombs
        self.heading("Gr.Tichukarten")
        first = [self.hand(seat, 8) for seat in range(4)]
        self.heading("Startkarten")
        hands: list[int] = []
        for seat in range(4):
            hands.append(self.hand(seat, 14))
            check_dealt_once(hands, write_cards)
            if lost := first[seat] & ~hands[seat]:
                card = write_cards(lost & -lost)
                raise TichujaxError(f"{card} is among seat {seat}'s first eight, but not here")
        self.expect("Schupfen", self.after_calls(grand=True))
        transcriber.pick_up()
        for seat in range(4):
            self.gifts(seat, self.after_calls())
        self.expect("Rundenverlauf", self.after_calls())
        deal = pack_deal(first + [hand & ~eight for hand, eight in zip(hands, first, strict=True)])
        script = Script(
            env, deal, b"", terse=True, line=self.text.lines[0][0], players=self.players
        )
        try:
            script.score = self.tricks()
        except TichujaxError as error:
            script.flaw = str(error)
        script.moves, script.move_lines = transcriber.finish()
        return script

    def next(self) -> str:
        for self.transcriber.line, line in self.rest:  # noqa: B020
            return line
        raise self.at_the_end("the round breaks off before its exchange is over")

    def at_the_end(self, reason: str) -> TichujaxError:
        self.transcriber.line, self.ran_out = self.text.lines[-1][0], True
        return TichujaxError(reason)

    def heading(self, word: str) -> None:
        self.expect(word, self.next())

    def expect(self, word: str, line: str) -> None:
        if line.strip("-: \t\xa0") != word:
            raise TichujaxError(f"expected the heading {word!r}, not {quote(line)}")

    def hand(self, seat: int, size: int) -> int:
        line = self.next()
        names = line[3:].split()[-size:]
        if SEATS.get(line[:3]) != seat or len(names) < size:
            raise TichujaxError(f"expected {size} cards of seat {seat}, not {quote(line)}")
        return read_cards(names)

    def after_calls(self, grand: bool = False) -> str:
        """Return the next line that is neither a call nor the note of who holds a bomb."""
        while True:
            line = self.next()
            note = _NOTE.match(line)
            if note and note[1] == "Tichu":
                self.transcriber.tichu(int(note[2]))
            elif note and note[1].startswith("Grosses") and grand:
                self.transcriber.grand_tichu(int(note[2]))
            elif not line.startswith("BOMBE"):
                return line

    def gifts(self, seat: int, line: str) -> None:
        names = _GIFT.findall(line)
        if len(names) > 3:  # a player's name looks like a gift
            line = " ".join(line.split())
            for player in filter(_GIFT.search, self.players):
                line = line.replace(f"{player}:", ":").replace(f"){player} ", ") ")
            names = _GIFT.findall(line)
        if SEATS.get(line[:3]) != seat or len(names) != 3:
            raise TichujaxError(f"expected the three gifts of seat {seat}, not {quote(line)}")
        for name in names:
            self.transcriber.give(seat, CARDS[name])

    def tricks(self) -> tuple[int, int]:
        transcriber = self.transcriber
        for transcriber.line, line in self.rest:
            seat = SEATS.get(line[:3])
            if seat is None:
                if score := words.SCORE.match(line):
                    return int(score[1]), int(score[2])
                self.remark(line)
            elif line.endswith("passt."):
                transcriber.logged_pass(seat)
            elif ":" in line:
                transcriber.logged_play(seat, _played(line.rpartition(":")[2]))
            else:
                raise TichujaxError(f"expected a play or 'passt.', not {quote(line)}")
        raise self.at_the_end("the round is cut off: it has no score")

    def remark(self, line: str) -> None:
        note, wish = _NOTE.match(line), _WISH.match(line)
        if note and note[1] == "Tichu":
            self.transcriber.tichu(int(note[2]))
        elif note and note[1].startswith("Drache"):
            self.transcriber.give_dragon(int(note[2]))
        elif note:
            raise TichujaxError(f"seat {note[2]} calls Grand Tichu too late")
        elif wish and wish[1] in _WISHES:
            self.transcriber.wish(_WISHES[wish[1]])
        else:
            raise TichujaxError(f"cannot read {quote(line)}")


@lru_cache(maxsize=2**12)
def _played(text: str) -> int:
    return read_cards(text.split())


# Grouping the rounds into games


def read(lines: Lines) -> Iterator[Script | Damage]:
    """Yield a script for each round, or a `Damage` that says why it cannot be read."""
    game = None
    texts = itertools.pairwise(itertools.chain(_split(lines), [None]))
    for serial, (text, following) in enumerate(texts):
        assert text
        try:
            game = game or _Game(text, serial)
        except TichujaxError as error:
            yield Damage(text.lines[0][0], f"the marker before this round: {error}", serial)
            continue
        record = game.first if game.env.id == "tichu_match" else serial
        number, standing, parser = game.rounds, game.standing, _RoundParser(text)
        game.add(text)
        is_last = not (following and game.goes_on_with(following))
        try:
            script = parser.parse(game.env)
        except TichujaxError as error:
            kind = CutOff if is_last and parser.ran_out else Damage
            yield kind(parser.transcriber.line, str(error), record).naming(text.players, 4)
        else:
            script.number, script.standing, script.group = number, standing, game.group
            script.record, script.cut_off = record, is_last and parser.ran_out
            yield script
        game = None if is_last else game


class _Game:
    """A game collects the rounds played at one table, since a log does not mark where they end."""

    def __init__(self, text: _RoundText, first: int) -> None:
        self.rules, number = _rules(text.marker)
        self.env: Any = make(self.rules)
        if number not in (None, 1):  # apart from its match, a round stands for itself
            self.env, number = self.env.notation.round_game(), None
        self.numbered = number is not None
        self.first = first  # how many rounds of the file come before this game
        self.group = text.fingerprint()
        self.rounds, self.standing = 0, (0, 0)  # these count only rounds with a score
        self.texts = 0
        self.names: frozenset[str] = frozenset()

    def add(self, text: _RoundText) -> None:
        self.names = frozenset(text.players) or self.names
        self.texts += 1
        if score := text.score:
            self.rounds += 1
            self.standing = self.standing[0] + score[0], self.standing[1] + score[1]

    def goes_on_with(self, text: _RoundText) -> bool:
        if self.is_decided():
            return False
        if self.numbered:
            return _rules(text.marker) == (self.rules, self.texts + 1)
        # On the site players are replaced in mid-game, but not three at once. Ours never are.
        newcomers = len(set(text.players) - self.names) if self.names else 0
        return not text.marker and newcomers < (3 if self.env.id == "tichu" else 1)

    def is_decided(self) -> bool:
        limit = getattr(self.env, "max_rounds", 1000 if self.env.full_id == "tichu" else 1)
        won = max(self.standing) >= self.env.target and self.standing[0] != self.standing[1]
        return won or self.rounds >= limit


def _rules(marker: str) -> tuple[str, int | None]:
    """Return the game that a marker names, as `make` reads it, and the round's number if any."""
    if not (match := RULES_MARKER.search(marker)):
        return "tichu", None
    numbered = match["round"] and match["game"] == "tichu_match"
    rules = f"{match['game']}:{','.join(match['options'].split())}"
    return rules, int(match["round"]) if numbered else None
