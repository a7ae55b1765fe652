"""This module reads a position that a person types, and works out who has held which card.

A position has lines such as `hand: 2 2 5 j dr`, `partner: tichu` and `next: 7 7`.
"""

import random
import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from tichujax.core.notation import quote
from tichujax.games.tichu import text_input
from tichujax.games.tichu.cards import MAHJONG, NATURAL, RANK_NAMES, card_id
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
    """Each object stands for one card of the deck. Its `bit` is 0 until its suit is known."""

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
class Description:
    """A description holds everything that the person has typed."""

    piles: dict[str, list[Card]] = field(default_factory=dict)  # hand, dealt, gave and got
    events: list[Event] = field(default_factory=list)
    score: tuple[int, int] | None = None  # of the person's team, and of the other

    def played_by(self, seat: int) -> list[Card]:
        return [card for event in self.events if event.seat == seat for card in event.cards]


def line_error(line: int, reason: object) -> TichujaxError:
    return TichujaxError(f"line {line}: {reason}")


def read_description(text: str) -> Description:
    description = Description()
    for line, written in enumerate(text.splitlines(), 1):
        for part in written.partition("#")[0].split(";"):
            try:
                if words := text_input.words_in(part.replace(":", " ").replace("!", " ")):
                    _note(description, line, words[0], words[1:])
            except TichujaxError as error:
                raise line_error(
                    line, str(error).replace(text_input.NO_CARD, "is not a card")
                ) from None
    return description


def _note(description: Description, line: int, key: str, words: list[str]) -> None:
    if key in _SEATS:
        description.events += _events(line, _SEATS[key], words)
    elif key == "score":
        description.score = _score(words)
    elif key not in _PILES:
        raise TichujaxError(
            f"a line starts with hand, dealt, gave, got, score, me, next, partner or previous, "
            f"not {quote(key)}"
        )
    elif _PILES[key] in description.piles:
        raise TichujaxError(f"there is a line for {_PILES[key]} already")
    else:
        named = text_input.read_cards(words) if words else []
        description.piles[_PILES[key]] = [Card(c.rank, c.card, line) for c in named]


def _score(words: list[str]) -> tuple[int, int]:
    numbers = [word for word in words if word not in ("-", "to")]
    if len(numbers) != 2 or not all(re.fullmatch(r"[-+]?[0-9]{1,4}", n) for n in numbers):
        raise TichujaxError(f"the score is your team's and the other's, up to {_MOST_POINTS:,}")
    return int(numbers[0]), int(numbers[1])


def _events(line: int, seat: int, words: list[str]) -> list[Event]:
    """Return the events of one line, which may hold a call, a play and its wish."""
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
        if wish != "none" and text_input.RANKS.get(wish) not in NATURAL:
            raise TichujaxError("a wish is for a rank from 2 to A, or for none")
        wishing = Event(line, seat, Verb.WISH, number=text_input.RANKS.get(wish, 0))
        return [*(_events(line, seat, before) if before else []), wishing]
    named = text_input.read_cards([word for word in words if word != "bomb"])
    cards, wild = [Card(c.rank, c.card, line) for c in named], max(c.wild for c in named)
    return [Event(line, seat, Verb.BOMB if "bomb" in words else Verb.PLAY, cards, wild)]


# Matching the cards. A card that is named twice, as in the hand and in a play, becomes one `Card`.

_SUIT_TRIES = 500


class Holdings(NamedTuple):
    """These are the cards that each seat is known to have held."""

    dealt: list[Card]  # the person's 8 or 14; without gifts, their 14 after the exchange
    gave: list[Card]  # of those, for the next seat, the partner and the previous seat
    got: list[Card]  # the gifts from those seats, if known
    others: list[list[Card]]  # each other seat's known cards, apart from the person's gift
    has_exchange: bool  # False: play has begun, and the person has not said what the gifts were

    @property
    def is_early(self) -> bool:
        """Whether the person has yet to decide on Grand Tichu."""
        return len(self.dealt) == 8

    @property
    def cards(self) -> list[Card]:
        return [*self.dealt, *self.got, *(card for pile in self.others for card in pile)]


def holdings_of(description: Description) -> Holdings:
    """Work out who has held which card, and give every card of the description a suit."""
    dealt, gave, got = _own_cards(description)
    others = []
    for seat in range(ME):
        gift = gave[seat : seat + 1]
        for event in description.events:
            if event.seat == seat:
                event.cards = [_taken(gift, card) or card for card in event.cards]
        others.append([card for card in description.played_by(seat) if card not in gave])
        if len(others[seat]) > (room := 13 if gave else 14):
            unplayed = f", and still has your {gift[0]}" if gift else ""
            raise line_error(
                others[seat][room].line, f"seat {seat} has no card left to play{unplayed}"
            )
    first = next((event for event in description.events if event.cards), None)
    holdings = Holdings(dealt, gave, got, others, has_exchange=bool(gave) or not first)
    if first and first.seat != ME and all(card.rank != MAHJONG for card in holdings.cards):
        if len(others[first.seat]) == (13 if gave else 14):
            raise line_error(
                first.line, "the first lead is the Mah Jong's, which that seat never had"
            )
        others[first.seat].append(Card(MAHJONG, 0, first.line))
    _check_deck(holdings.cards)
    _choose_suits(description, holdings)
    return holdings


def _own_cards(description: Description) -> tuple[list[Card], list[Card], list[Card]]:
    """Return the cards that the person was dealt, gave and got."""
    piles, played = description.piles, description.played_by(ME)
    if ("hand" in piles) == ("dealt" in piles):
        raise TichujaxError("give either your hand as it is now, or your cards as they were dealt")
    gave, got = piles.get("gave", []), piles.get("got", [])
    has_begun = any(event.cards for event in description.events)
    for name, gifts in (("gave", gave), ("got", got)):
        if len(gifts) > 3 or (len(gifts) < 3 and (got or (gave and has_begun))):
            reason = f"{name} needs three cards: the next player's, your partner's, the previous's"
            raise line_error((gifts or gave or got)[0].line, reason)

    if len(gave) == 3 and not got:
        raise line_error(gave[0].line, "the exchange is over, so say what you got too")
    cards = piles["hand" if "hand" in piles else "dealt"]
    gone = [] if "dealt" in piles else played if got or has_begun else gave
    is_current = bool(gone) and len(cards) + len(gone) == 14
    whole = [*cards, *gone] if is_current else cards
    if len(whole) != 14 and (len(whole) != 8 or gave or has_begun):
        more = f", and {len(gone)} more have left your hand" if gone else ""
        line = cards[0].line if cards else 1
        raise line_error(line, f"that is {len(cards)} cards{more}, but a player gets 14")

    if "hand" in piles and got:
        held, kept = list(whole), list(whole)
        got = _all_taken(kept, got, "you got {}, but neither hold it nor have played it")
        dealt = [*kept, *gave]
    else:
        dealt, held = whole, list(whole)
        gave = _all_taken(held, gave, "you gave {}, which you did not hold")
        held += got
    if not is_current:  # else the cards of the person's plays are those in `held` already
        for event in description.events:
            if event.seat == ME:
                event.cards = _all_taken(held, event.cards, "you play {}, which you do not hold")
    return dealt, gave, got


def _taken(pile: list[Card], named: Card) -> Card | None:
    """Remove and return the card of the pile that is meant, preferring an exact match of suit."""
    fitting = [c for c in pile if c.rank == named.rank and (named.bit & ~c.bit == 0 or not c.bit)]
    if not fitting:
        return None
    pile.remove(card := max(fitting, key=lambda c: c.bit == named.bit))
    card.bit = card.bit or named.bit
    return card


def _all_taken(pile: list[Card], named: list[Card], lacking: str) -> list[Card]:
    found = {card: _taken(pile, card) for card in sorted(named, key=lambda card: not card.bit)}
    for card, match in found.items():
        if match is None:
            raise line_error(card.line, lacking.format(card))
    return [found[card] or card for card in named]


def _check_deck(cards: list[Card]) -> None:
    ranks, seen = Counter[int](), dict[int, int]()
    for card in sorted(cards, key=lambda card: card.line):
        if card.rank not in NATURAL:
            card.bit = 1 << card.rank
        if card.bit in seen:
            raise line_error(
                card.line, f"there is only one {card}, and line {seen[card.bit]} has it"
            )
        if card.bit:
            seen[card.bit] = card.line
        ranks[card.rank] += 1
        if ranks[card.rank] > 4:
            raise line_error(card.line, f"this is a fifth {RANK_NAMES[card.rank]}")


def _choose_suits(description: Description, holdings: Holdings) -> None:
    """Choose the open suits so that typed bombs are bombs, and no others arise by chance."""
    runs = [event for event in description.events if len(event.cards) >= 5]
    bombs = [event for event in runs if event.verb == Verb.BOMB]
    open_cards, rng = [card for card in holdings.cards if not card.bit], random.Random(0)
    meant = _in_suit_runs(holdings.cards) | {card for bomb in bombs for card in bomb.cards}
    held = [card for card in (*holdings.dealt, *holdings.got) if card not in holdings.gave]
    piles = [holdings.dealt, held, *(event.cards for event in runs)]
    for _ in range(_SUIT_TRIES):
        for card in open_cards:
            card.bit = 0
        wanted = {card: suit for b in bombs for suit in [rng.randrange(4)] for card in b.cards}
        for card in sorted(open_cards, key=lambda card: card not in wanted):
            taken = sum(other.bit for other in holdings.cards)
            free = [suit for suit in range(4) if not _bit(suit, card.rank) & taken]
            suit = wanted[card] if wanted.get(card) in free else rng.choice(free)
            card.bit = _bit(suit, card.rank)
        broken = [bomb for bomb in bombs if _in_suit_runs(bomb.cards) != set(bomb.cards)]
        if not broken and all(_in_suit_runs(pile) <= meant for pile in piles):
            return
    if broken:
        raise line_error(
            broken[0].line, "these cards cannot be a run in one suit, so they are no bomb"
        )


def _bit(suit: int, rank: int) -> int:
    return 1 << card_id(suit, rank)


def _in_suit_runs(pile: list[Card]) -> set[Card]:
    bits = sum(card.bit for card in pile)
    starts = ((suit, low) for suit in range(4) for low in NATURAL[:-4])
    runs = [sum(_bit(suit, low + i) for i in range(5)) for suit, low in starts]
    return {card for run in runs if run & bits == run for card in pile if card.bit & run}
