"""This module reads a position that a person types, and works out who has held which card.

A position has lines such as `hand: 2 2 5 j dr`, `partner: tichu` and `next: 7 7`. With a line such
as `cards: 5 9 0` it may start in mid-round. The cards that were played before its first typed play
are then called the *earlier* cards.
"""

import random
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tichujax.core.notation import quote
from tichujax.games.tichu import text_input
from tichujax.games.tichu.cards import MAHJONG, NATURAL, RANK_NAMES
from tichujax.games.tichu.host_cards import card_bit, in_suit_runs
from tichujax.games.tichu.text_input import Card, read_cards, read_wish
from tichujax.support.errors import TichujaxError

# The person sits last, so that the others have had their say on Grand Tichu and in the exchange.
NEXT, PARTNER, PREVIOUS, ME = range(4)

_SEATS = {"next": NEXT, "partner": PARTNER, "previous": PREVIOUS, "prev": PREVIOUS}
_SEATS |= {"me": ME, "i": ME, "you": ME}
_PILES = {name: name for name in ("hand", "dealt", "gave", "got", "gone", "unplayed")}
_PILES |= {"received": "got"}
_FACTS = "cards", "out", "wish", "score"
_PLAIN = str.maketrans(":!.\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}", "   ---")

Verb = Literal["play", "bomb", "pass", "no bomb", "tichu", "grand", "wish", "dragon"]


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

    piles: dict[str, list[Card]] = field(default_factory=dict)  # by the names in `_PILES`
    events: list[Event] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)  # where each pile or fact is
    counts: list[int] = field(default_factory=list)  # the cards that the other seats hold now
    out: list[int] = field(default_factory=list)  # seats, in the order of going out
    wish: int = 0  # a rank that is still wished for from an earlier trick
    score: tuple[int, int] = (0, 0)  # of the person's team, and of the other

    @property
    def plays(self) -> list[Event]:
        return [event for event in self.events if event.cards]

    def played_by(self, seat: int) -> list[Card]:
        return [card for event in self.events if event.seat == seat for card in event.cards]

    def error(self, key: str, reason: str) -> TichujaxError:
        return line_error(self.lines[key], reason)


def line_error(line: int, reason: object) -> TichujaxError:
    return TichujaxError(f"line {line}: {reason}")


def read_description(text: str) -> Description:
    """Read the lines. They are numbered as in an editor, or by their `;` if there is only one."""
    description, lines = Description(), [line.partition("#")[0] for line in text.splitlines()]
    for line, written in enumerate(lines[0].split(";") if len(lines) == 1 else lines, 1):
        for part in written.split(";"):
            try:
                if words := text_input.words_in(part.translate(_PLAIN)):
                    _note(description, line, *words)
            except TichujaxError as error:
                reason = str(error).replace(text_input.NO_CARD, "is not a card")
                raise line_error(line, reason) from None
    wishing = (e for e in description.plays if any(card.rank == MAHJONG for card in e.cards))
    if description.wish and (play := next(wishing, None)):  # so the wish is no earlier one
        event = Event(description.lines["wish"], play.seat, "wish", number=description.wish)
        description.events.insert(description.events.index(play) + 1, event)
        description.wish = 0
    return description


def _note(description: Description, line: int, key: str, *rest: str) -> None:
    key, words = _PILES.get(key, key), list(rest)
    if key == "table":
        raise TichujaxError("say who has played the cards on the table, as in previous: 7 7")
    if key in _SEATS and {"out", "cards", "card"} & set(words):
        raise TichujaxError("the others' counts go on one line, as in cards: 5 9 0; 0 means out")
    if key not in (*_SEATS, *_PILES, *_FACTS):
        raise TichujaxError(
            "a line starts with hand, dealt, gave, got, cards, out, gone, unplayed, wish, score, "
            f"or for a move with me, next, partner or previous, not {quote(key)}"
        )
    if not words and key != "hand":
        return
    if key in _SEATS:
        description.events += _events(line, _SEATS[key], words)
        return
    if key in description.lines and key not in ("gone", "unplayed"):
        raise TichujaxError(f"there is a line for {key} already")
    description.lines[key] = line
    if key == "score":
        description.score = _score(words)
    elif key == "cards":
        description.counts = _counts(words)
    elif key == "wish":
        description.wish = read_wish(" ".join(words))
    elif key == "out":
        if not all(_SEATS.get(word, ME) != ME for word in words):
            raise TichujaxError("out names next, partner or previous, in the order of going out")
        description.out = [_SEATS[word] for word in words]
    else:
        description.piles.setdefault(key, []).extend(read_cards(words, line=line) if words else [])


def _score(words: list[str]) -> tuple[int, int]:
    number = "([-+]?[0-9]{1,4})"
    if not (score := re.fullmatch(f"{number}(?: | ?[-/] ?| to ){number}", " ".join(words))):
        raise TichujaxError("the score is your team's and the other's, up to 9,999")
    if int(score[1]) % 5 or int(score[2]) % 5:
        raise TichujaxError("a team's score is always a multiple of 5")
    return int(score[1]), int(score[2])


def _counts(words: list[str]) -> list[int]:
    """Read the three counts, either in the order of play or each after the name of its seat."""
    seats, counts = list(range(ME)), re.split("[-/ ]+", " ".join(words))
    if words[0] in _SEATS:
        seats, counts = [_SEATS.get(word, ME) for word in words[::2]], words[1::2]
    numbers = {str(number): number for number in range(15)} | {"out": 0}
    if sorted(seats) != list(range(ME)) or len(counts) != ME or not set(counts) <= set(numbers):
        raise TichujaxError(
            "cards needs three numbers from 0 to 14: how many the next player, your partner and "
            "the previous player hold now"
        )
    return [numbers[counts[seats.index(seat)]] for seat in range(ME)]


def _events(line: int, seat: int, words: list[str]) -> list[Event]:
    """Return the events of one line, which may hold a call, a play and its wish."""
    words = [word for word in words if word not in ("play", "plays", "call", "calls", "for")]
    if not words:
        return []
    if words[0] == "grand":
        rest = words[2:] if words[1:2] == ["tichu"] else words[1:]
        return [Event(line, seat, "grand"), *_events(line, seat, rest)]
    if words[:1] == ["tichu"]:
        return [Event(line, seat, "tichu"), *_events(line, seat, words[1:])]
    if words in (["pass"], ["passes"], ["p"]):
        return [Event(line, seat, "pass")]
    if words == ["no", "bomb"]:
        return [Event(line, seat, "no bomb")]
    if "to" in words:
        if words[-1] not in _SEATS:
            raise TichujaxError("the Dragon's trick goes to me, next, partner or previous")
        return [Event(line, seat, "dragon", number=_SEATS[words[-1]])]
    if "wish" in words:
        at = words.index("wish")
        wishing = Event(line, seat, "wish", number=read_wish(" ".join(words[at + 1 :])))
        return [*_events(line, seat, words[:at]), wishing]
    cards = read_cards(words, "bomb", line=line)
    wild = max(card.wild for card in cards)
    return [Event(line, seat, "bomb" if "bomb" in words else "play", cards, wild)]


# Matching the cards. A card that is named twice, as in the hand and in a play, becomes one `Card`.

_SUIT_TRIES = 500


class Holdings(NamedTuple):
    """These are the cards that each seat is known to have held."""

    dealt: list[Card]  # the person's, as far as known; without gifts, those after the exchange
    gave: list[Card]  # of those, for the next seat, the partner and the previous seat
    got: list[Card]  # the gifts from those seats, if known
    others: list[list[Card]]  # each other seat's known cards, apart from the person's gift
    gone: list[Card]  # the earlier cards that the person remembers
    unplayed: list[Card]  # cards that some other seat still holds
    sizes: list[int]  # of the four hands before the first typed play

    @property
    def earlier(self) -> int:
        """The number of earlier cards."""
        return 56 - sum(self.sizes)

    @property
    def is_early(self) -> bool:
        """Whether the person has yet to decide on Grand Tichu."""
        return len(self.dealt) == 8 and not self.earlier

    @property
    def held(self) -> list[Card]:
        """The person's hand before the first typed play."""
        return [card for card in (*self.dealt, *self.got) if card not in (*self.gave, *self.gone)]

    @property
    def cards(self) -> list[Card]:
        """Each known card, once."""
        piles = self.dealt, self.got, *self.others, self.gone, self.unplayed
        return list(dict.fromkeys(card for pile in piles for card in pile))


def holdings_of(description: Description) -> Holdings:
    """Work out who has held which card, and give every card of the description a suit."""
    plays, piles = description.plays, description.piles
    gone, unplayed = list(piles.get("gone", [])), piles.get("unplayed", [])
    if description.wish and all(card.rank != MAHJONG for card in gone):
        gone.append(Card(MAHJONG, line=description.lines["wish"]))
    for distinct in (*piles.values(), [*(card for play in plays for card in play.cards), *gone]):
        _check_deck(distinct)
    for key, given in (("out", description.out), ("wish", description.wish), ("gone", gone)):
        if given and not description.counts:
            raise description.error(key, f"{key} needs the others' counts too, as in cards: 5 9 0")

    dealt, gave, got, spent = _own_cards(description)
    sizes, others = [14] * 4, []
    for seat in range(ME):
        gift = gave[seat : seat + 1]
        for event in plays:
            if event.seat == seat:
                event.cards = [_taken(gift, card) or card for card in event.cards]
        played = description.played_by(seat)
        if description.counts:
            sizes[seat] = description.counts[seat] + len(played)
        if description.counts and sizes[seat] > 14:
            reason = (
                f"seat {seat} has played {len(played)}, and so holds at most {14 - len(played)}"
            )
            raise description.error("cards", reason)
        others.append([card for card in played if card not in gave])
        if len(others[seat]) > (room := 13 if gave else 14):
            still = f", and still has your {gift[0]}" if gift else ""
            reason = f"seat {seat} has no card left to play{still}"
            raise line_error(others[seat][room].line, reason)
    sizes[ME] = len(dealt) + len(got) - len(gave) - len(spent) if description.counts else 14

    # A gift whose receiver has not been seen to play it may be among the gone or unplayed cards.
    open_gifts = [card for seat, card in enumerate(gave) if card not in description.played_by(seat)]
    counts = description.counts or sizes
    known = spent + [card for card in open_gifts if not counts[gave.index(card)]]
    kept = [card for card in open_gifts if sizes[gave.index(card)] == 14]
    playable = [card for card in (*spent, *open_gifts) if card not in kept]
    gone = list(dict.fromkeys([*(_taken(playable, card) or card for card in gone), *known]))
    holdable = [card for card in open_gifts if card not in gone]
    unplayed = list(dict.fromkeys([*(_taken(holdable, card) or card for card in unplayed), *kept]))

    holdings = Holdings(dealt, gave, got, others, gone, unplayed, sizes)
    leader = plays[0].seat if plays and not holdings.earlier else ME
    if leader != ME and all(card.rank != MAHJONG for card in holdings.cards):
        if len(others[leader]) == (13 if gave else 14):
            reason = "the first lead is the Mah Jong's, which that seat never had"
            raise line_error(plays[0].line, reason)
        others[leader].append(Card(MAHJONG, line=plays[0].line))
    _check_deck(holdings.cards)
    hidden = sum(sizes[:ME]) - sum(len(description.played_by(seat)) for seat in range(ME))
    for name, cards, most in (("gone", gone, holdings.earlier), ("unplayed", unplayed, hidden)):
        if len(cards) > most:
            reason = f"{len(cards)} cards are known to be {name}, but the counts allow for {most}"
            raise line_error(cards[-1].line, reason)
    _choose_suits(description, holdings)
    return holdings


def _own_cards(description: Description) -> tuple[list[Card], ...]:
    """Return the cards that the person was dealt, gave and got, and the earlier ones they got."""
    piles, played = description.piles, description.played_by(ME)
    if ("hand" in piles) == ("dealt" in piles):
        raise TichujaxError("give either your hand as it is now, or your cards as they were dealt")
    gave, got = piles.get("gave", []), piles.get("got", [])
    has_begun = bool(description.plays or description.counts)
    for name, gifts in (("gave", gave), ("got", got)):
        if len(gifts) > 3 or (len(gifts) < 3 and (got or (gave and has_begun))):
            reason = f"{name} needs three cards: the next player's, your partner's, the previous's"
            raise line_error((gifts or gave or got)[0].line, reason)

    if len(gave) == 3 and not got:
        raise line_error(gave[0].line, "the exchange is over, so say what you got too")
    cards = piles[key := "hand" if "hand" in piles else "dealt"]
    if description.counts and not cards and not played:
        raise description.error(key, "you hold no card, so you have no move to make")
    left = [] if "dealt" in piles else played if got or has_begun else gave
    may_be_short = bool(description.counts) and "hand" in piles
    is_current = len(cards) + len(left) in range(1 if may_be_short else 14, 15)
    whole = [*cards, *left] if is_current else cards
    if not is_current and len(cards) != 14 and (len(cards) != 8 or gave or has_begun):
        _check_deck([*cards, *left])
        reason = f"that is {len(cards)} cards"
        reason += f", and {len(left)} more have left your hand" if left else ""
        reason += ", but a player gets 14"
        if len(cards) + len(left) < 14 and key == "hand" and not description.counts:
            reason += "; to start in mid-round, add the others' counts, as in cards: 5 9 0"
        raise description.error(key, reason)

    spent = []
    if "hand" in piles and got:
        held, kept = list(whole), list(whole)
        spent = [card for card, match in _matched(list(whole), got).items() if not match]
        kept += (spent := spent[: 14 - len(whole)])
        got = _all_taken(kept, got, "you got {}, but neither hold it nor have played it")
        dealt = [*kept, *gave]
    else:
        dealt, held = whole, list(whole)
        gave = _all_taken(held, gave, "you gave {}, which you did not hold")
        held += got
    if not (is_current and left):  # else the cards of the person's plays are those in `held`
        for event in description.events:
            if event.seat == ME:
                event.cards = _all_taken(held, event.cards, "you play {}, which you do not hold")
    return dealt, gave, got, spent


def _taken(pile: list[Card], named: Card) -> Card | None:
    """Remove and return the card of the pile that is meant, preferring an exact match of suit."""
    fitting = [c for c in pile if c.rank == named.rank and (named.bit & ~c.bit == 0 or not c.bit)]
    if not fitting:
        return None
    pile.remove(card := max(fitting, key=lambda c: c.bit == named.bit))
    card.bit = card.bit or named.bit
    return card


def _matched(pile: list[Card], named: list[Card]) -> dict[Card, Card | None]:
    return {card: _taken(pile, card) for card in sorted(named, key=lambda card: not card.bit)}


def _all_taken(pile: list[Card], named: list[Card], lacking: str) -> list[Card]:
    found = _matched(pile, named)
    for card, match in found.items():
        if match is None:
            raise line_error(card.line, lacking.format(card))
    return [found[card] or card for card in named]


def _check_deck(cards: list[Card]) -> None:
    ranks, seen = Counter[int](), dict[int, int]()
    for card in sorted(cards, key=lambda card: card.line):
        if card.rank not in NATURAL:
            card.bit = 1 << card.rank
        if line := seen.get(card.bit):
            where = "this line has it twice" if line == card.line else f"line {line} has it"
            raise line_error(card.line, f"there is only one {card}, and {where}")
        if card.bit:
            seen[card.bit] = card.line
        ranks[card.rank] += 1
        if ranks[card.rank] > 4:
            raise line_error(card.line, f"this is a fifth {RANK_NAMES[card.rank]}")


def _choose_suits(description: Description, holdings: Holdings) -> None:
    """Choose the open suits so that typed bombs are bombs, and no others arise by chance."""
    runs = [event for event in description.events if len(event.cards) >= 5]
    bombs = [event for event in runs if event.verb == "bomb"]
    open_cards, rng = [card for card in holdings.cards if not card.bit], random.Random(0)
    meant = _in_suit_runs(holdings.cards) | {card for bomb in bombs for card in bomb.cards}
    piles = [holdings.dealt, holdings.held, *(event.cards for event in runs)]
    for _ in range(_SUIT_TRIES):
        for card in open_cards:
            card.bit = 0
        wanted = {card: suit for b in bombs for suit in [rng.randrange(4)] for card in b.cards}
        for card in sorted(open_cards, key=lambda card: card not in wanted):
            taken = sum(other.bit for other in holdings.cards)
            free = [suit for suit in range(4) if not card_bit(suit, card.rank) & taken]
            suit = wanted[card] if wanted.get(card) in free else rng.choice(free)
            card.bit = card_bit(suit, card.rank)
        broken = [bomb for bomb in bombs if _in_suit_runs(bomb.cards) != set(bomb.cards)]
        if not broken and all(_in_suit_runs(pile) <= meant for pile in piles):
            return
    if broken:
        raise line_error(
            broken[0].line, "these cards cannot be a run in one suit, so they are no bomb"
        )


def _in_suit_runs(pile: list[Card]) -> set[Card]:
    runs = in_suit_runs(sum(card.bit for card in pile))
    return {card for card in pile if card.bit & runs}
