"""This module turns the events that a log reports into the moves that the engine asks for.

It tracks only the turn, on which a log's meaning depends. The engine checks the moves later.
"""

from collections.abc import Sequence

from tichujax.core.notation import ASIDE, UNKNOWN, pack_move
from tichujax.games.tichu.actions import ACTIONS, GIVE, GRAND_TICHU, PASS, TICHU, Action, Kind
from tichujax.games.tichu.cards import DOG, DRAGON, MAHJONG, NATURAL, PHOENIX
from tichujax.games.tichu.host_cards import beats, ranks_of, readings
from tichujax.games.tichu.logs.words import CARDS, write_cards
from tichujax.games.tichu.state import NOBODY
from tichujax.support.errors import TichujaxError

_GIVE_CARD = {card: GIVE + ranks_of(card)[0] for card in CARDS.values()}
_WISH = {rank: ACTIONS.index(Action(Kind.WISH, rank)) for rank in (0, *NATURAL)}
_GIFT = {seats_on: ACTIONS.index(Action(Kind.DRAGON_GIFT, seats_on)) for seats_on in (1, 3)}
_IS_BOMB = [action.is_bomb for action in ACTIONS]
_PASSES = [pack_move(seat, 0, PASS, 0) for seat in range(4)]
# _NEXT[seats][seat]: the first of a set of seats that comes after `seat`
_NEXT = [
    [
        next((s & 3 for s in range(seat + 1, seat + 5) if seats >> (s & 3) & 1), seat)
        for seat in range(4)
    ]
    for seats in range(16)
]
_OVER = {0, 1, 2, 4, 8, 0b0101, 0b1010}  # the sets of seats with cards at which a round ends


class Transcriber:
    """A transcriber takes a round's events in order. Set `line` to each event's line first."""

    def __init__(self, suit_bombs: bool = True, sizes: Sequence[int] = (14,) * 4) -> None:
        self.line = 0
        self.owner = NOBODY  # the seat that made the top play
        self.turn = NOBODY
        self.suit_bombs = suit_bombs
        self._sizes = list(sizes)
        self._in = sum(1 << seat for seat in range(4) if sizes[seat])  # the seats with cards
        self._table = 0  # the top play's cards
        self._top, self._to_beat = PASS, MAHJONG  # its lowest reading, and the rank to beat
        self._moves: list[bytes] = []
        self._lines: list[int] = []
        self._wish_at = NOBODY  # the move that a logged wish would replace
        self._phoenix: tuple[int, bytes, int] | None = None  # index, low move, high rank

        self._grand: set[int] = set()
        self._calls: dict[int, tuple[int, int]] = {}  # by seat: before which move, and its line
        self._last_play = 0  # its place among the moves
        self._fresh = [True] * 4  # whether each seat has yet to play a card
        self._just_opened = NOBODY  # the seat whose first play is the last play or pass

    @property
    def over(self) -> bool:
        return self._in in _OVER

    @property
    def all_passed(self) -> bool:
        return self.turn == self.owner != NOBODY

    @property
    def gift_owed(self) -> bool:
        return self._table == 1 << DRAGON and self._in not in (0b0101, 0b1010)

    @property
    def owner_is_out(self) -> bool:
        return self.owner != NOBODY and self.is_out(self.owner)

    @property
    def next_leader(self) -> int:
        """The seat that leads if all pass on the top play."""
        return _NEXT[self._in][self.owner] if self.owner_is_out else self.owner

    def is_out(self, seat: int) -> bool:
        return not self._in >> seat & 1

    def is_beaten_by(self, action: int) -> bool:
        """Return whether the action beats the top play, in which an open Phoenix counts as low."""
        return beats(ACTIONS[action], ACTIONS[self._top], self._to_beat)

    def finish(self) -> tuple[bytes, Sequence[int]]:
        """Return the packed moves, and the line of each followed by the current line."""
        for seat, (before, line) in sorted(self._calls.items(), key=lambda x: x[1])[::-1]:
            # Unless an ordinary move follows, the call leaves the questions for a bomb open.
            flags = self._moves[before][1] & ASIDE if before < len(self._moves) else ASIDE
            self._moves.insert(before, pack_move(seat, flags, TICHU, 0))
            self._lines.insert(before, line)
        return b"".join(self._moves), (*self._lines, self.line)

    # Calls and the exchange

    def grand_tichu(self, seat: int) -> None:
        if seat in self._calls:
            raise TichujaxError(f"seat {seat} calls Grand Tichu after Tichu")
        self._grand.add(seat)

    def tichu(self, seat: int) -> None:
        if seat in self._grand:
            raise TichujaxError(f"seat {seat} calls Tichu after Grand Tichu")
        if seat in self._calls:
            return
        if not self._fresh[seat] and seat != self._just_opened:
            raise TichujaxError(f"seat {seat} calls Tichu too late, after playing a card")
        before = len(self._moves) if self._wish_at == NOBODY else self._wish_at
        if self.over or not self._fresh[seat]:  # the site can log a call just after the play
            before = self._last_play
        self._calls[seat] = before, self.line

    def pick_up(self) -> None:
        """Add the four Grand Tichu decisions, once all of those calls are known."""
        for seat in range(4):
            self._add(pack_move(seat, 0, GRAND_TICHU if seat in self._grand else PASS, 0))
        self._calls = {seat: (len(self._moves), line) for seat, (_, line) in self._calls.items()}

    def give(self, seat: int, card: int) -> None:
        self._add(pack_move(seat, 0, _GIVE_CARD[card], card))

    # Tricks

    def play(self, seat: int, cards: int, wish_flags: int = 0, meant: int | None = None) -> None:
        """Add a play. `meant` is its action, if the source says what the Phoenix stands for."""
        plays = readings(cards, self.suit_bombs) if meant is None else (meant,)
        if not plays:
            raise TichujaxError(f"{write_cards(cards) or 'no card'} is not a combination")
        action, flags = plays[-1], 0
        if not _IS_BOMB[action]:
            if self.turn == self.owner:
                self.take()
            elif self._phoenix and ACTIONS[action].rank <= self._phoenix[2]:
                self._moves[self._phoenix[0]] = self._phoenix[1]
        elif self.owner != NOBODY and (seat != self.turn or seat == self.owner):
            flags = ASIDE

        self._just_opened = seat if self._fresh[seat] else NOBODY
        self._fresh[seat], self._last_play, self._phoenix = False, len(self._moves), None
        if len(plays) > 1:  # read the Phoenix high, but keep the low move in case the next needs it
            low = pack_move(seat, 0, plays[0], cards)
            self._phoenix = len(self._moves), low, ACTIONS[action].rank
        self._add(pack_move(seat, flags, action, cards))

        self._sizes[seat] -= cards.bit_count()
        if self._sizes[seat] <= 0:
            self._in &= ~(1 << seat)
        self.owner, self._table, self._top, self._wish_at = seat, cards, plays[0], NOBODY
        if cards != 1 << PHOENIX:  # The same cards beat a single Phoenix as beat the card below.
            self._to_beat = ACTIONS[self._top].rank
        self.turn = seat if self._in in _OVER else _NEXT[self._in | 1 << seat][seat]
        if cards == 1 << DOG:
            self.take()
        elif cards & 1 << MAHJONG and not self.over:
            self._wish_at = len(self._moves)
            self._add(pack_move(seat, wish_flags, _WISH[0], 0))

    def pass_turn(self, seat: int, known: bool = True) -> None:
        self._just_opened = self._wish_at = NOBODY
        self._add(_PASSES[seat] if known else pack_move(seat, UNKNOWN, PASS, 0))
        if self.owner != NOBODY:
            self.turn = _NEXT[self._in | 1 << self.owner][seat]

    def pass_until(self, seat: int, known: bool = True) -> None:
        """Add passes until the turn reaches `seat` or the table's owner."""
        while self.turn not in (seat, self.owner):
            self.pass_turn(self.turn, known)

    def decline(self, seat: int) -> None:
        """Add the seat's refusal to bomb out of turn, which logs leave out."""
        self._add(pack_move(seat, ASIDE, PASS, 0))

    def take(self) -> None:
        """Clear the table, so that a bomb from now on is a lead."""
        self.owner = self.turn = NOBODY
        self._table, self._phoenix, self._to_beat = 0, None, MAHJONG

    def wish(self, rank: int) -> None:
        if self._wish_at != NOBODY:
            self._moves[self._wish_at] = pack_move(self.owner, 0, _WISH[rank], 0)
            self._lines[self._wish_at], self._wish_at = self.line, NOBODY
        elif not (self.over and self._table & 1 << MAHJONG):
            raise TichujaxError("a wish that does not follow the Mah Jong")

    def give_dragon(self, receiver: int, flags: int = 0) -> None:
        if not self.gift_owed:
            raise TichujaxError("a Dragon's trick is given away, but none is owed")
        if (seats_on := (receiver - self.owner) & 3) not in _GIFT:
            raise TichujaxError(f"seat {self.owner} gives the Dragon's trick to the wrong team")
        self._add(pack_move(self.owner, flags, _GIFT[seats_on], 0))
        self.take()

    def guess_dragon(self) -> None:
        """Give the Dragon's trick to the next seat, and mark that decision as unknown."""
        self.give_dragon((self.owner + 1) & 3, UNKNOWN)

    # A .tch log can leave it open whether a trick was taken.

    def logged_play(self, seat: int, cards: int, meant: int | None = None) -> None:
        """Add a logged play. If a trick's winner is out, the next leader's bomb is a lead."""
        abandoned = self.all_passed and self.owner_is_out
        if abandoned and seat == self.next_leader and not self.gift_owed:
            self.take()
        self.play(seat, cards, meant=meant)

    def logged_pass(self, seat: int) -> None:
        """Add a logged pass, unless it only takes the trick or comes after the round's end."""
        if self.over:
            return
        if seat == self.turn == self.owner and self._in >> seat & 1:
            self._just_opened = NOBODY
            if not self.gift_owed:
                self.take()
        else:
            self.pass_turn(seat)

    def _add(self, move: bytes) -> None:
        self._moves.append(move)
        self._lines.append(self.line)
