"""A spot is a board, a pot, two ranges and the bet sizes. This file checks spots and reads them."""

import difflib
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from tichujax.core.notation import quote
from tichujax.games.holdem.cards import HANDS, NUM_CARDS, check_distinct, parse_cards
from tichujax.records.decoding import lines_of
from tichujax.solve.spots.ranges import parse_range
from tichujax.solve.spots.tree import BetSizes, DecisionPoint
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

VERSION = 1  # of the file
_MOST_BYTES = 2**25
_NEEDED = ("board", "pot", "stack", "ranges", "bets", "raises")
_FIELDS = (*_NEEDED, "so_far", "name")

# Past these two limits, float32 cannot resolve a thousandth of the pot.
DEEPEST = 1000  # pots in a stack
_RAREST = 1e-4  # the least share of the pairs of hands, by weight, that share no card

_LEAST, _MOST = 1e-3, 1e12  # chips, or pots
_MOST_SIZES = 20
_LARGEST_BARE = 10  # pots: a plain number from here on was meant as a percentage, or as chips
_PERCENTAGE = re.compile(r"\s*([0-9]{1,6}(?:\.[0-9]+)?)\s*%\s*")


class Spot:
    """A heads-up situation on the turn or the river, in which player 0 opens each round.

    `pot` and `stack` are as at the start of this round. `bets` and `raises` are shares of the pot,
    such as 0.5 or "50%", and all-in is always offered. To start in mid-round, `so_far` lists the
    totals bet in turn, of any size, with 0 for a check.
    """

    def __init__(
        self,
        board: str | Sequence[str],
        pot: float,
        stack: float,
        ranges: Sequence[Any],
        bets: Sequence[float | str] = (0.5, 1),
        raises: Sequence[float | str] = (1,),
        so_far: Sequence[float] = (),
        name: str = "spot",
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.name, self.notes = name, dict(notes or {})
        with naming(f"spot {quote(name)}"):
            with naming("board"):
                self.board = _board(board)
            self.pot, self.stack = _amount("pot", pot), _amount("stack", stack)
            if self.stack > DEEPEST * self.pot:
                raise TichujaxError(f"stack may be {DEEPEST:,} times the pot, and no more")
            self.sizes = BetSizes(_sizes("bets", bets), _sizes("raises", raises))
            self.start = _start(DecisionPoint(self.pot, self.stack), so_far)
            self.ranges = _ranges(ranges, self.board)  # float64[2, 1326], each summing to 1

    @property
    def rivers(self) -> list[int]:
        """Return the cards that may still come."""
        return [card for card in range(NUM_CARDS) if card not in self.board and not self.on_river]

    @property
    def on_river(self) -> bool:
        return len(self.board) == 5


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Prefix the message of any error in the block with its subject."""
    try:
        yield
    except TichujaxError as error:
        raise TichujaxError(f"{subject}: {error}") from None


def unblocked(board: Sequence[int]) -> np.ndarray:
    """Return a mask of the 1,326 hands that hold no card of the board."""
    return np.asarray(~np.isin(HANDS, board).any(1))


def compatible_weight(weights: np.ndarray) -> np.ndarray:
    """Return, for each hand, the total weight of the range's hands that share no card with it."""
    by_card = np.bincount(HANDS.ravel(), weights.repeat(2), NUM_CARDS)
    return weights.sum() - by_card[HANDS].sum(1) + weights


def _board(board: str | Sequence[str]) -> tuple[int, ...]:
    cards = parse_cards(board)
    if len(cards) not in (4, 5):
        raise TichujaxError(f"a turn has 4 cards and a river 5, not {len(cards)}")
    check_distinct(cards)
    return tuple(cards)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _amount(name: str, value: Any) -> float:
    if not _is_number(value) or not _LEAST <= value <= _MOST:
        raise TichujaxError(f"{name} must be a number from {_LEAST} to 1e12, not {quote(value)}")
    return float(value)


def _sizes(name: str, sizes: object) -> tuple[float, ...]:
    if not isinstance(sizes, list | tuple) or len(sizes) > _MOST_SIZES:
        raise TichujaxError(
            f"{name} must list up to {_MOST_SIZES} fractions of the pot, like [0.5, 1], "
            f"not {quote(sizes)}"
        )
    return tuple(sorted({_size(name, size) for size in sizes}))


def _size(name: str, size: Any) -> float:
    if isinstance(size, str) and (percentage := _PERCENTAGE.fullmatch(size)):
        size = float(percentage[1]) / 100
    elif not _is_number(size):
        raise TichujaxError(
            f'each of {name} must be a share of the pot, like 0.5 or "50%", not {quote(size)}'
        )
    elif _LARGEST_BARE <= size <= _MOST:
        raise TichujaxError(
            f'{name} has {size:g}, which would be {size:g} times the pot: write "{size:g}%" for '
            f'that percentage, or "{100 * size:g}%" for so many pots'
        )
    return _amount(f"each of {name}", size)


def _start(point: DecisionPoint, so_far: object) -> DecisionPoint:
    if not isinstance(so_far, list | tuple):
        raise TichujaxError(f"so_far must list totals, like [0, 500], not {quote(so_far)}")
    for number, total in enumerate(so_far):
        checks = number == 0 and total == 0
        if not _is_number(total) or not (checks or point.theirs < total <= point.stack):
            raise TichujaxError(
                f"so_far cannot go on with {quote(total)}: after a first 0 for a check, each "
                "total is above the last, and at most the stack"
            )
        point = point.after(float(total))
    return point


def _ranges(ranges: Any, board: Sequence[int]) -> np.ndarray:
    if not isinstance(ranges, list | tuple) and not hasattr(ranges, "shape"):
        ranges = [ranges]
    if len(ranges) != 2:
        raise TichujaxError(f"ranges must list one for each of two players, not {len(ranges)}")
    both = np.zeros((2, len(HANDS)))
    for player, hands in enumerate(ranges):
        with naming(f"player {player}'s range"):
            weights = parse_range(hands) * unblocked(board)
            if not weights.any():
                raise TichujaxError("it has no hand that can be dealt beside the board")
        both[player] = weights / weights.max()
    both /= both.sum(1, keepdims=True)
    if both[0] @ compatible_weight(both[1]) < _RAREST:
        raise TichujaxError("the two ranges cannot be dealt together: their hands share a card")
    return both


def read_spots(path: str | os.PathLike[str]) -> list[Spot]:
    """Read a JSON file that holds one spot, a list of them, or {"spots": [...]}."""
    file = storage.expanded(path)
    with file.open("rb") as stream, naming(str(file)):
        content = _parsed(stream.read(_MOST_BYTES + 1))
    if isinstance(content, dict):
        storage.check_version(file, content.get("version", VERSION), VERSION)
        is_spot = any(name in content for name in _NEEDED)
        content = content.get("spots", [content] if is_spot else [])
    with naming(str(file)):
        if not isinstance(content, list) or not content:
            raise TichujaxError('it holds no spot: write {"spots": [{"board": ...}]}')
        return [_spot(fields, number) for number, fields in enumerate(content, 1)]


def _parsed(content: bytes) -> Any:
    if len(content) > _MOST_BYTES:
        raise TichujaxError(f"a file of spots may take {_MOST_BYTES >> 20} MB")
    text = "\n".join(line for _, line in lines_of(io.BytesIO(content)))
    try:
        return json.loads(text, object_pairs_hook=_once_each)
    except TichujaxError:
        raise
    except (ValueError, RecursionError) as error:
        raise TichujaxError(f"it is not JSON: {error}") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        ((twice, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise TichujaxError(f"{quote(twice)} is given twice in one object")
    return fields


def _spot(fields: object, number: int) -> Spot:
    """Build one spot. Unknown fields are kept as notes, unless they look like a misspelling."""
    if not isinstance(fields, dict):
        raise TichujaxError(f"spot {number} must be an object, not {quote(fields)}")
    name = str(number if fields.get("name") in (None, "") else fields["name"])
    with naming(f"spot {quote(name)}"):
        absent = [field for field in _FIELDS if field not in fields]
        for other in (field for field in fields if field not in _FIELDS):
            if meant := difflib.get_close_matches(other.lower(), absent, 1, 0.8):
                raise TichujaxError(f"it has {quote(other)}: did you mean {meant[0]!r}?")
        if missing := [field for field in _NEEDED if field in absent]:
            raise TichujaxError(f"it has no {' and no '.join(missing)}")
    notes = {field: value for field, value in fields.items() if field not in _FIELDS}
    given: Any = {x: fields[x] for x in _FIELDS if x in fields} | {"name": name}
    return Spot(**given, notes=notes)
