"""Each action has an id, a name and the ranks that it takes. No action names a suit."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.kernel import stored
from tichujax.compute.ops import lookup
from tichujax.games.tichu import cards
from tichujax.games.tichu.cards import ACE, MAHJONG, NATURAL, NUM_RANKS, PHOENIX, RANK_NAMES, Cards
from tichujax.support.errors import TichujaxError


class Kind(IntEnum):
    """The kinds of action are ordered with the plays first, and the bombs last among those."""

    SINGLE = 0
    PAIR = 1
    TRIO = 2
    FULL_HOUSE = 3
    STRAIGHT = 4
    STEPS = 5
    FOUR_BOMB = 6
    SUIT_BOMB = 7
    PASS = 8
    TICHU = 9
    GRAND_TICHU = 10
    GIVE = 11
    WISH = 12
    DRAGON_GIFT = 13


class Action(NamedTuple):
    """An action is described here in plain Python values, from which the tables are built."""

    kind: Kind
    rank: int = 0  # what ranks a play; the card given; the wish; or how many seats on a gift goes
    ranks: tuple[int, ...] = ()  # of its cards, with the Phoenix as what it stands for
    wild: int = 0  # the rank that the Phoenix stands for, if it does

    @property
    def is_play(self) -> bool:
        return self.kind <= Kind.SUIT_BOMB

    @property
    def is_bomb(self) -> bool:
        return self.kind in (Kind.FOUR_BOMB, Kind.SUIT_BOMB)

    @property
    def held(self) -> tuple[int, ...]:
        """The ranks of the cards that leave the hand, with the Phoenix counted as itself."""
        if not self.wild:
            return self.ranks
        place = len(self.ranks) - 1 - self.ranks[::-1].index(self.wild)
        return (*self.ranks[:place], PHOENIX, *self.ranks[place + 1 :])

    @property
    def name(self) -> str:
        cards = " ".join(
            RANK_NAMES[held] + (f"({RANK_NAMES[rank]})" if held != rank else "")
            for held, rank in zip(self.held, self.ranks, strict=True)
        )
        if self.is_play:
            return f"bomb {cards}" if self.is_bomb else cards
        return {
            Kind.PASS: "pass",
            Kind.TICHU: "tichu",
            Kind.GRAND_TICHU: "grand tichu",
            Kind.GIVE: f"give {cards}",
            Kind.WISH: f"wish {RANK_NAMES[self.rank] if self.rank else 'none'}",
            Kind.DRAGON_GIFT: f"dragon to {'next' if self.rank == 1 else 'previous'}",
        }[self.kind]


def _readings(kind: Kind, rank: int, ranks: tuple[int, ...]) -> Iterator[Action]:
    """Yield a combination without the Phoenix, and then with it in each possible place."""
    for wild in (0, *dict.fromkeys(rank for rank in ranks if rank != MAHJONG)):
        yield Action(kind, rank, ranks, wild)


def _runs(lengths: range, lowest: int) -> Iterator[tuple[int, ...]]:
    for length in lengths:
        for low in range(lowest, ACE - length + 2):
            yield tuple(range(low, low + length))


def _list_actions() -> Iterator[Action]:
    yield from (Action(Kind.PASS), Action(Kind.TICHU), Action(Kind.GRAND_TICHU))
    yield from (Action(Kind.GIVE, rank, (rank,)) for rank in range(NUM_RANKS))
    yield from (Action(Kind.WISH, rank) for rank in (0, *NATURAL))
    yield from (Action(Kind.DRAGON_GIFT, seats_on) for seats_on in (1, 3))
    yield from (Action(Kind.SINGLE, rank, (rank,)) for rank in range(NUM_RANKS))
    for kind, width in ((Kind.PAIR, 2), (Kind.TRIO, 3)):
        for rank in NATURAL:
            yield from _readings(kind, rank, (rank,) * width)
    for trio in NATURAL:
        for pair in NATURAL:
            if pair != trio:
                yield from _readings(Kind.FULL_HOUSE, trio, (trio,) * 3 + (pair,) * 2)
    for run in _runs(range(5, 15), MAHJONG):
        yield from _readings(Kind.STRAIGHT, run[-1], run)
    for run in _runs(range(2, 8), 2):
        yield from _readings(Kind.STEPS, run[-1], tuple(sorted(run * 2)))
    yield from (Action(Kind.FOUR_BOMB, rank, (rank,) * 4) for rank in NATURAL)
    yield from (Action(Kind.SUIT_BOMB, run[-1], run) for run in _runs(range(5, 14), 2))


ACTIONS = tuple(_list_actions())
NUM_ACTIONS = len(ACTIONS)
PASS, TICHU, GRAND_TICHU = 0, 1, 2
GIVE = 3  # plus the card's rank


def column(of: Callable[[Action], object], dtype: type = np.int32) -> np.ndarray:
    """Return an array that holds `of(action)` for each action id."""
    return np.array([of(action) for action in ACTIONS], dtype)


def _needs(action: Action) -> np.ndarray:
    counts = Counter(action.held).items()
    return cards.pack(cards.card_id(i, rank) for rank, n in counts for i in range(n))


KIND = column(lambda action: action.kind)
RANK = column(lambda action: action.rank)
LENGTH = column(lambda action: len(action.ranks))
IS_PLAY = column(lambda action: action.is_play, bool)
IS_BOMB = column(lambda action: action.is_bomb, bool)
NEEDS = column(_needs, np.uint32)  # Cards, in the form of `cards.without_suits`


class Facts(NamedTuple):
    """The rules need these facts about a traced action, so they are looked up once for a step."""

    id: Array
    kind: Array
    rank: Array
    needs: Cards


FACTS = np.column_stack([KIND, RANK, NEEDS]).astype(np.uint32)


def facts(action: Array, table: np.ndarray = FACTS) -> Facts:
    action = stored(action)
    row = stored(lookup(table, action))
    return Facts(action, row[0].astype(np.int32), row[1].astype(np.int32), row[2:])


def is_bomb(kind: Array) -> Array:
    return (kind == Kind.FOUR_BOMB) | (kind == Kind.SUIT_BOMB)


def rank_to_beat(rank: Array, before: ArrayLike) -> Array:
    """Return the table's rank after a play of this rank.

    A single Phoenix is half a rank up, which needs no room of its own: the same cards beat it as
    beat the card below.
    """
    return jnp.where(rank == PHOENIX, jnp.maximum(before, MAHJONG), rank)


def parse_action(text: str) -> int:
    """Read an action's name in any case and card order. A bare Phoenix takes its highest rank."""
    action = _actions_by_words().get(_words(text)) if isinstance(text, str) else None
    if action is None:
        raise TichujaxError(
            f"{text!r} is not a Tichu action; write for example 'pass', 'tichu', 'give 5', "
            "'wish K', '7 7', '10 J Phoenix(Q) K A' or 'bomb 5 6 7 8 9'"
        )
    return action


def _words(text: str) -> tuple[str, ...]:
    text = re.sub(r"\bph\b", "phoenix", text.lower().replace("mah jong", "mahjong"))
    return tuple(sorted(text.replace(",", " ").split()))


@cache
def _actions_by_words() -> dict[tuple[str, ...], int]:
    # Higher readings come later in the list, and so replace the lower ones.
    short = {
        _words(" ".join(RANK_NAMES[rank] for rank in action.held)): number
        for number, action in enumerate(ACTIONS)
        if action.is_play and action.kind != Kind.SUIT_BOMB
    }
    return short | {_words(action.name): number for number, action in enumerate(ACTIONS)}
