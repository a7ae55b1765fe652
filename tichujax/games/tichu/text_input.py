"""This module turns the cards that a person types into the moves that they mean."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tichujax.core.dialogue import Move
from tichujax.core.notation import quote
from tichujax.games.tichu.actions import ACTIONS, GIVE
from tichujax.games.tichu.cards import (
    DOG,
    DRAGON,
    MAHJONG,
    NATURAL,
    PHOENIX,
    RANK_NAMES,
    SUIT_NAMES,
)
from tichujax.games.tichu.host_cards import as_int, card_bit, plays_by_ranks, ranks_of, readings
from tichujax.games.tichu.picture import CARD_NAMES, receivers
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.support.errors import TichujaxError

RANKS = {name.lower(): rank for rank, name in enumerate(RANK_NAMES)}
RANKS |= {"t": 10, "jack": 11, "queen": 12, "king": 13, "ace": 14}
RANKS |= {"1": MAHJONG, "ma": MAHJONG, "mj": MAHJONG, "hound": DOG, "ph": PHOENIX, "dr": DRAGON}

NO = ("pass", "p", "no", "n", "none", "decline", "no grand tichu", "no bomb")
NO_CARD = "is neither a card nor a command; type help"

_RANK = "10|[2-9tjqka]"
_SUITED = re.compile(rf"([rgbs])({_RANK})|({_RANK})([rgbs])")
_WILD = re.compile(rf"(?:ph|phoenix)[(=]({_RANK})\)?")


@dataclass(eq=False)
class Card:
    """A person names a card by its rank, and may add its suit or what a Phoenix stands for."""

    rank: int
    bit: int = 0  # 0 until its suit is known
    wild: int = 0  # what a Phoenix is to stand for, if that was given
    line: int = 0  # where a position names it

    def __str__(self) -> str:
        return CARD_NAMES[self.bit.bit_length() - 1] if self.bit else RANK_NAMES[self.rank]


def words_in(text: str) -> list[str]:
    text = re.sub(r"mah[ -]?jongg?", "mahjong", text.lower().replace(",", " "))
    return re.sub(r"\s*([(=])\s*", r"\1", text).split()


def read_wish(text: str) -> int:
    """Return the rank that is wished for, or 0 for none."""
    if text not in NO and RANKS.get(text) not in NATURAL:
        raise TichujaxError("wish for a rank from 2 to A, or for none")
    return RANKS.get(text, 0)


def read_cards(words: Sequence[str], *fillers: str, line: int = 0) -> list[Card]:
    """Return the cards that the words name, of which the `fillers` are skipped."""
    named = [card for word in words if word not in fillers for card in _read_word(word)]
    if not named:
        raise TichujaxError("name some cards, such as 5 5 or 10 j q k a")
    return [replace(card, line=line) for card in named]


def _read_word(word: str) -> Iterator[Card]:
    if word in RANKS:
        yield Card(RANKS[word])
    elif match := _SUITED.fullmatch(word):
        suit, rank = SUIT_NAMES.lower().index(match[1] or match[4]), RANKS[match[2] or match[3]]
        yield Card(rank, card_bit(suit, rank))
    elif match := _WILD.fullmatch(word):
        yield Card(PHOENIX, wild=RANKS[match[1]])
    elif re.fullmatch(f"(?:{_RANK})+", word):
        yield from (Card(RANKS[rank]) for rank in re.findall(_RANK, word))
    else:
        raise TichujaxError(f"{quote(word)} {NO_CARD}")


def gifts(env: Any, state: TichuState, named: Sequence[Card]) -> list[Move]:
    """Return a move for each named card, for the seats that have yet to get a gift."""
    owed = len(receivers(state))
    if len(named) > owed:
        raise TichujaxError(f"that is {len(named)} cards, and you have {owed} left to give")
    ways = _ways(state, named)
    actions = [GIVE + card.rank for card in named]
    if not any(card.bit for card in named):
        return [Move(action) for action in actions]
    default = [as_int(env.cards_of(state, np.int32(action))) for action in actions]
    chosen = max(ways, key=lambda way: sum(map(int.__eq__, way, default)))
    return list(map(Move, actions, chosen))


def play(env: Any, state: TichuState, named: Sequence[Card], bomb: bool) -> Move:
    """Return the play that the named cards make.

    Where they leave a choice, prefer the highest Phoenix, no bomb, and the engine's suits.
    """
    ways = sorted({sum(way) for way in _ways(state, named)})
    plays = plays_of(ways, max(card.wild for card in named), bomb, env.full_bombs)
    action = min(plays, key=lambda a: ACTIONS[a].is_bomb != (state.phase == Phase.BOMB))
    default = as_int(env.cards_of(state, np.int32(action)))
    return Move(action, max(plays[action], key=lambda way: (way & default).bit_count()))


def plays_of(ways: Sequence[int], wild: int, bomb: bool, suit_bombs: bool) -> dict[int, list[int]]:
    """Map each play that may be meant, highest first, to the sets of cards in `ways` that make it.

    All those sets have the same ranks. If no play fits, the error says why.
    """
    ranks = ranks_of(ways[0])
    spelled = " ".join(RANK_NAMES[rank] for rank in ranks)
    if not (actions := plays_by_ranks().get(ranks, [])[::-1]):
        raise TichujaxError(f"{spelled} is no combination: {_what_is_amiss(ranks)}")
    if wild and not (actions := [a for a in actions if ACTIONS[a].wild == wild]):
        raise TichujaxError(f"the Phoenix cannot be a {RANK_NAMES[wild]} in {spelled}")
    if bomb and not (actions := [a for a in actions if ACTIONS[a].is_bomb]):
        raise TichujaxError(f"{spelled} is no bomb")
    plays = {a: fit for a in actions if (fit := [x for x in ways if a in readings(x, suit_bombs)])}
    if not plays:
        reason = "it is not all of one suit" if suit_bombs else "this game has only bombs of four"
        raise TichujaxError(f"{spelled} is no bomb: {reason}")
    return plays


def _ways(state: TichuState, named: Sequence[Card]) -> list[tuple[int, ...]]:
    """List the ways to take the named cards from the hand, each as one bit for every card."""
    hand = as_int(state.hands[state.mover])
    exact = [card.bit for card in named]
    for card in named:
        if card.bit & ~hand:
            raise TichujaxError(f"you do not hold {card}")
        if card.bit and exact.count(card.bit) > 1:
            raise TichujaxError(f"you name {card} twice")
    held = Counter(ranks_of(hand))
    for rank, wanted in Counter(card.rank for card in named).items():
        if wanted > held[rank]:
            amount = ("no", "only one", "only two", "only three", "only four")[held[rank]]
            plural = "s" if held[rank] > 1 else ""
            raise TichujaxError(f"you hold {amount} {RANK_NAMES[rank]}{plural}")

    ways: list[tuple[int, ...]] = [()]
    for card in named:
        suits = range(4 if card.rank in NATURAL else 1)
        bits = [card.bit] if card.bit else [card_bit(suit, card.rank) for suit in suits]
        ways = [(*way, bit) for way in ways for bit in bits if bit & hand and bit not in way]
    return ways


def _what_is_amiss(ranks: Sequence[int]) -> str:
    for rank in (DOG, DRAGON):
        if rank in ranks:
            return f"the {RANK_NAMES[rank]} is played alone"
    if len(ranks) < 5 and list(ranks) == list(range(ranks[0], ranks[0] + len(ranks))):
        return "a straight takes five cards or more"
    if PHOENIX in ranks and len(ranks) == 4 and len(set(ranks)) == 2:
        return "the Phoenix cannot be part of a bomb"
    return "play a single, a pair, a trio, a full house, a straight, pair steps or a bomb"
