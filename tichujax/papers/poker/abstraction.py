"""Action abstraction: the few bet sizes that a solver considers, and the translation of others."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Self

from tichujax.games.holdem.state import CALLED, FOLDED, NO_MOVE
from tichujax.papers.poker.variant import Bets, Ints, Variant, pick

FOLD, CALL, ALL_IN = range(3)  # a strategy's first columns; each bet size has one after these
MOST_COLUMNS = 10

Sizes = tuple[tuple[float, ...], ...]  # shares of the pot, by street; the last entry is repeated


@dataclass(frozen=True)
class ActionAbstraction:
    """The moves that a solver considers. In a limit game, any size stands for the fixed bet."""

    variant: Variant
    bets: Sizes = ((0.5, 1.0),)  # for a street's first raise
    raises: Sizes = ((1.0,),)
    most_raises: int = 3  # on a street, after which only all-in is left
    largest_all_in: int | None = None  # in pots: a greater all-in is not offered

    @cached_property
    def sizes(self) -> tuple[float, ...]:
        return tuple(sorted({size for street in self.bets + self.raises for size in street}))

    @property
    def columns(self) -> int:
        return ALL_IN + 1 + len(self.sizes)

    def with_bets(self, street: int, *sizes: float) -> Self:
        """Return this abstraction with more sizes for the first bet of a street."""
        bets = [_on(self.bets, other) for other in range(self.variant.streets)]
        bets[street] = tuple(sorted({*bets[street], *sizes}))
        return replace(self, bets=tuple(bets))

    def offers(self, bets: Bets) -> list[Ints]:
        """Return the move in each column, or NO_MOVE. The betting may hold numbers or arrays."""
        pot, behind = bets.pot + bets.to_call, bets.stack - bets.level
        raises = self._raises(bets.street, bets.raises, pot, behind, bets.last_raise)
        return [pick(bets.to_call > 0, FOLDED, NO_MOVE), 0 * behind + CALLED, *raises]

    def moves(self, bets: Bets) -> dict[int, int]:
        """Return the available moves, each with its column."""
        return {move: n for n, move in enumerate(self.offers(bets)) if move != NO_MOVE}

    def translations(self, bets: Bets) -> dict[int, float]:
        """Return the probability that the street's last raise is translated to each column.

        This is the pseudo-harmonic mapping (Ganzfried and Sandholm 2013). No raise maps to FOLD.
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
        prob = (high - made) * (pot + low) / ((high - low) * (pot + made))
        return {columns[low]: prob, columns[high]: 1 - prob}

    def _raises(
        self, street: Ints, raises: Ints, pot: Ints, behind: Ints, last_raise: Ints
    ) -> list[Ints]:
        """Return the raises in the columns from ALL_IN on."""
        variant, may_size = self.variant, raises < self.most_raises
        if variant.limit:
            return [0 * behind + NO_MOVE, pick(may_size, variant.min_bet << street, NO_MOVE)]
        sized = []
        for size in self.sizes:
            streets = [
                sum((size in _on(sizes, n)) << n for n in range(variant.streets))
                for sizes in (self.bets, self.raises)
            ]
            listed = pick(raises == 0, *streets) >> street & 1 == 1
            chips = pot * _exact(size).numerator // _exact(size).denominator
            legal = (chips >= variant.min_bet) & (chips >= last_raise) & (chips < behind)
            sized.append(pick(listed & legal & may_size, chips, NO_MOVE))
        may_go_all_in = behind > 0
        if self.largest_all_in is not None:
            may_go_all_in &= behind <= self.largest_all_in * pot
        return [pick(may_go_all_in, behind, NO_MOVE), *sized]


def nearest(moves: Collection[int], wanted: int) -> int:
    """Map a raise to the raise of the most similar size, and any other missing move to a call."""
    if wanted in moves:
        return wanted
    raises = [move for move in moves if move > 0 and wanted > 0]
    return min(raises, key=lambda move: max(move / wanted, wanted / move), default=CALLED)


def _on(sizes: Sizes, street: int) -> tuple[float, ...]:
    return sizes[min(street, len(sizes) - 1)]


@cache
def _exact(size: float) -> Fraction:
    return Fraction(size).limit_denominator(100)
