"""This module reads hand histories in the PHH format, which is TOML. Its `p1` is seat 0."""

import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from tichujax.core import Env, make
from tichujax.core.notation import UNKNOWN, Damage, Lines, Script, pack_move, quote
from tichujax.games.holdem.actions import ALL_IN, CALL, FOLD
from tichujax.games.holdem.betting import MOST_PLAYERS, deepest_stack
from tichujax.games.holdem.cards import NO_CARD, NUM_CARDS, OPEN_CARDS, check_distinct, parse_cards
from tichujax.games.holdem.text import logged_move, muck_ranks
from tichujax.support.errors import TichujaxError

_FIELD = re.compile(r"""\s*["']?(variant|antes|blinds_or_straddles|starting_stacks)["']?\s*=""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*=""")
_TEXT = re.compile(r""""(?:\\.|[^"\\])*"?|'[^']*'?|#.*""")  # a string or a comment
# This matches the end of a value that a field or a title follows on the same line.
_JOINT = re.compile(
    r"""(?:[]"]|=\s*(?:[-+0-9.:]+|true|false|inf))(?=[A-Za-z_]\w*\s*=|\[[^][]+]\s*(?:#|$))"""
)
_TITLE = re.compile(r"""\s*\[\s*([\w .-]+|"[^"]*"|'[^']*')\s*\]\s*(#.*)?""")
_PLACE = re.compile(r" \(at line ([0-9]+), column [0-9]+\)")
_LONGEST = 10**6  # the most characters in a hand


class Phh:
    """The format of a `.phh` file, which holds one hand."""

    suffix = ".phh"
    family = "holdem"

    def recognises(self, line: str) -> bool:
        return "=" in line and bool(_FIELD.match(line))

    def read(self, lines: Lines) -> Iterator[Script | Damage]:
        for serial, (title, own) in enumerate(_hands(lines)):
            yield _read_hand(own, title, serial)


class Phhs(Phh):
    """The format of a `.phhs` file, which holds a TOML table for each hand."""

    suffix = ".phhs"


def _read_hand(lines: Sequence[tuple[int, str]], title: str, serial: int) -> Script | Damage:
    """Parse the lines of one hand by themselves, so that a damaged hand costs no other."""
    text, line = "\n".join(text for _, text in lines), lines[0][0]
    if len(text) > _LONGEST:
        return Damage(line, f"a hand may take {_LONGEST:,} characters")
    try:
        script = script_of(tomllib.loads(text, parse_float=Decimal), title)
    except TichujaxError as error:
        return Damage(line, str(error))
    except (ValueError, RecursionError, ArithmeticError) as error:
        if place := _PLACE.search(str(error)):
            line = lines[min(int(place[1]), len(lines)) - 1][0]
        return Damage(line, f"this is not TOML: {_PLACE.sub('', str(error))[:100]}")
    script.line, script.record = line, serial
    return script


def _hands(lines: Lines) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """Yield each hand's title and lines. A title starts a hand, and so does a repeated field."""
    name, own, seen = "", list[tuple[int, str]](), set[str]()
    for number, text in _split_joined(lines):
        title, known = _TITLE.fullmatch(text), _KEY.match(text)
        if title or (known and known[1] in seen):
            if own:
                yield name, own
            name, own, seen = title[1].strip("\"' ") if title else "", [], set()
        if known:
            seen.add(known[1])
        if not title and (own or "=" in text.partition("#")[0]):
            own.append((number, text))
    if own:
        yield name, own


def _split_joined(lines: Lines) -> Lines:
    """Split the lines on which `cat` has joined a file without a last line break to the next."""
    for number, text in lines:
        masked = _TEXT.sub(lambda x: ("#" if x[0][0] == "#" else '"') * len(x[0]), text[:_LONGEST])
        ends = [0, *(joint.end() for joint in _JOINT.finditer(masked)), len(text)]
        yield from ((number, text[start:end]) for start, end in itertools.pairwise(ends))


# From one hand's fields to a script

_ACTION = re.compile(
    r"d dh p(?P<to>[0-9]{1,2}) (?P<hole>\S+)|d db (?P<board>\S+)"
    r"|p(?P<seat>[0-9]{1,2}) (?:(?P<move>f|cc)|sm(?: (?P<shown>\S+))?"
    r"|cbr (?P<total>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?))"
)
_UNKNOWN_CARD = re.compile(r"\?[?cdhs]|[2-9TJQKA]\?")
_STREET = {count: street for street, count in enumerate(OPEN_CARDS.tolist())}
_UNITS = [Decimal(10) ** power for power in (0, 2, 3, 4, 5, 6, 7, 8, -1, -2, -3, -4)]
_FINEST, _GREATEST = Decimal("1e-8"), 10**12  # an amount's limits; finer digits are noise


def script_of(fields: Mapping[str, Any], title: str) -> Script:
    """Turn the fields of one hand into a script for the engine to replay."""
    if (variant := _field(fields, "variant")) != "NT":
        raise TichujaxError(f"the variant is {quote(variant)}, not no-limit hold'em, 'NT'")
    stacks = _amounts(fields, "starting_stacks")
    if not 2 <= (players := len(stacks)) <= MOST_PLAYERS:
        raise TichujaxError(f"hold'em is played here by 2 to {MOST_PLAYERS} players, not {players}")
    if 0 in (*stacks, min_bet := _amount("min_bet", _field(fields, "min_bet"))):
        raise TichujaxError("min_bet and every starting stack must be above 0")
    names = fields.get("players", [])
    if not isinstance(names, list) or len(names) not in (0, players):
        raise TichujaxError(f"players must name {players} seats, not {quote(names)}")
    blinds, antes, live_ante = _forced_bets(fields, stacks)
    play = _ActionLog(players, _field(fields, "actions"), live_ante)

    stakes, deepest = [*stacks, *blinds, *antes, min_bet], deepest_stack(players)
    unit = _unit([*stakes, *(total for _, _, total, _ in play.moves)], deepest)
    chips = [int(x * unit) if x.is_finite() else deepest for x in stakes]
    unknown = [seat for seat, stack in enumerate(stacks) if stack.is_infinite()]
    notes = {"hand": title, "chip": unit != 1 and float(1 / unit), "unknown_stacks": unknown}
    script = Script(
        _game(players),
        [*play.cards(), *chips, *play.mucks()],
        play.packed_moves(unit, stacks_known=not unknown),
        flaw=play.flaw([x - ante for x, ante in zip(stacks, antes, strict=True)], blinds),
        players=tuple(map(str, names)),
        notes={name: note for name, note in notes.items() if note},
    )
    if "finishing_stacks" in fields:
        ends = _amounts(fields, "finishing_stacks", players)
        gains = [
            (end - start) * unit if (start + end).is_finite() else None
            for start, end in zip(stacks, ends, strict=True)
        ]
        script.score, script.score_bounds = _score(gains, play.live, unit)
    script.cut_off = script.score is None
    return script


def _forced_bets(
    fields: Mapping[str, Any], stacks: Sequence[Decimal]
) -> tuple[list[Decimal], list[Decimal], Decimal]:
    """Return the blinds and antes by seat, and the ante that was moved into the blinds, or 0.

    A seat that is short of a trimmed ante wins only what it matched, just as with a blind.
    """
    blinds, antes = (_amounts(fields, x, len(stacks)) for x in ("blinds_or_straddles", "antes"))
    if len(stacks) == 2:  # the format lists the button's first
        blinds, antes = blinds[::-1], antes[::-1]
    if not fields.get("ante_trimming_status") or len(set(map(min, antes, stacks))) == 1:
        return blinds, antes, Decimal(0)
    if len(set(antes)) > 1:
        raise TichujaxError("unequal antes cannot be trimmed: set ante_trimming_status to false")
    return [x + antes[0].copy_sign(x) for x in blinds], [Decimal(0)] * len(antes), antes[0]


def _unit(amounts: Sequence[Decimal], deepest: int) -> Decimal:
    """Return how many of the engine's whole chips make 1 of the history's amounts."""
    known = {abs(x) for x in amounts if x.is_finite()}
    for unit in _UNITS:
        if max(known) * unit <= deepest and not any(x * unit % 1 for x in known):
            return unit
    raise TichujaxError(
        f"its amounts, up to {float(max(known)):,}, are too finely divided: a stack holds "
        f"{deepest:,} whole chips"
    )


def _score(
    gains: Sequence[Decimal | None], live: set[int], unit: Decimal
) -> tuple[list[int] | None, list[tuple[float, float]]]:
    """Return the score or, where a rake or an unknown stack hides it, the bounds of each seat's."""
    known = [gain for gain in gains if gain is not None]
    rake = -sum(known) if len(known) == len(gains) else math.inf
    if rake <= -0.5:
        raise TichujaxError(f"the stacks end with {float(sum(known) / unit):,g} more in all")
    if rake < 0.5 and not any(gain % 1 for seat, gain in enumerate(known) if seat not in live):
        whole = [math.floor(gain) for gain in known]
        parted = [seat for seat, gain in enumerate(known) if gain % 1]
        if len(parted) > 1:  # a pot was split into parts of a chip, which the first winner gets
            whole[parted[0]] -= sum(whole)
        if not sum(whole):
            return whole, []
    return None, [
        (-math.inf, math.inf)
        if gain is None
        else (math.floor(gain), math.ceil(gain) + (float(rake) if seat in live else 0))
        for seat, gain in enumerate(gains)
    ]


class _ActionLog:
    """The cards and moves that a hand's actions tell. Cards that stay unknown are NO_CARD."""

    def __init__(self, players: int, actions: object, live_ante: Decimal) -> None:
        self.hands = [[NO_CARD] * 2 for _ in range(players)]
        self.board: list[int] = []
        self.moves: list[tuple[int, int, Decimal, int]] = []  # seat, action, total and street
        self.live, self.live_ante = set(range(players)), live_ante
        self.mucked: list[int] = []  # in order
        if not isinstance(actions, list) or not all(isinstance(text, str) for text in actions):
            raise TichujaxError("actions must be a list of texts")
        for text in actions:
            if words := " ".join(text.partition("#")[0].split()):
                self._follow(words)

    def _follow(self, words: str) -> None:
        if not (match := _ACTION.fullmatch(words)):
            raise TichujaxError(f"{quote(words)} is no action of hold'em")
        if match["board"]:
            self.board += _cards(match["board"])
            if len(self.board) > 5:
                raise TichujaxError(f"{quote(words)} is past five cards: a hand has one board here")
            return
        if (seat := int(match["to"] or match["seat"]) - 1) not in range(len(self.hands)):
            raise TichujaxError(f"{quote(words)} names a player who is not at the table")
        if match["move"] or match["total"]:
            self._move(seat, match)
        elif not (cards := match["hole"] or match["shown"]):
            if seat not in self.mucked:
                self.mucked.append(seat)
        elif cards != "-":  # a dash shows the cards that were dealt
            self._see(seat, cards, dealt=bool(match["hole"]))

    def _move(self, seat: int, match: re.Match[str]) -> None:
        if (street := _STREET.get(len(self.board))) is None:
            raise TichujaxError(f"{quote(match[0])} comes before the flop is whole")
        action = {"f": FOLD, "cc": CALL}.get(match["move"], ALL_IN)  # the engine sizes it
        total = _amount("a raise", Decimal(match["total"] or 0))
        if action == ALL_IN and not total:
            raise TichujaxError(f"{quote(match[0])} raises to nothing")
        if action == ALL_IN and street == 0:
            total += self.live_ante
        self.moves.append((seat, action, total, street))
        if action == FOLD:
            self.live.discard(seat)

    def _see(self, seat: int, text: str, dealt: bool) -> None:
        cards = _cards(text)
        seen = [card for card in cards if card != NO_CARD]
        known = [card for card in dict.fromkeys(self.hands[seat]) if card not in (NO_CARD, *seen)]
        if len(cards) not in ((1, 2) if dealt else (2,)) or len(known + seen) > 2:
            raise TichujaxError(f"{quote(text)} are not the two cards of p{seat + 1}")
        self.hands[seat] = [*known, *seen, NO_CARD, NO_CARD][:2]

    def cards(self) -> list[int]:
        """Return the hands and the board. The lowest cards left stand in for unknown ones."""
        dealt = [card for hand in self.hands for card in hand] + self.board
        dealt += [NO_CARD] * (5 - len(self.board))
        check_distinct(card for card in dealt if card != NO_CARD)
        spare = (card for card in range(NUM_CARDS) if card not in dealt)
        return [next(spare) if card == NO_CARD else card for card in dealt]

    def mucks(self) -> list[int]:
        """Rank the hands at a showdown: an unseen one loses to any shown, and beats any mucked."""
        rivals = self.live if len(self.live) > 1 else ()
        unshown = [s for s in rivals if s in self.mucked or NO_CARD in self.hands[s]]
        forfeits = [seat for seat in self.mucked if seat in unshown and len(unshown) > 1]
        return muck_ranks(len(self.hands), unshown, forfeits)

    def packed_moves(self, unit: Decimal, stacks_known: bool) -> bytes:
        """Pack the moves, and flag as UNKNOWN those whose player saw what the log does not tell."""
        packed = bytearray()
        for seat, action, total, street in self.moves:
            seen = self.hands[seat] + self.board[: OPEN_CARDS[street]]
            flags = UNKNOWN if NO_CARD in seen or not stacks_known else 0
            packed += pack_move(seat, flags, action, logged_move(int(total * unit), street))
        return bytes(packed)

    def flaw(self, stacks: Sequence[Decimal], blinds: Sequence[Decimal]) -> str:
        """Say why the winner is unknown, if cards that only stand in would decide a pot."""
        if len(rivals := self.live.difference(self.mucked)) < 2:
            return ""
        if len(self.board) < 5 or NO_CARD in self.board:
            return "the hand stops before its board is dealt"
        unseen = sorted(stacks[seat] for seat in rivals if NO_CARD in self.hands[seat])
        shown = [stacks[seat] for seat in rivals if NO_CARD not in self.hands[seat]]
        if not shown:
            return "the hand stops before any is shown"
        totals = {0: max(map(abs, blinds))} | {s: total for _, _, total, s in self.moves if total}
        if len(unseen) > 1 and max(shown) < min(unseen[-2], sum(totals.values())):
            return "the hand stops before any is shown for the side pot"
        return ""


@cache
def _game(players: int) -> Env:
    return make("holdem", players=players)


def _cards(text: str) -> list[int]:
    first, *rest = map(parse_cards, _UNKNOWN_CARD.split(text))
    return [*first, *(card for cards in rest for card in (NO_CARD, *cards))]


def _field(fields: Mapping[str, Any], name: str) -> Any:
    if name not in fields:
        raise TichujaxError(f"the field {name} is missing")
    return fields[name]


def _amounts(fields: Mapping[str, Any], name: str, count: int | None = None) -> list[Decimal]:
    """Read a list of amounts. A stack may be inf for unknown, and a newcomer's blind negative."""
    values = _field(fields, name)
    if not isinstance(values, list) or count not in (None, len(values)):
        raise TichujaxError(f"{name} must be a list with an amount for each player")
    least = -_GREATEST if name == "blinds_or_straddles" else 0
    return [
        x if x == math.inf and name.endswith("stacks") else _amount(f"each of {name}", x, least)
        for x in values
    ]


def _amount(name: str, value: Any, least: int = 0) -> Decimal:
    number = type(value) is int or (type(value) is Decimal and value.is_finite())
    if not number or not least <= value <= _GREATEST:
        shown = quote(float(value) if type(value) is Decimal else value)
        raise TichujaxError(f"{name} must be a number from {least:g} to 1e+12, not {shown}")
    return Decimal(value).quantize(_FINEST) + 0  # the sum turns -0 into 0
