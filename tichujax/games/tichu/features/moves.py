"""Networks choose a *move*, such as a full house of nines, and then one of its *variants*.

This module groups the actions that way, and tabulates the cards that each move takes.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from tichujax.core.actions import ActionStructure
from tichujax.games.tichu.actions import ACTIONS, GRAND_TICHU, TICHU, Action, Kind
from tichujax.games.tichu.cards import PHOENIX, Ranks, low_bits

_Rank = TypeVar("_Rank", int, Ranks)


def _move(action: Action) -> Hashable:
    """Return the key of an action's move. All wishes share one, as do equally long suit bombs."""
    ranked = action.kind not in (Kind.WISH, Kind.SUIT_BOMB)
    return action.kind, len(action.ranks), action.rank if ranked else 0


def _variant(action: Action) -> Hashable:
    if action.kind == Kind.FULL_HOUSE:
        return "pair", action.ranks[-1], bool(action.wild), action.wild == action.rank
    if action.kind in (Kind.WISH, Kind.SUIT_BOMB):
        return action.kind, action.rank
    return "phoenix", action.wild


def _core(action: Action) -> Counter[int]:
    """Count the ranks that all variants of a move have in common, as if there were no Phoenix."""
    if action.kind == Kind.SUIT_BOMB:
        return Counter()
    return Counter(action.ranks[:3] if action.kind == Kind.FULL_HOUSE else action.ranks)


def _traits(action: Action) -> list[Hashable]:
    """Return the properties by which similar moves share weights."""
    ranks = [("uses", rank) for rank in _core(action)]
    return [("kind", action.kind), ("length", len(action.ranks)), *ranks]


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


@cache
def _examples() -> list[Action]:
    """Return each move's first action."""
    return [ACTIONS[i] for i in np.unique(_numbered(map(_move, ACTIONS)), return_index=True)[1]]


@cache
def structure() -> ActionStructure:
    traits = [_traits(action) for action in _examples()]
    names = dict.fromkeys(trait for own in traits for trait in own)
    shared = np.array([[name in own for name in names] for own in traits], np.float32)
    return ActionStructure(
        move_of=_numbered(map(_move, ACTIONS)),
        variant_of=_numbered(map(_variant, ACTIONS)),
        traits=shared / np.sqrt(shared.sum(1, keepdims=True)),
        wagers=(TICHU, GRAND_TICHU),
    )


class MoveTables(NamedTuple):
    """These constants describe every move, so that features are computed for all moves at once."""

    takes: np.ndarray  # uint16[4, moves]: the ranks of which a move takes 1, 2, 3 or 4 cards
    above: np.ndarray  # uint16[3, moves]: the ranks whose singles, pairs or trios outrank it
    length: np.ndarray  # int32[moves]: how many cards it plays
    is_phoenix: np.ndarray  # bool[moves]: the single Phoenix, whose rank depends on the table
    # Each is uint16[5, moves], with a move's ranks in the row of its kind, as in `_ROWS`
    rank: np.ndarray
    outranked_by: np.ndarray
    outranks: np.ndarray


_ROWS = {Kind.SINGLE: 0, Kind.PAIR: 1, Kind.TRIO: 2, Kind.FULL_HOUSE: 2, Kind.STRAIGHT: 3}
_ROWS |= {Kind.STEPS: 4, Kind.GIVE: 0}


def above(rank: _Rank) -> _Rank:
    """Return the ranks above this one. Only the low 16 bits of the result are meaningful."""
    return low_bits(16) << (rank + 1)


@cache
def tables() -> MoveTables:
    takes, higher = np.zeros((2, 4, len(_examples())), np.uint16)
    by_kind = np.zeros((3, 5, len(_examples())), np.uint16)
    for move, action in enumerate(_examples()):
        for rank, n in _core(action).items():
            takes[n - 1, move] |= (1 << rank) & low_bits(PHOENIX)
        if action.is_play and not action.is_bomb:
            higher[max(_core(action).values()) - 1, move] = above(action.rank) & low_bits(16)
        if action.kind in _ROWS:
            rank = min(action.rank, PHOENIX)  # the Dragon shares its bit
            ranks = 1 << rank, above(rank) & low_bits(16), low_bits(rank)
            by_kind[:, _ROWS[action.kind], move] = ranks
    length = [len(action.ranks) * action.is_play for action in _examples()]
    phoenix = [action[:2] == (Kind.SINGLE, PHOENIX) for action in _examples()]
    return MoveTables(takes, higher[:3], np.array(length, np.int32), np.array(phoenix), *by_kind)


def left_by(held: Sequence[Ranks]) -> list[Ranks]:
    """Return the layers of a hand after each move, with ranks as 16 bits."""
    takes = tables().takes
    untouched, padded = ~np.bitwise_or.reduce(takes), [*held, *[np.uint16(0)] * 4]
    return [
        (held[i] & untouched) | sum(padded[i + n + 1] & takes[n] for n in range(4))
        for i in range(4)
    ]
