"""One round of a Brettspielwelt log."""

import re
from functools import lru_cache

from tichujax.core import Env
from tichujax.core.notation import Script, quote
from tichujax.games.tichu.cards import NATURAL
from tichujax.games.tichu.logs import words
from tichujax.games.tichu.logs.steps import Steps
from tichujax.games.tichu.logs.tch_splitting import Text
from tichujax.games.tichu.logs.words import CARDS, SEATS, read_cards, write_cards
from tichujax.games.tichu.piles import pack_deal
from tichujax.support.errors import TichujaxError

_NOTE = re.compile(r"(Tichu|Grosses\s+Tichu|Drache\s+an)\s*:\s*\(([0-3])\)")
_WISH = re.compile(r"Wunsch\s*:\s*(\S+)$")
_GIFT = re.compile(rf":\s*({words.CARD})\s*(?:-|$)")
_WISHES = {words.RANKS[rank]: rank for rank in NATURAL}


class Parser:
    """`steps.line` is the line that an error is about."""

    def __init__(self, text: Text) -> None:
        self.text, self.players = text, text.players
        self.rest, self.steps = iter(text.whole_lines), Steps()
        self.ran_out = False  # the error is that the lines end too soon

    def parse(self, env: Env) -> Script:
        steps = self.steps
        if self.text.fault:
            steps.line, reason = self.text.fault
            raise TichujaxError(reason)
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
        script = Script(
            env, deal, b"", terse=True, line=self.text.lines[0][0], players=self.players
        )
        try:
            script.score = self.tricks()
        except TichujaxError as error:
            script.flaw = str(error)
        script.moves, script.move_lines = steps.finish()
        return script

    def next(self) -> str:
        for self.steps.line, line in self.rest:  # noqa: B020
            return line
        raise self.at_the_end("the round breaks off before its exchange is over")

    def at_the_end(self, reason: str) -> TichujaxError:
        self.steps.line, self.ran_out = self.text.lines[-1][0], True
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
        if SEATS.get(line[:3]) != seat or len(names) != 3:
            raise TichujaxError(f"expected the three gifts of seat {seat}, not {quote(line)}")
        for name in names:
            self.steps.give(seat, CARDS[name])

    def tricks(self) -> tuple[int, int]:
        steps = self.steps
        for steps.line, line in self.rest:
            seat = SEATS.get(line[:3])
            if seat is None:
                if score := words.SCORE.match(line):
                    return int(score[1]), int(score[2])
                self.remark(line)
            elif line.endswith("passt."):
                steps.logged_pass(seat)
            elif ":" in line:
                steps.logged_play(seat, _played(line.rpartition(":")[2]))
            else:
                raise TichujaxError(f"expected a play or 'passt.', not {quote(line)}")
        raise self.at_the_end("the round is cut off: it has no score")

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
