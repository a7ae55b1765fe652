"""Whole deals that fit what a person knows, with the unseen cards placed at random."""

import random
from typing import NamedTuple

from tichujax.games.tichu.cards import CARD_IDS
from tichujax.games.tichu.piles import ranks_of
from tichujax.games.tichu.positions.holdings import Holdings
from tichujax.games.tichu.positions.words import ME

_OTHERS = range(ME)


class Guess(NamedTuple):
    """Each card is its bit."""

    hands: list[list[int]]  # by seat: before the exchange, if the position has one
    gifts: list[tuple[int, int]]  # the giver and the card, in order, as far as the person has got


def guess(holdings: Holdings, wish: int, luck: random.Random) -> Guess:
    *hands, own, got = _filled(holdings, wish, luck)
    if not holdings.has_exchange:
        return Guess([*hands, own], [])
    given = {(giver, ME): got[giver] for giver in _OTHERS}
    for taker in _OTHERS:  # any two of its cards may have come from the other two
        given |= {(giver, taker): hands[taker].pop() for giver in _OTHERS if giver != taker}
    gifts = [(giver, given[giver, (giver + on) % 4]) for giver in _OTHERS for on in (1, 2, 3)]
    for giver, card in gifts:
        hands[giver].append(card)
    return Guess([*hands, own], gifts + [(ME, card.bit) for card in holdings.gave])


def _filled(holdings: Holdings, wish: int, luck: random.Random) -> list[list[int]]:
    """The others' cards after the exchange, but for the person's gifts; `dealt`; and `got`."""
    known = *holdings.others, holdings.dealt, holdings.got
    piles = [[card.bit for card in pile] for pile in known]
    sizes = (13, 13, 13, 14, 3) if holdings.has_exchange else (14, 14, 14, 14, 0)
    seen = sum(map(sum, piles))
    unseen = [1 << card for card in CARD_IDS.values() if not seen >> card & 1]
    luck.shuffle(unseen)
    leanings = [luck.random() ** 4 + 1e-9 for _ in piles]  # one hand may have every wished card
    for card in sorted(unseen, key=lambda card: ranks_of(card) != (wish,)):
        room = [float(size - len(pile)) for size, pile in zip(sizes, piles, strict=True)]
        if wish and ranks_of(card) == (wish,):
            room = [lean * min(free, 1) for lean, free in zip(leanings, room, strict=True)]
        luck.choices(piles, room)[0].append(card)
    return piles
