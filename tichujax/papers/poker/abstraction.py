"""The few moves that a solver considers, and how it reads a bet of any other size."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from tichujax.games.holdem.state import CALLED, FOLDED, NO_MOVE
from tichujax.papers.poker.variant import Bets, Variant, pick

FOLD, CALL, ALL_IN = range(3)  # the first columns; each size has one after these
MOST_COLUMNS = 10

Sizes = tuple[tuple[float, ...], ...]  # shares of the pot, by street; the last goes on


@dataclass(frozen=True)
class Menu:
    """`offers` takes numbers or arrays. In a game with a limit, any size stands for that limit."""

    variant: Variant
    bets: Sizes = ((0.5, 1.0),)  # for a street's first raise
    raises: Sizes = ((1.0,),)
    most_raises: int = 3  # on a street, after which only all-in is left
    longest_shove: int | None = None  # in pots: a greater all-in is not offered

    @cached_property
    def sizes(self) -> tuple[float, ...]:
        return tuple(sorted({size for street in self.bets + self.raises for size in street}))

    @property
    def columns(self) -> int:
        return ALL_IN + 1 + len(self.sizes)

    def with_bets(self, street: int, *sizes: float) -> "Menu":
        bets = [_on(self.bets, other) for other in range(self.variant.streets)]
        bets[street] = tuple(sorted({*bets[street], *sizes}))
        return replace(self, bets=tuple(bets))

    def offers(self, bets: Bets) -> list[Any]:
        """The move in each column, or NO_MOVE."""
        pot, room = bets.pot + bets.to_call, bets.stack - bets.level
        raises = self._raises(bets.street, bets.raises, pot, room, bets.last_raise)
        return [pick(bets.to_call > 0, FOLDED, NO_MOVE), 0 * room + CALLED, *raises]

    def moves(self, bets: Bets) -> dict[int, int]:
        """The moves that are offered, each with its column."""
        return {move: n for n, move in enumerate(self.offers(bets)) if move != NO_MOVE}

    def readings(self, bets: Bets) -> dict[int, float]:
        """The chance that the street's last raise is read as each column; FOLD if there is none.

        This is the pseudo-harmonic mapping of Ganzfried and Sandholm (2013).
        """
        if not bets.raises:
            return {FOLD: 1.0}
        pot, made = bets.raised_pot, bets.last_raise
        offers = self._raises(bets.street, bets.raises - 1, pot, bets.stack - bets.level + made, 0)
        columns = {move: n for n, move in enumerate(offers, ALL_IN) if move != NO_MOVE}
        low = max((move for move in columns if move <= made), default=min(columns))
        high = min((move for move in columns if move >= made), default=max(columns))
        if low == high:
            return {columns[low]: 1.0}
        chance = (high - made) * (pot + low) / ((high - low) * (pot + made))
        return {columns[low]: chance, columns[high]: 1 - chance}

    def _raises(self, street: Any, raises: Any, pot: Any, room: Any, last_raise: Any) -> list[Any]:
        """From the column ALL_IN on."""
        variant, may_size = self.variant, raises < self.most_raises
        if variant.limit:
            return [0 * room + NO_MOVE, pick(may_size, variant.min_bet << street, NO_MOVE)]
        sized = []
        for size in self.sizes:
            streets = [
                sum((size in _on(sizes, n)) << n for n in range(variant.streets))
                for sizes in (self.bets, self.raises)
            ]
            listed = pick(raises == 0, *streets) >> street & 1 == 1
            chips = pot * _exact(size).numerator // _exact(size).denominator
            legal = (chips >= variant.min_bet) & (chips >= last_raise) & (chips < room)
            sized.append(pick(listed & legal & may_size, chips, NO_MOVE))
        shoves = room > 0
        if self.longest_shove is not None:
            shoves &= room <= self.longest_shove * pot
        return [pick(shoves, room, NO_MOVE), *sized]


def nearest(moves: Any, wanted: int) -> int:
    """A raise goes to the raise of the most similar size. Failing that, any move goes to a call."""
    if wanted in moves:
        return wanted
    raises = [move for move in moves if move > 0 and wanted > 0]
    return min(raises, key=lambda move: max(move / wanted, wanted / move), default=CALLED)


def _on(sizes: Sizes, street: int) -> tuple[float, ...]:
    return sizes[min(street, len(sizes) - 1)]


@cache
def _exact(size: float) -> Fraction:
    return Fraction(size).limit_denominator(100)
