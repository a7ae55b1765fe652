"""A blueprint is a strategy for the whole game, in a card and an action abstraction.

It has a row for each abstract state of the betting and each bucket of hands. An abstract state has
imperfect recall: it forgets most of how the betting came about. This file also samples deals and
rolls them out by the blueprint.
"""

import math
from collections.abc import Sequence
from dataclasses import field
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.core import Struct
from tichujax.games.holdem.state import NO_MOVE
from tichujax.papers.poker.abstraction import CALL, MOST_COLUMNS, ActionAbstraction
from tichujax.papers.poker.ranges import Line, RangeAgent, Strategy, bayes_update, normalised
from tichujax.papers.poker.sampling import by_column, drawn, uniform
from tichujax.papers.poker.variant import Bets, Board, Ints, Variant, count, pick

CONTINUATIONS = 4  # the blueprint itself, or biased toward folding, calling or raising
_BIAS = 5.0  # the factor on the probability of the favoured moves
_RUNOUTS = 4  # boards for each card that can come next, if another follows it

_KINDS = 4 * MOST_COLUMNS  # a kind of abstract state is a street and the bet size that is faced
_DETAILS = 6, 7, 4, 4, 8  # how many values each further feature of an abstract state has
_ALIKE = math.prod(_DETAILS) + 1  # abstract states of one kind; the last stands for unknown ones


def abstract_state(bets: Bets, faced: Ints) -> Ints:
    """Return the number of the betting's abstract state. Stored blueprints depend on it.

    Besides the street and the size faced, it holds the position, the last raiser, the number of
    opponents, the number of raises, and the price of a call or the size of the pot.
    """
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


def _at_most(x: Ints, most: int) -> Ints:
    return pick(x > most, most, x)


class Layout(Struct):
    """Where each abstract state's rows start, one for each bucket. Unknown states share rows."""

    known: np.ndarray  # int32[n]: the numbers of the known abstract states, rising
    first_rows: np.ndarray  # int32[abstract states]
    abstraction: ActionAbstraction = field(metadata={"static": True})
    levels: int = field(metadata={"static": True})  # of the buckets
    rows: int = field(metadata={"static": True})

    @classmethod
    def of(
        cls, abstraction: ActionAbstraction, levels: int, abstract_states: np.ndarray
    ) -> "Layout":
        known = np.union1d(abstract_states, _unknown_like(abstract_states)).astype(np.int32)
        ends = np.cumsum(widths := _widths(abstraction, levels, known))
        first_rows = np.zeros(_KINDS * _ALIKE, np.int32)
        first_rows[known] = ends - widths
        first_rows = first_rows[_unknown_like(np.arange(len(first_rows)))]
        first_rows[known] = ends - widths
        return cls(known, first_rows, abstraction, levels, int(ends[-1]))

    def rows_of(self, abstract_states: np.ndarray) -> np.ndarray:
        """Return all rows of these abstract states, in order."""
        widths = _widths(self.abstraction, self.levels, abstract_states)
        shifts = self.first_rows[abstract_states] - (widths.cumsum() - widths)
        return np.arange(widths.sum()) + shifts.repeat(widths)

    def known_under(self, columns: np.ndarray) -> np.ndarray:
        """Return the known states' numbers after the abstraction's columns move to these."""
        faced = self.known // _ALIKE % MOST_COLUMNS
        return self.known + (columns[faced] - faced) * _ALIKE

    def general_rows(self) -> np.ndarray:
        """Return, for each row, its bucket's row in the unknown state of the same kind."""
        return self.rows_of(_unknown_like(self.known))


def _unknown_like(abstract_states: np.ndarray) -> np.ndarray:
    return abstract_states // _ALIKE * _ALIKE + _ALIKE - 1


def _widths(abstraction: ActionAbstraction, levels: int, abstract_states: np.ndarray) -> np.ndarray:
    variant = abstraction.variant
    by_street = [variant.num_buckets(n, levels) for n in range(variant.streets)]
    return np.array(by_street)[abstract_states // _ALIKE // MOST_COLUMNS]


class Blueprint(Struct):
    """A strategy for the whole abstract game, quantised to bytes."""

    layout: Layout
    table: np.ndarray  # uint8[rows, columns]: proportional to the probabilities

    @property
    def abstraction(self) -> ActionAbstraction:
        return self.layout.abstraction

    def buckets_on(self, board: Board) -> np.ndarray:
        return self.abstraction.variant.buckets_on(board, self.layout.levels)

    def strategy(self, bets: Bets, buckets: np.ndarray) -> Strategy:
        """Return each move's probability in each of these buckets, with the last bet translated."""
        offers, table = np.array(self.abstraction.offers(bets))[:, None], np.zeros(1, np.float32)
        for faced, prob in self.abstraction.translations(bets).items():
            first = self.layout.first_rows[abstract_state(bets, faced)]
            rows = first + np.arange(buckets.max() + 1)
            weights = offered(self.table[rows].T, offers)
            table = table + np.float32(prob) * weights / weights.sum(0)
        columns = self.abstraction.moves(bets)
        return {move: table[column][buckets] for move, column in columns.items()}


def offered(weights: Any, offers: Any) -> Any:
    """Mask a blueprint's weights, [columns, n], to the available moves, with a call as fallback."""
    least = np.float32(1e-6) * (np.arange(len(weights)) == CALL)
    return weights * (offers != NO_MOVE) + least[:, None]


class BlueprintAgent(RangeAgent):
    """An agent that plays a blueprint throughout, and translates bets of other sizes."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint.abstraction.variant)
        self.blueprint = blueprint

    def strategy(self, line: Line) -> Strategy:
        return self.blueprint.strategy(line.bets, self.blueprint.buckets_on(line.board))

    def ranges(self, line: Line, viewer: int) -> np.ndarray:
        """Return the ranges, float[seats, hands], if all seats have followed the blueprint."""
        if (before := line.before) is None:
            return normalised(np.ones((self.variant.seats, len(self.variant.hands))))
        seat, strategy = before.bets.player, self.strategy(before)
        earlier = self.ranges(before, viewer)
        ranges = bayes_update(earlier, seat, strategy, line.moves[-1], seat == viewer)
        return normalised(ranges * self.variant.unblocked(line.board))


class Cards(NamedTuple):
    """The buckets and the showdown strengths of a batch of deals."""

    buckets: Any  # int32[deals, streets, seats]
    strengths: Any  # int32[deals, seats]: at a showdown


class Position(NamedTuple):
    """The betting in a batch of hands, with the abstract size that each seat to act faces."""

    bets: Bets
    faced: Ints  # the column of the street's last raise, or FOLD

    def after(self, abstraction: ActionAbstraction, columns: Array) -> "Position":
        offers = abstraction.offers(self.bets)
        move = apart(lambda: sum((columns == n) * offer for n, offer in enumerate(offers)))
        bets = self.bets.after(move)
        return Position(bets, (bets.raises > 0) * jnp.where(move > 0, columns, self.faced))

    def row(self, layout: Layout, cards: Cards, deals: Array) -> Array:
        number, seat = apart(lambda: (abstract_state(*self), self.bets.player))
        bucket = lookup(cards.buckets, deals, self.bets.street, seat)
        return lookup(layout.first_rows, number) + bucket


def winnings(bets: Bets, strengths: Array, seat: Array) -> Array:
    """Return the seat's chips once the betting is over, given the strengths, [n, seats]."""
    shown = [jnp.where(bets.is_live(s), x, -1) for s, x in enumerate(strengths.T)]
    best = reduce(jnp.maximum, shown)
    winners = sum((x == best) * 1 for x in shown)
    each = ((x == best) * bets.pot / winners - bets.paid[s] for s, x in enumerate(shown))
    return sum((seat == s) * chips for s, chips in enumerate(each))  # type: ignore[return-value]


def roll_out(
    blueprint: Blueprint,
    start: Position,
    cards: Cards,
    deals: Array,
    hash_key: Array,
    continuations: Ints = 0,
) -> Bets:
    """Roll hands out to their end. `continuations` has two bits for each seat's choice."""
    abstraction, streets = blueprint.abstraction, blueprint.abstraction.variant.streets
    # For each column, the continuation that favours it
    kinds = np.minimum(np.arange(abstraction.columns), CALL + 1) + 1

    def move(carry: tuple[Position, Ints]) -> tuple[Position, Ints]:
        now, number = carry
        over = now.bets.street >= streets
        inside = now.bets._replace(street=jnp.minimum(now.bets.street, streets - 1))
        rows = apart(now._replace(bets=inside).row, blueprint.layout, cards, deals)
        offers = jnp.stack(apart(abstraction.offers, inside))
        continuation = continuations >> 2 * now.bets.player & 3
        weights = offered(by_column(blueprint.table, rows, abstraction.columns), offers)
        weights = apart(lambda: weights * jnp.where(continuation == kinds[:, None], _BIAS, 1))
        columns = apart(lambda: drawn(weights, uniform(hash_key, number)))
        moved = apart(lambda: now.after(abstraction, columns))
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
    """Sample hands, int[count, seats], from the ranges of `seats`, and their `Cards`.

    Any other seat gets an arbitrary hand. The cards in `gone` are out of the deck.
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
    """Return complete boards, int[n, cards], in which every remaining card comes equally often."""
    left = random.permutation(np.setdiff1d(range(variant.num_cards), [*board, *gone]))
    if not (missing := variant.open_cards[-1] - len(board)):
        return np.array([board], int)
    rows = []
    for _ in range(_RUNOUTS if missing > 1 else 1):
        shifts = random.choice(len(left), missing, replace=False)
        rows += [[*board, *left[(n + shifts) % len(left)]] for n in range(len(left))]
    return np.array(rows)
