"""The lines of a position: `hand: 2 2 5 j dr`, `partner: tichu`, `next: 7 7`."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from tichujax.core.notation import quote
from tichujax.games.tichu import typed
from tichujax.games.tichu.cards import NATURAL, RANK_NAMES
from tichujax.games.tichu.picture import CARD_NAMES
from tichujax.support.errors import TichujaxError

# The person sits last, so that the others have had their say on Grand Tichu and in the exchange.
NEXT, PARTNER, PREVIOUS, ME = range(4)

_SEATS = {"next": NEXT, "partner": PARTNER, "previous": PREVIOUS, "prev": PREVIOUS}
_SEATS |= {"me": ME, "i": ME, "you": ME}
_PILES = {"hand": "hand", "dealt": "dealt", "gave": "gave", "got": "got", "received": "got"}
_MOST_POINTS = 9999


@dataclass(eq=False)
class Card:
    """One card of the deck, whose suit may not be known yet."""

    rank: int
    bit: int
    line: int

    def __str__(self) -> str:
        return CARD_NAMES[self.bit.bit_length() - 1] if self.bit else RANK_NAMES[self.rank]


class Verb(Enum):
    PLAY = auto()
    BOMB = auto()
    PASS = auto()
    NO_BOMB = auto()
    TICHU = auto()
    GRAND_TICHU = auto()
    WISH = auto()
    DRAGON_GIFT = auto()


@dataclass
class Event:
    line: int
    seat: int
    verb: Verb
    cards: list[Card] = field(default_factory=list)
    number: int = 0  # what the Phoenix stands for, the wish, or who gets the Dragon's trick


@dataclass
class Account:
    """All that was typed."""

    piles: dict[str, list[Card]] = field(default_factory=dict)  # hand, dealt, gave and got
    events: list[Event] = field(default_factory=list)
    score: tuple[int, int] | None = None  # of the person's team, and of the other

    def played_by(self, seat: int) -> list[Card]:
        return [card for event in self.events if event.seat == seat for card in event.cards]


def fault(line: int, reason: object) -> TichujaxError:
    return TichujaxError(f"line {line}: {reason}")


def read_account(text: str) -> Account:
    account = Account()
    for line, written in enumerate(text.splitlines(), 1):
        for part in written.partition("#")[0].split(";"):
            try:
                if words := typed.words_in(part.replace(":", " ").replace("!", " ")):
                    _note(account, line, words[0], words[1:])
            except TichujaxError as error:
                raise fault(line, str(error).replace(typed.NO_CARD, "is not a card")) from None
    return account


def _note(account: Account, line: int, key: str, words: list[str]) -> None:
    if key in _SEATS:
        account.events += _events(line, _SEATS[key], words)
    elif key == "score":
        account.score = _score(words)
    elif key not in _PILES:
        raise TichujaxError(
            f"a line starts with hand, dealt, gave, got, score, me, next, partner or previous, "
            f"not {quote(key)}"
        )
    elif _PILES[key] in account.piles:
        raise TichujaxError(f"there is a line for {_PILES[key]} already")
    else:
        named = typed.read_cards(words) if words else []
        account.piles[_PILES[key]] = [Card(c.rank, c.card, line) for c in named]


def _score(words: list[str]) -> tuple[int, int]:
    numbers = [word for word in words if word not in ("-", "to")]
    if len(numbers) != 2 or not all(re.fullmatch(r"[-+]?[0-9]{1,4}", n) for n in numbers):
        raise TichujaxError(f"the score is your team's and the other's, up to {_MOST_POINTS:,}")
    return int(numbers[0]), int(numbers[1])


def _events(line: int, seat: int, words: list[str]) -> list[Event]:
    """A line may hold a call, a play and its wish."""
    words = [word for word in words if word not in ("play", "plays", "call", "calls", "for")]
    if words in (["grand"], ["grand", "tichu"]):
        return [Event(line, seat, Verb.GRAND_TICHU)]
    if words[:1] == ["tichu"]:
        return [
            Event(line, seat, Verb.TICHU),
            *(_events(line, seat, words[1:]) if words[1:] else []),
        ]
    if words in (["pass"], ["passes"], ["p"]):
        return [Event(line, seat, Verb.PASS)]
    if words == ["no", "bomb"]:
        return [Event(line, seat, Verb.NO_BOMB)]
    if "to" in words:
        if words[-1] not in _SEATS:
            raise TichujaxError("the Dragon's trick goes to me, next, partner or previous")
        return [Event(line, seat, Verb.DRAGON_GIFT, number=_SEATS[words[-1]])]
    if "wish" in words:
        before, wish = words[: words.index("wish")], " ".join(words[words.index("wish") + 1 :])
        if wish != "none" and typed.RANKS.get(wish) not in NATURAL:
            raise TichujaxError("a wish is for a rank from 2 to A, or for none")
        wishing = Event(line, seat, Verb.WISH, number=typed.RANKS.get(wish, 0))
        return [*(_events(line, seat, before) if before else []), wishing]
    named = typed.read_cards([word for word in words if word != "bomb"])
    cards, wild = [Card(c.rank, c.card, line) for c in named], max(c.wild for c in named)
    return [Event(line, seat, Verb.BOMB if "bomb" in words else Verb.PLAY, cards, wild)]
