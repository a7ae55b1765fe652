"""Pluribus: a blueprint before the flop, and then a search of each street from its start."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.core import Env
from tichujax.papers.poker import sampling
from tichujax.papers.poker.abstraction import FOLD, Menu
from tichujax.papers.poker.blueprint import (
    CONTINUATIONS,
    Blueprint,
    BlueprintAgent,
    Cards,
    Position,
    deal,
    played_out,
    winnings,
)
from tichujax.papers.poker.ranges import Line, Strategy, among, narrowed, normalised
from tichujax.papers.poker.resolving import Thinker, read_parts
from tichujax.papers.poker.sampling import PLANS, REGRETS, Look
from tichujax.papers.poker.variant import OVER, Bets, count

DEALS = 1024  # in an iteration
# The regret that the blueprint's moves begin with, in pots for each iteration. With a tenth of it,
# the noise of so few deals costs more than the search gains.
HEAD_START = 200.0

_POOL = 2**16  # deals that the iterations draw on
_FINER = 2  # than the blueprint's buckets
_ENDED = -1

Moves = tuple[int, ...]  # since the street began


class Node(NamedTuple):
    bets: Bets
    seat: int  # who decides, or _ENDED
    children: dict[int, int]  # nodes by move, or by continuation
    continues: bool = False


class Answer(NamedTuple):
    """The average strategy, on the street of `root`."""

    root: Line
    tables: dict[Moves, tuple[list[int], np.ndarray]]  # the moves, and [moves, buckets]
    buckets: np.ndarray

    def decides(self, line: Line) -> bool:
        return line.moves[len(self.root.moves) :] in self.tables

    def strategy(self, line: Line) -> Strategy:
        moves, table = self.tables[line.moves[len(self.root.moves) :]]
        return dict(zip(moves, table[:, self.buckets], strict=True))


def search(
    blueprint: Blueprint,
    menu: Menu,
    root: Line,
    ranges: np.ndarray,
    iterations: int,
    made: Moves = (),
    fixed: dict[Moves, Strategy] | None = None,
) -> Answer:
    """The moves `made` so far are in the tree, whatever their sizes. `fixed` ones cannot change."""
    variant, levels, fixed = menu.variant, blueprint.layout.levels, fixed or {}
    nodes, numbers = _grown(menu, root.bets, made)
    buckets = variant.buckets_on(root.board, _FINER * levels)
    width = max(variant.num_buckets(n, _FINER * levels) for n in range(variant.streets))
    room, columns = 4 ** max((len(nodes).bit_length() + 1) // 2, 4), blueprint.menu.columns + 1

    possible = np.flatnonzero(variant.unblocked(root.board))
    example = np.full(width, possible[0])
    example[buckets[possible]] = possible
    sums = np.zeros((room, width, 2, columns), np.float32)
    sums[:, :, REGRETS, 0] = 1  # the plain blueprint is the first continuation
    plain: dict[Bets, Strategy] = {}
    for moves, number in numbers.items():
        node = nodes[number]
        if node.bets not in plain:
            found = blueprint.strategy(node.bets, [root.board])
            plain[node.bets] = {move: chances[0] for move, chances in found.items()}
        strategy = among(node.children, fixed.get(moves, plain[node.bets]))
        sums[number, :, :, : len(strategy)] = np.stack([*strategy.values()], 1)[example, None]
    sums[:, :, REGRETS] *= HEAD_START * iterations * root.bets.pot
    sums[:, :, PLANS] *= iterations

    # Among six, the cards of those who have folded are taken to be back in the deck.
    seats = [s for s in range(variant.seats) if root.bets.is_live(s) or variant.seats <= 3]
    random = root.generator()
    hands, cards = deal(variant, levels, root.board, ranges, seats, _POOL, random)
    live = np.array([s for s in seats if root.bets.is_live(s)], np.int32)
    tables = _tables(nodes, [numbers[moves] for moves in fixed], room, columns)
    pool = _Deals(cards, buckets[hands].astype(np.int32))
    maze = _Street(blueprint, pool, np.int32(width), *tables)
    with jax_defaults():
        key = key_from(random.integers(2**32, dtype=np.uint32))
        flat = jnp.asarray(sums.reshape(-1, 2, columns))
        flat = sampling.iterate(maze, flat, key, 0, iterations, np.resize(live, DEALS))
    plans = np.asarray(flat).reshape(sums.shape)[:, :, PLANS]

    def table(number: int) -> tuple[list[int], np.ndarray]:
        weights = plans[number, :, : len(moves := list(nodes[number].children))].T
        return moves, weights / weights.sum(0)

    return Answer(root, {moves: table(number) for moves, number in numbers.items()}, buckets)


def _grown(menu: Menu, root: Bets, made: Moves) -> tuple[list[Node], dict[Moves, int]]:
    """The nodes, with the root first; and those of the betting by the moves that lead to them."""
    nodes: list[Node] = []
    numbers: dict[Moves, int] = {}

    def grow(bets: Bets, moves: Moves) -> int:
        first = len(nodes)
        if bets.street == root.street:
            numbers[moves] = first
            nodes.append(Node(bets, bets.player, children := {}))
            added = made[len(moves) :][:1] if made[: len(moves)] == moves else ()
            for move in sorted({*menu.moves(bets), *added}):
                children[move] = grow(bets.after(move), (*moves, move))
            return first
        for seat in range(menu.variant.seats):
            if bets.is_live(seat) and bets.street < menu.variant.streets:
                onward = dict.fromkeys(range(CONTINUATIONS), len(nodes) + 1)
                nodes.append(Node(bets, seat, onward, continues=True))
        nodes.append(Node(bets, _ENDED, {}))
        return first

    grow(root, ())
    return nodes, numbers


def _tables(nodes: list[Node], fixed: list[int], room: int, columns: int) -> tuple[Any, ...]:
    def filled(values: Any) -> np.ndarray:
        return np.resize(np.array(values, np.int32), room)

    children = np.zeros((room, columns), np.int32)
    for number, node in enumerate(nodes):
        children[number, : len(node.children)] = list(node.children.values())
    bets, seats, ways, continues = zip(*nodes, strict=True)
    whole = jax.tree.map(lambda *values: filled(values), *bets)
    is_fixed = np.isin(np.arange(room), fixed)
    return whole, filled(seats), filled([*map(len, ways)]), filled(continues), is_fixed, children


class _Deals(NamedTuple):
    cards: Cards
    buckets: Any  # int32[deals, seats]: the finer ones, of this street


class _Place(NamedTuple):
    node: Any
    styles: Any  # two bits for each seat's continuation


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Street:
    """The maze. Apart from the first three, its arrays have a row for each node."""

    blueprint: Blueprint
    pool: _Deals
    width: Any  # a node's rows
    bets: Bets
    seats: Any
    counts: Any  # of the moves
    continues: Any
    fixed: Any
    children: Any

    def root(self) -> _Place:
        return _Place(0, 0)

    def dealt(self, key: Array, count: int) -> _Deals:
        rows = (jax.random.randint(key, (), 0, _POOL) + jnp.arange(count)) % _POOL
        return jax.tree.map(lambda x: lookup(x, rows), self.pool)

    def look(self, states: _Place, cards: _Deals, deals: Array) -> Look:
        seat, count = apart(lambda: [lookup(x, states.node) for x in (self.seats, self.counts)])
        row = states.node * self.width + lookup(cards.buckets, deals, jnp.maximum(seat, 0))
        legal = np.arange(self.children.shape[1])[:, None] < count
        return Look(seat, row, legal, fixed=lookup(self.fixed, states.node))

    def step(self, states: _Place, columns: Array) -> _Place:
        node, columns = states.node, jnp.minimum(columns, self.children.shape[1] - 1)
        style = lookup(self.continues, node) * columns << 2 * lookup(self.seats, node).clip(0)
        return _Place(lookup(self.children, node, columns), states.styles + style)

    def payoff(
        self, states: _Place, cards: _Deals, deals: Array, heroes: Array, luck: Array, ended: Array
    ) -> Array:
        bets = apart(lambda: jax.tree.map(lambda x: lookup(x, states.node), self.bets))
        bets = bets._replace(street=jnp.where(ended & bets.is_live(heroes), bets.street, OVER))
        start = Position(bets, jnp.full_like(deals, FOLD))
        end = played_out(self.blueprint, start, cards.cards, deals, luck, states.styles)
        return winnings(end, lookup(cards.cards.strengths, deals), heroes)


ITERATIONS = 96
LONGEST_SHOVE = 2  # pots: the results of a greater all-in are too noisy to learn from
_REMEMBERED = 512


class Pluribus(Thinker):
    """In the small games it searches from the first move."""

    format = "pluribus agent"
    blueprint: Blueprint
    plain: BlueprintAgent

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint.menu.variant, blueprint)

    @property
    def first_street(self) -> int:
        return int(self.variant.streets > 2)

    def has_solved(self, line: Line) -> bool:
        return self._answer(line.bets.player, line.last_turn).decides(line)

    def forget(self) -> None:
        self._answer = lru_cache(_REMEMBERED)(self._searched)

    def strategy(self, line: Line) -> Strategy:
        return self._strategy(line.bets.player, line)

    def _strategy(self, viewer: int, line: Line) -> Strategy:
        """What one seat takes the mover's to be."""
        if line.bets.street < self.first_street:
            return self.plain.strategy(line)
        return self._answer(viewer, line).strategy(line)

    def _searched(self, viewer: int, line: Line) -> Answer:
        """After a bet outside the tree, the street is solved again with that bet in it."""
        if not line.opens_street and (known := self._answer(viewer, line.before)).decides(line):
            return known
        root, fixed = line, {}
        while root.before and not root.opens_street:
            root = root.before
            if root.bets.player == viewer:  # what it has done cannot be undone
                fixed[root.moves] = self._strategy(viewer, root)
        fixed = {moves[len(root.moves) :]: strategy for moves, strategy in fixed.items()}
        given = self._menu(root), root, self._ranges(viewer, root), self.iterations(ITERATIONS)
        return search(self.blueprint, *given, line.moves[len(root.moves) :], fixed)

    def _ranges(self, viewer: int, line: Line) -> np.ndarray:
        if (before := line.before) is None:
            return normalised(np.ones((self.variant.seats, len(self.variant.hands))))
        strategy, ranges = self._strategy(viewer, before), self._ranges(viewer, before)
        return narrowed(ranges, before.bets.player, strategy, line.moves[-1], own=False)

    def _menu(self, root: Line) -> Menu:
        """A crowd has fewer sizes, or its tree would be too large to learn."""
        menu = replace(self.blueprint.menu, longest_shove=LONGEST_SHOVE)
        crowded = replace(menu, bets=((0.5,),), most_raises=2)
        return crowded if count(root.bets.live) > 3 else menu


def read(path: Path, env: Env) -> Pluribus:
    return Pluribus(read_parts(path, Pluribus.format, env)[1])
