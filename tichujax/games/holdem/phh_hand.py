"""From the fields of one hand in the PHH format to a script. `p1` is seat 0."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from tichujax.core import Env, make
from tichujax.core.notation import UNKNOWN, Script, pack_move, quote
from tichujax.games.holdem.actions import ALL_IN, CALL, FOLD
from tichujax.games.holdem.betting import MOST_CHIPS
from tichujax.games.holdem.cards import NO_CARD, NUM_CARDS, OPEN_CARDS, check_distinct, parse_cards
from tichujax.games.holdem.notation import logged_move
from tichujax.support.errors import TichujaxError

_ACTION = re.compile(
    r"d dh p(?P<to>[0-9]) (?P<hole>\S+)|d db (?P<board>\S+)"
    r"|p(?P<seat>[0-9]) (?:(?P<move>f|cc)|cbr (?P<total>[0-9]+\.?[0-9]*)|sm(?: (?P<shown>\S+))?)"
)
_STREET = {count: street for street, count in enumerate(OPEN_CARDS.tolist())}
_CENTS = 100

Amount = int | Decimal


def script_of(fields: Mapping[str, Any], title: str) -> Script:
    if (variant := _field(fields, "variant")) != "NT":
        raise TichujaxError(f"the variant is {quote(variant)}, not no-limit hold'em, 'NT'")
    stacks = _amounts(fields, "starting_stacks")
    if not 2 <= (players := len(stacks)) <= 6:
        raise TichujaxError(f"hold'em is played here by 2 to 6 players, not {players}")
    blinds, antes = (_amounts(fields, name, players) for name in ("blinds_or_straddles", "antes"))
    if players == 2:  # the format lists the button's first
        blinds, antes = blinds[::-1], antes[::-1]
    if fields.get("ante_trimming_status") and len(set(map(min, antes, stacks))) > 1:
        raise TichujaxError("unequal antes are dead money here, and cannot be trimmed")
    if 0 in (*stacks, min_bet := _amount("min_bet", _field(fields, "min_bet"))):
        raise TichujaxError("min_bet and every starting stack must be above 0")

    play = _Play(players, _field(fields, "actions"))
    stakes = [*stacks, *blinds, *antes, min_bet]
    unit = _CENTS if any(x % 1 for x in [*stakes, *(move[2] for move in play.moves)]) else 1
    score = None
    if "finishing_stacks" in fields:
        finishing = _whole_stacks(_amounts(fields, "finishing_stacks", players), unit)
        score = [end - _chips(start, unit) for start, end in zip(stacks, finishing, strict=True)]
        if sum(score):
            raise TichujaxError(
                f"the stacks end with {sum(score) / unit:+,g} in all, and no rake is taken here"
            )
    names = fields.get("players", [])
    if not isinstance(names, list) or len(names) not in (0, players):
        raise TichujaxError(f"players must name {players} seats, not {quote(names)}")
    return Script(
        _game(players),
        [*play.cards(), *(_chips(x, unit) for x in stakes), *map(int, play.mucks())],
        play.packed_moves(unit),
        score,
        flaw=play.flaw(),
        cut_off=score is None,
        players=tuple(map(str, names)),
        notes=({"hand": title} if title else {}) | ({"chip": 1 / unit} if unit > 1 else {}),
    )


class _Play:
    """What a hand's actions tell. Cards that stay unknown are NO_CARD."""

    def __init__(self, players: int, actions: Any) -> None:
        self.hands = [[NO_CARD] * 2 for _ in range(players)]
        self.board: list[int] = []
        self.moves: list[tuple[int, int, Amount, int]] = []  # seat, action, total and street
        self.live, self.mucked = set(range(players)), set[int]()
        if not isinstance(actions, list) or not all(isinstance(text, str) for text in actions):
            raise TichujaxError("actions must be a list of texts")
        for text in actions:
            if words := " ".join(text.partition("#")[0].split()):
                self._follow(words)

    def _follow(self, words: str) -> None:
        if not (match := _ACTION.fullmatch(words)):
            raise TichujaxError(f"{quote(words)} is no action of hold'em")
        if match["board"]:
            self.board += parse_cards(match["board"])
            if len(self.board) > 5:
                raise TichujaxError(f"{quote(words)} makes a board of more than five cards")
            return
        if (seat := int(match["to"] or match["seat"]) - 1) not in range(len(self.hands)):
            raise TichujaxError(f"{quote(words)} names a player who is not at the table")
        if match["move"] or match["total"]:
            self._move(seat, match)
        elif not (cards := match["hole"] or match["shown"]):
            self.mucked.add(seat)
        elif cards != "-":  # which shows what was dealt
            self._see(seat, cards)

    def _move(self, seat: int, match: re.Match[str]) -> None:
        if len(self.board) not in _STREET:
            raise TichujaxError(f"{quote(match[0])} comes before the flop is whole")
        action = {"f": FOLD, "cc": CALL}.get(match["move"], ALL_IN)  # the engine names a raise
        total = _amount("a raise", Decimal(match["total"])) if action == ALL_IN else 0
        if action == ALL_IN and not total:
            raise TichujaxError(f"{quote(match[0])} raises to nothing")
        self.moves.append((seat, action, total, _STREET[len(self.board)]))
        if action == FOLD:
            self.live.discard(seat)

    def _see(self, seat: int, text: str) -> None:
        seen = parse_cards(text.replace("??", ""))
        known = [card for card in dict.fromkeys(self.hands[seat]) if card not in (NO_CARD, *seen)]
        if len(seen) + text.count("??") != 2 or len(known + seen) > 2:
            raise TichujaxError(f"{quote(text)} are not the two cards of p{seat + 1}")
        self.hands[seat] = [*known, *seen, NO_CARD, NO_CARD][:2]

    def cards(self) -> list[int]:
        """The hands and the board. The lowest cards left stand in for those that are unknown."""
        dealt = [card for hand in self.hands for card in hand] + self.board
        dealt += [NO_CARD] * (5 - len(self.board))
        check_distinct(card for card in dealt if card != NO_CARD)
        spare = (card for card in range(NUM_CARDS) if card not in dealt)
        return [next(spare) if card == NO_CARD else card for card in dealt]

    def mucks(self) -> list[bool]:
        """A hand that nobody saw cannot have won a showdown."""
        unshown = [s in self.mucked or NO_CARD in hand for s, hand in enumerate(self.hands)]
        return [x and seat in self.live and len(self.live) > 1 for seat, x in enumerate(unshown)]

    def packed_moves(self, unit: int) -> bytes:
        """Nothing can be learned from the moves of a player whose cards are unknown."""
        flags = [UNKNOWN * (NO_CARD in hand) for hand in self.hands]
        return b"".join(
            pack_move(seat, flags[seat], action, logged_move(_chips(total, unit), street))
            for seat, action, total, street in self.moves
        )

    def flaw(self) -> str:
        if len(self.live) > 1 and len(self.board) < 5:
            return "the hand stops before its board is dealt"
        return "the hand stops before any is shown" if sum(self.mucks()) == len(self.live) else ""


@cache
def _game(players: int) -> Env:
    return make("holdem", players=players)


def _field(fields: Mapping[str, Any], name: str) -> Any:
    if name not in fields:
        raise TichujaxError(f"the field {name} is missing")
    return fields[name]


def _amounts(fields: Mapping[str, Any], name: str, count: int | None = None) -> list[Amount]:
    values = _field(fields, name)
    if not isinstance(values, list) or count not in (None, len(values)):
        raise TichujaxError(f"{name} must be a list with an amount for each player")
    return [_amount(f"each of {name}", value) for value in values]


def _amount(name: str, value: Any) -> Amount:
    number = type(value) is int or (type(value) is Decimal and value.is_finite())
    if not number or not 0 <= value <= 6 * MOST_CHIPS:
        shown = quote(float(value) if type(value) is Decimal else value)
        raise TichujaxError(f"{name} must be a number from 0 to {MOST_CHIPS:,}, not {shown}")
    return value


def _chips(amount: Amount, unit: int) -> int:
    if amount * unit % 1 or amount * unit > MOST_CHIPS:
        raise TichujaxError(
            f"{float(amount):,} is not up to {MOST_CHIPS:,} whole chips or, in a hand with "
            "fractions, hundredths"
        )
    return int(amount * unit)


def _whole_stacks(stacks: Sequence[Amount], unit: int) -> list[int]:
    """Where a pot was split into parts of a chip, the first of its winners gets those parts."""
    whole = [math.floor(stack * unit) for stack in stacks]
    if parted := [seat for seat, stack in enumerate(stacks) if stack * unit % 1]:
        whole[parted[0]] += round(sum(stacks) * unit) - sum(whole)
    return whole
