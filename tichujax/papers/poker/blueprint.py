"""A strategy for the whole game, over buckets of hands and kinds of betting.

A *situation* is what the blueprint knows of the betting. It forgets most of how that came about.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.games.holdem.state import NO_MOVE
from tichujax.papers.poker.abstraction import CALL, MOST_COLUMNS, Menu
from tichujax.papers.poker.ranges import Line, RangeAgent, Strategy, narrowed, normalised
from tichujax.papers.poker.sampling import by_column, drawn, uniform
from tichujax.papers.poker.variant import Bets, Board, Variant, count, pick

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


CONTINUATIONS = 4  # the blueprint; and the blueprint with folds, calls or raises made likelier
_BIAS = 5.0
_RUNOUTS = 4  # for each card that can come next, if another follows it


class Cards(NamedTuple):
    """All that matters of some deals."""

    buckets: Any  # int32[deals, streets, seats]
    strengths: Any  # int32[deals, seats]: at a showdown


class Position(NamedTuple):
    """Of n hands in play."""

    bets: Bets
    faced: Any  # the column of the street's last raise, or FOLD

    def after(self, menu: Menu, columns: Array) -> "Position":
        offers = menu.offers(self.bets)
        move = apart(lambda: sum((columns == n) * offer for n, offer in enumerate(offers)))
        bets = self.bets.after(move)
        return Position(bets, (bets.raises > 0) * jnp.where(move > 0, columns, self.faced))

    def row(self, layout: Layout, cards: Cards, deals: Array) -> Array:
        number, seat = apart(lambda: (situation(*self), self.bets.player))
        bucket = lookup(cards.buckets, deals, self.bets.street, seat)
        return lookup(layout.first_rows, number) + bucket


def winnings(bets: Bets, strengths: Array, seat: Array) -> Array:
    """float32[n]: the seat's chips, once the betting is over. `strengths` is [n, seats]."""
    shown = [jnp.where(bets.is_live(s), x, -1) for s, x in enumerate(strengths.T)]
    best = reduce(jnp.maximum, shown)
    winners = sum((x == best) * 1 for x in shown)
    each = (
        (x == best) * bets.pot / winners - paid for x, paid in zip(shown, bets.paid, strict=True)
    )
    return sum((seat == s) * chips for s, chips in enumerate(each))  # type: ignore[return-value]


def played_out(
    blueprint: Blueprint, start: Position, cards: Cards, deals: Array, luck: Array, styles: Any = 0
) -> Bets:
    """`styles` has two bits for each seat: its continuation."""
    menu, streets = blueprint.menu, blueprint.menu.variant.streets
    kinds = np.minimum(np.arange(menu.columns), CALL + 1) + 1  # the continuation that favours each

    def move(so_far: tuple[Position, Any]) -> tuple[Position, Any]:
        now, number = so_far
        over = now.bets.street >= streets
        inside = now.bets._replace(street=jnp.minimum(now.bets.street, streets - 1))
        rows = apart(now._replace(bets=inside).row, blueprint.layout, cards, deals)
        offers, style = jnp.stack(apart(menu.offers, inside)), styles >> 2 * now.bets.player & 3
        weights = offered(by_column(blueprint.table, rows, menu.columns), offers)
        weights = apart(lambda: weights * jnp.where(style == kinds[:, None], _BIAS, 1))
        columns = apart(lambda: drawn(weights, uniform(luck, number)))
        moved = apart(lambda: now.after(menu, columns))
        return jax.tree.map(lambda old, new: jnp.where(over, old, new), now, moved), number + 1

    last, _ = jax.lax.while_loop(lambda x: (x[0].bets.street < streets).any(), move, (start, 0))
    return last.bets


def deal(
    variant: Variant,
    levels: int,
    board: Board,
    ranges: np.ndarray,
    seats: Sequence[int],
    count: int,
    random: np.random.Generator,
    gone: Sequence[int] = (),
) -> tuple[np.ndarray, Cards]:
    """int[count, seats] hands, in proportion to the ranges of these `seats`; and their `Cards`.

    Any other seat gets some hand that means nothing. The cards in `gone` are out of the deck.
    """
    boards = _runouts(variant, board, gone, random)
    words, hands = (1 << variant.hands).sum(1), np.zeros((0, variant.seats + 1), int)
    ranges = ranges * variant.unblocked([*board, *gone])
    for _ in range(20):  # ranges that hardly ever fit together get fewer different deals
        tried = np.zeros((count, variant.seats + 1), int)
        tried[:, -1] = random.integers(len(boards), size=count)
        taken, fits = (1 << boards).sum(1)[tried[:, -1]], np.ones(count, bool)
        for seat in seats:
            counts = random.multinomial(count, ranges[seat] / ranges[seat].sum())
            tried[:, seat] = random.permutation(np.arange(len(words)).repeat(counts))
            fits &= words[tried[:, seat]] & taken == 0
            taken |= words[tried[:, seat]]
        if len(hands := np.vstack([hands, tried[fits]])) >= count:
            break
    hands = np.resize(hands if len(hands) else tried, tried.shape)
    hands, runout = hands[:, :-1], hands[:, -1:]

    buckets = np.zeros((count, variant.streets, variant.seats), np.int32)
    for street, shown in enumerate(variant.open_cards):
        if shown >= len(board):
            tables = [variant.buckets_on(tuple(b[:shown]), levels) for b in boards.tolist()]
            buckets[:, street] = np.stack(tables)[runout, hands]
    strengths = np.stack([variant.strengths_on(tuple(b)) for b in boards.tolist()])
    return hands, Cards(buckets, strengths[runout, hands])


def _runouts(
    variant: Variant, board: Board, gone: Sequence[int], random: np.random.Generator
) -> np.ndarray:
    """int[n, cards]: whole boards, in which every card comes equally often."""
    left = random.permutation(np.setdiff1d(range(variant.num_cards), [*board, *gone]))
    if not (missing := variant.open_cards[-1] - len(board)):
        return np.array([board], int)
    rows = []
    for _ in range(_RUNOUTS if missing > 1 else 1):
        shifts = random.choice(len(left), missing, replace=False)
        rows += [[*board, *left[(n + shifts) % len(left)]] for n in range(len(left))]
    return np.array(rows)
