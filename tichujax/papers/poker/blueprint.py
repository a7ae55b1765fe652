"""A strategy for the whole game, over buckets of hands and kinds of betting.

A *situation* is what the blueprint knows of the betting. It forgets most of how that came about.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from tichujax.papers.poker.bets import NO_MOVE, Bets, count, pick
from tichujax.papers.poker.menu import CALL, MOST_COLUMNS, Menu
from tichujax.papers.poker.ranges import Line, RangeAgent, Strategy, narrowed, normalised
from tichujax.papers.poker.variant import Board

_KINDS = 4 * MOST_COLUMNS  # of situation: a street, and the size that is faced
_DETAILS = 6, 7, 4, 4, 8  # how many values each of the others has
_ALIKE = math.prod(_DETAILS) + 1  # situations of one kind; the last stands for all that are unknown


def situation(bets: Bets, faced: Any) -> Any:
    """Its number. Files hold it, so to change it is to change their format."""
    first, turn, leader = bets.street == 0, bets.turn, bets.leader
    behind, pot = count(bets.live & -turn) - 1, pick(bets.raises > 0, bets.raised_pot, bets.pot)
    details = (
        pick(first, bets.player, _at_most(behind, 2)),
        pick(
            first,
            (bets.raiser > 0) * (count(bets.raiser - 1) + 1),
            (leader > 0) * 1 + (leader >= turn) * 1 + (leader > turn) * 1,
        ),
        _at_most(count(pick(first, bets.live & ~bets.waiting, bets.live - turn)), 3),
        _at_most(bets.raises, 3),
        pick(
            first,
            (bets.to_call <= bets.last_raise) * 1 + (2 * bets.to_call < bets.level) * 2,
            sum((pot > 2 * bets.stack >> halvings) * 1 for halvings in range(7)),
        ),
    )
    number = 0
    for detail, size in zip(details, _DETAILS, strict=True):
        number = number * size + detail
    return (bets.street * MOST_COLUMNS + faced) * _ALIKE + number


def _at_most(x: Any, most: int) -> Any:
    return pick(x > most, most, x)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Layout:
    """Each known situation has a row for each bucket. All unknown ones of a kind share theirs."""

    known: Any  # int32[n]: their numbers, rising
    first_rows: Any  # int32[situations]
    menu: Menu = field(metadata={"static": True})
    levels: int = field(metadata={"static": True})  # of the buckets
    rows: int = field(metadata={"static": True})

    @classmethod
    def of(cls, menu: Menu, levels: int, situations: np.ndarray) -> "Layout":
        known = np.union1d(situations, _unknown_like(situations)).astype(np.int32)
        ends = np.cumsum(widths := _widths(menu, levels, known))
        first_rows = np.zeros(_KINDS * _ALIKE, np.int32)
        first_rows[known] = ends - widths
        first_rows = first_rows[_unknown_like(np.arange(len(first_rows)))]
        first_rows[known] = ends - widths
        return cls(known, first_rows, menu, levels, int(ends[-1]))

    def rows_of(self, situations: np.ndarray) -> np.ndarray:
        """All rows of these, in order."""
        widths = _widths(self.menu, self.levels, situations)
        shifts = self.first_rows[situations] - (widths.cumsum() - widths)
        return np.arange(widths.sum()) + shifts.repeat(widths)

    def known_under(self, columns: np.ndarray) -> np.ndarray:
        """The known situations' numbers, once the menu's columns have moved to these."""
        faced = self.known // _ALIKE % MOST_COLUMNS
        return self.known + (columns[faced] - faced) * _ALIKE

    def general_rows(self) -> np.ndarray:
        """int[rows]: for each, the row of its bucket in the unknown situations of its kind."""
        return self.rows_of(_unknown_like(self.known))


def _unknown_like(situations: np.ndarray) -> np.ndarray:
    return situations // _ALIKE * _ALIKE + _ALIKE - 1


def _widths(menu: Menu, levels: int, situations: np.ndarray) -> np.ndarray:
    by_street = [menu.variant.num_buckets(n, levels) for n in range(menu.variant.streets)]
    return np.array(by_street)[situations // _ALIKE // MOST_COLUMNS]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Blueprint:
    layout: Layout
    table: Any  # uint8[rows, columns]: in proportion to the chances

    @property
    def menu(self) -> Menu:
        return self.layout.menu

    def strategy(self, bets: Bets, boards: list[Board]) -> Strategy:
        """Each move's chances are [boards, hands]."""
        buckets = np.stack([self.menu.variant.buckets_on(b, self.layout.levels) for b in boards])
        offers, table = np.array(self.menu.offers(bets))[:, None], np.zeros(1, np.float32)
        for faced, chance in self.menu.readings(bets).items():
            rows = self.layout.first_rows[situation(bets, faced)] + np.arange(buckets.max() + 1)
            weights = offered(self.table[rows].T, offers)
            table = table + np.float32(chance) * weights / weights.sum(0)
        return {move: table[column][buckets] for move, column in self.menu.moves(bets).items()}


def offered(weights: Any, offers: Any) -> Any:
    """float32[columns, n]: a blueprint's weights for the moves on offer. Without any, it calls."""
    least = np.float32(1e-6) * (np.arange(len(weights)) == CALL)
    return weights * (offers != NO_MOVE) + least[:, None]


class BlueprintAgent(RangeAgent):
    """Plays a blueprint throughout. A bet of another size is read as one of its neighbours."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint.menu.variant)
        self.blueprint = blueprint

    def strategy(self, line: Line) -> Strategy:
        found = self.blueprint.strategy(line.bets, [line.board])
        return {move: chances[0] for move, chances in found.items()}

    def ranges(self, line: Line, viewer: int) -> np.ndarray:
        """float[seats, hands], if all have followed the blueprint."""
        if (before := line.before) is None:
            return normalised(np.ones((self.variant.seats, len(self.variant.hands))))
        seat, strategy = before.bets.player, self.strategy(before)
        ranges = narrowed(
            self.ranges(before, viewer), seat, strategy, line.moves[-1], seat == viewer
        )
        return normalised(ranges * self.variant.unblocked(line.board))
