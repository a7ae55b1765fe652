"""Who is known to have had which card.

A card may be named twice, as in the hand and then in a play. Here the two become one `Card`.
"""

import random
from collections import Counter
from typing import NamedTuple

from tichujax.games.tichu.cards import MAHJONG, NATURAL, RANK_NAMES, card_id
from tichujax.games.tichu.positions.words import ME, Account, Card, Verb, fault
from tichujax.support.errors import TichujaxError

_SUIT_TRIES = 500


class Holdings(NamedTuple):
    dealt: list[Card]  # the person's 8 or 14; without gifts, their 14 after the exchange
    gave: list[Card]  # of those, for the next seat, the partner and the previous seat
    got: list[Card]  # from those seats, or none
    others: list[list[Card]]  # what each has shown, apart from the person's gift
    has_exchange: bool  # False: play has begun, and the person has not said what the gifts were

    @property
    def is_early(self) -> bool:
        """The person has yet to decide on Grand Tichu."""
        return len(self.dealt) == 8

    @property
    def cards(self) -> list[Card]:
        return [*self.dealt, *self.got, *(card for pile in self.others for card in pile)]


def holdings_of(account: Account) -> Holdings:
    """Every card of the account then has a suit."""
    dealt, gave, got = _own_cards(account)
    others = []
    for seat in range(ME):
        gift = gave[seat : seat + 1]
        for event in account.events:
            if event.seat == seat:
                event.cards = [_taken(gift, card) or card for card in event.cards]
        others.append([card for card in account.played_by(seat) if card not in gave])
        if len(others[seat]) > (room := 13 if gave else 14):
            unplayed = f", and still has your {gift[0]}" if gift else ""
            raise fault(others[seat][room].line, f"seat {seat} has no card left to play{unplayed}")
    first = next((event for event in account.events if event.cards), None)
    holdings = Holdings(dealt, gave, got, others, has_exchange=bool(gave) or not first)
    if first and first.seat != ME and all(card.rank != MAHJONG for card in holdings.cards):
        if len(others[first.seat]) == (13 if gave else 14):
            raise fault(first.line, "the first lead is the Mah Jong's, which that seat never had")
        others[first.seat].append(Card(MAHJONG, 0, first.line))
    _check_deck(holdings.cards)
    _choose_suits(account, holdings)
    return holdings


def _own_cards(account: Account) -> tuple[list[Card], list[Card], list[Card]]:
    piles, played = account.piles, account.played_by(ME)
    if ("hand" in piles) == ("dealt" in piles):
        raise TichujaxError("give either your hand as it is now, or your cards as they were dealt")
    gave, got = piles.get("gave", []), piles.get("got", [])
    has_begun = any(event.cards for event in account.events)
    for name, gifts in (("gave", gave), ("got", got)):
        if len(gifts) > 3 or (len(gifts) < 3 and (got or (gave and has_begun))):
            reason = f"{name} needs three cards: the next player's, your partner's, the previous's"
            raise fault((gifts or gave or got)[0].line, reason)

    if len(gave) == 3 and not got:
        raise fault(gave[0].line, "the exchange is over, so say what you got too")
    cards = piles["hand" if "hand" in piles else "dealt"]
    gone = [] if "dealt" in piles else played if got or has_begun else gave
    is_current = bool(gone) and len(cards) + len(gone) == 14
    whole = [*cards, *gone] if is_current else cards
    if len(whole) != 14 and (len(whole) != 8 or gave or has_begun):
        more = f", and {len(gone)} more have left your hand" if gone else ""
        line = cards[0].line if cards else 1
        raise fault(line, f"that is {len(cards)} cards{more}, but a player gets 14")

    if "hand" in piles and got:
        held, kept = list(whole), list(whole)
        got = _all_taken(kept, got, "you got {}, but neither hold it nor have played it")
        dealt = [*kept, *gave]
    else:
        dealt, held = whole, list(whole)
        gave = _all_taken(held, gave, "you gave {}, which you did not hold")
        held += got
    if not is_current:  # else the cards of the person's plays are those in `held` already
        for event in account.events:
            if event.seat == ME:
                event.cards = _all_taken(held, event.cards, "you play {}, which you do not hold")
    return dealt, gave, got


def _taken(pile: list[Card], named: Card) -> Card | None:
    """The card of the pile that is meant, which leaves it. The plainest match is the best."""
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
            raise fault(card.line, lacking.format(card))
    return [found[card] or card for card in named]


def _check_deck(cards: list[Card]) -> None:
    ranks, seen = Counter[int](), dict[int, int]()
    for card in sorted(cards, key=lambda card: card.line):
        if card.rank not in NATURAL:
            card.bit = 1 << card.rank
        if card.bit in seen:
            raise fault(card.line, f"there is only one {card}, and line {seen[card.bit]} has it")
        if card.bit:
            seen[card.bit] = card.line
        ranks[card.rank] += 1
        if ranks[card.rank] > 4:
            raise fault(card.line, f"this is a fifth {RANK_NAMES[card.rank]}")


def _choose_suits(account: Account, holdings: Holdings) -> None:
    """So that the bombs that were typed are bombs, and no others come about by chance."""
    runs = [event for event in account.events if len(event.cards) >= 5]
    bombs = [event for event in runs if event.verb == Verb.BOMB]
    open_cards, luck = [card for card in holdings.cards if not card.bit], random.Random(0)
    meant = _in_suit_runs(holdings.cards) | {card for bomb in bombs for card in bomb.cards}
    held = [card for card in (*holdings.dealt, *holdings.got) if card not in holdings.gave]
    piles = [holdings.dealt, held, *(event.cards for event in runs)]
    for _ in range(_SUIT_TRIES):
        for card in open_cards:
            card.bit = 0
        wanted = {card: suit for b in bombs for suit in [luck.randrange(4)] for card in b.cards}
        for card in sorted(open_cards, key=lambda card: card not in wanted):
            taken = sum(other.bit for other in holdings.cards)
            free = [suit for suit in range(4) if not _bit(suit, card.rank) & taken]
            suit = wanted[card] if wanted.get(card) in free else luck.choice(free)
            card.bit = _bit(suit, card.rank)
        broken = [bomb for bomb in bombs if _in_suit_runs(bomb.cards) != set(bomb.cards)]
        if not broken and all(_in_suit_runs(pile) <= meant for pile in piles):
            return
    if broken:
        raise fault(broken[0].line, "these cards cannot be a run in one suit, so they are no bomb")


def _bit(suit: int, rank: int) -> int:
    return 1 << card_id(suit, rank)


def _in_suit_runs(pile: list[Card]) -> set[Card]:
    bits = sum(card.bit for card in pile)
    starts = ((suit, low) for suit in range(4) for low in NATURAL[:-4])
    runs = [sum(_bit(suit, low + i) for i in range(5)) for suit, low in starts]
    return {card for run in runs if run & bits == run for card in pile if card.bit & run}
