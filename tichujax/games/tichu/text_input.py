"""This module turns the cards that a person types into the moves that they mean."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tichujax.core.dialogue import Move
from tichujax.core.notation import quote
from tichujax.games.tichu.actions import ACTIONS, Action, Kind
from tichujax.games.tichu.cards import (
    DOG,
    DRAGON,
    MAHJONG,
    NATURAL,
    PHOENIX,
    RANK_NAMES,
    SUIT_NAMES,
    card_id,
)
from tichujax.games.tichu.host_cards import as_int, plays_by_ranks, ranks_of, readings
from tichujax.games.tichu.picture import CARD_NAMES, receivers
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.support.errors import TichujaxError

RANKS = {name.lower(): rank for rank, name in enumerate(RANK_NAMES)}
RANKS |= {"t": 10, "jack": 11, "queen": 12, "king": 13, "ace": 14}
RANKS |= {"1": MAHJONG, "ma": MAHJONG, "mj": MAHJONG, "hound": DOG, "ph": PHOENIX, "dr": DRAGON}

NO_CARD = "is neither a card nor a command; type help"

_RANK = "10|[2-9tjqka]"
_SUITED = re.compile(rf"([rgbs])({_RANK})|({_RANK})([rgbs])")
_WILD = re.compile(rf"(?:ph|phoenix)[(=]({_RANK})\)?")


class TypedCard(NamedTuple):
    """A person names a card by its rank, and may add its suit or what a Phoenix stands for."""

    rank: int
    card: int = 0  # its bit, if the suit was given
    wild: int = 0  # what a Phoenix is to stand for, if that was given


def words_in(text: str) -> list[str]:
    text = re.sub(r"mah[ -]?jongg?", "mahjong", text.lower().replace(",", " "))
    return re.sub(r"\s*([(=])\s*", r"\1", text).split()


def read_cards(words: Sequence[str]) -> list[TypedCard]:
    named = [card for word in words for card in _read_word(word)]
    if not named:
        raise TichujaxError("name some cards, such as 5 5 or 10 j q k a")
    return named


def _read_word(word: str) -> Iterator[TypedCard]:
    if word in RANKS:
        yield TypedCard(RANKS[word])
    elif match := _SUITED.fullmatch(word):
        suit, rank = SUIT_NAMES.lower().index(match[1] or match[4]), RANKS[match[2] or match[3]]
        yield TypedCard(rank, 1 << card_id(suit, rank))
    elif match := _WILD.fullmatch(word):
        yield TypedCard(PHOENIX, wild=RANKS[match[1]])
    elif re.fullmatch(f"(?:{_RANK})+", word):
        yield from (TypedCard(RANKS[rank]) for rank in re.findall(_RANK, word))
    else:
        raise TichujaxError(f"{quote(word)} {NO_CARD}")


def gifts(env: Any, state: TichuState, named: Sequence[TypedCard]) -> list[Move]:
    """Return a move for each named card, for the seats that have yet to get a gift."""
    owed = len(receivers(state))
    if len(named) > owed:
        raise TichujaxError(f"that is {len(named)} cards, and you have {owed} left to give")
    ways = _ways(state, named)
    actions = [ACTIONS.index(Action(Kind.GIVE, card.rank, (card.rank,))) for card in named]
    if not any(card.card for card in named):
        return [Move(action) for action in actions]
    default = [as_int(env.cards_of(state, np.int32(action))) for action in actions]
    chosen = max(ways, key=lambda way: sum(map(int.__eq__, way, default)))
    return list(map(Move, actions, chosen))


def play(env: Any, state: TichuState, named: Sequence[TypedCard], bomb: bool) -> Move:
    """Return the play that the named cards make.

    Where they leave a choice, prefer the highest Phoenix, no bomb, and the engine's suits.
    """
    ways = sorted({sum(way) for way in _ways(state, named)})
    ranks, wild = ranks_of(ways[0]), max(card.wild for card in named)
    spelled = " ".join(RANK_NAMES[rank] for rank in ranks)
    actions = plays_by_ranks().get(ranks, [])[::-1]
    if not actions:
        raise TichujaxError(no_combination(ranks))
    if wild and not (actions := [a for a in actions if ACTIONS[a].wild == wild]):
        raise TichujaxError(f"the Phoenix cannot be a {RANK_NAMES[wild]} in {spelled}")
    if bomb and not (actions := [a for a in actions if ACTIONS[a].is_bomb]):
        raise TichujaxError(f"{spelled} is no bomb")
    only_bombs = state.phase == Phase.BOMB
    for action in sorted(actions, key=lambda a: ACTIONS[a].is_bomb != only_bombs):
        if fitting := [way for way in ways if action in readings(way, env.full_bombs)]:
            default = as_int(env.cards_of(state, np.int32(action)))
            return Move(action, max(fitting, key=lambda way: (way & default).bit_count()))
    reason = "it is not all of one suit" if env.full_bombs else f"{env.id} has only bombs of four"
    raise TichujaxError(f"{spelled} is no bomb: {reason}")


def _ways(state: TichuState, named: Sequence[TypedCard]) -> list[tuple[int, ...]]:
    """List the ways to take the named cards from the hand, each as one bit for every card."""
    hand = as_int(state.hands[state.mover])
    exact = [card.card for card in named if card.card]
    for bit in exact:
        name = CARD_NAMES[bit.bit_length() - 1]
        if not bit & hand:
            raise TichujaxError(f"you do not hold {name}")
        if exact.count(bit) > 1:
            raise TichujaxError(f"you name {name} twice")
    held = Counter(ranks_of(hand))
    for rank, wanted in Counter(card.rank for card in named).items():
        if wanted > held[rank]:
            amount = ("no", "only one", "only two", "only three", "only four")[held[rank]]
            plural = "s" if held[rank] > 1 else ""
            raise TichujaxError(f"you hold {amount} {RANK_NAMES[rank]}{plural}")

    def choices(card: TypedCard) -> list[int]:
        bits = (1 << card_id(suit, card.rank) for suit in range(4 if card.rank in NATURAL else 1))
        return [card.card] if card.card else [bit for bit in bits if bit & hand]

    ways: list[tuple[int, ...]] = [()]
    for card in named:
        ways = [
            (*way, bit) for way, bit in itertools.product(ways, choices(card)) if bit not in way
        ]
    return ways


def no_combination(ranks: Sequence[int]) -> str:
    spelled = " ".join(RANK_NAMES[rank] for rank in ranks)
    return f"{spelled} is no combination{_what_is_amiss(ranks)}"


def _what_is_amiss(ranks: Sequence[int]) -> str:
    for rank in (DOG, DRAGON):
        if rank in ranks:
            return f": the {RANK_NAMES[rank]} is played alone"
    if len(ranks) < 5 and list(ranks) == list(range(ranks[0], ranks[0] + len(ranks))):
        return ": a straight takes five cards or more"
    if PHOENIX in ranks and len(ranks) == 4 and len(set(ranks)) == 2:
        return ": the Phoenix cannot be part of a bomb"
    return ": play a single, a pair, a trio, a full house, a straight, pair steps or a bomb"
