"""Pluribus's agent follows a blueprint before the flop, then searches each street from its start.

The search is the blueprint's own MCCFR, with the end of the street as its depth limit. There each
seat picks one of four continuation strategies, unseen by the others, and the hand is rolled out.
"""

import zlib
from collections.abc import Container
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults, key_from
from tichujax.compute.kernel import apart
from tichujax.compute.ops import lookup
from tichujax.core import Struct
from tichujax.papers.poker import blueprint as blueprints
from tichujax.papers.poker import sampling
from tichujax.papers.poker.abstraction import FOLD, ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent, Cards, Position
from tichujax.papers.poker.ranges import Line, Strategy, bayes_update, normalised, restricted_to
from tichujax.papers.poker.resolving import CACHED_LINES, ResolvingAgent
from tichujax.papers.poker.sampling import Infosets
from tichujax.papers.poker.variant import OVER, Bets, Ints, count
from tichujax.solve.cfr import REGRETS, STRATEGIES

ITERATIONS = 96
LARGEST_ALL_IN = 2  # in pots: the results of a greater all-in are too noisy to learn from
DEALS = 1024  # in an iteration
# The regret that the blueprint's moves begin with, in pots for each iteration. With a tenth of it,
# the noise of so few deals costs more than the search gains.
WARM_START = 200.0

_POOL = 2**16  # deals that the iterations draw on
_FINER = 2  # the searched street has this many times the blueprint's buckets
_ENDED = -1

Moves = tuple[int, ...]  # since the street began


class Node(NamedTuple):
    """A node of the search's tree. Stacked, each field has a row for every node."""

    bets: Bets
    seat: Ints  # who decides, or _ENDED
    ways: Ints  # how many moves or continuations there are
    children: np.ndarray  # int32[columns]: the node that each of them leads to
    continues: Ints = False  # whether the seat picks a continuation
    fixed: Ints = False


class SearchResult(NamedTuple):
    """The average strategy that a search found for the street of `root`."""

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
    abstraction: ActionAbstraction,
    root: Line,
    ranges: np.ndarray,
    iterations: int,
    made: Moves,
    fixed: dict[Moves, Strategy],
) -> SearchResult:
    """Solve the street from `root` on, for all live seats.

    The moves `made` so far join the tree, whatever their sizes. `fixed` strategies are frozen.
    """
    variant, levels = abstraction.variant, blueprint.layout.levels
    columns = blueprint.abstraction.columns + 1
    nodes, decisions = _grown(abstraction, root.bets, made, fixed, columns)
    buckets = variant.buckets_on(root.board, _FINER * levels)
    width = max(variant.num_buckets(n, _FINER * levels) for n in range(variant.streets))
    capacity = 4 ** max((len(nodes).bit_length() + 1) // 2, 4)

    possible = np.flatnonzero(variant.unblocked(root.board))
    example = np.full(width, possible[0])
    example[buckets[possible]] = possible
    sums = np.zeros((capacity, width, 2, columns), np.float32)
    sums[:, :, REGRETS, 0] = 1  # the unbiased blueprint is the first continuation
    prior = cache(partial(blueprint.strategy, buckets=blueprint.buckets_on(root.board)))
    for moves, (number, options) in decisions.items():
        strategy = restricted_to(options, fixed.get(moves) or prior(nodes[number].bets))
        sums[number, :, :, : len(strategy)] = np.stack([*strategy.values()], 1)[example, None]
    sums[:, :, REGRETS] *= WARM_START * iterations * root.bets.pot
    sums[:, :, STRATEGIES] *= iterations

    # Among six, the cards of those who have folded are taken to be back in the deck.
    seats = [s for s in range(variant.seats) if root.bets.is_live(s) or variant.seats <= 3]
    # The seed comes from the line, so that its strategy never varies.
    random = np.random.default_rng(zlib.crc32(repr((root.moves, root.board)).encode()))
    hands, cards = blueprints.deal(variant, levels, root.board, ranges, seats, _POOL, random)
    live = np.array([s for s in seats if root.bets.is_live(s)], np.int32)
    rows = np.arange(capacity) % len(nodes)
    stacked = jax.tree.map(lambda *values: np.array(values, np.int32)[rows], *nodes)
    pool = _Deals(cards, buckets[hands].astype(np.int32))
    game = _Street(blueprint, pool, np.int32(width), stacked)
    with jax_defaults():
        key = key_from(random.integers(2**32, dtype=np.uint32))
        flat = jnp.asarray(sums.reshape(-1, 2, columns))
        flat = sampling.iterate(game, flat, key, 0, iterations, np.resize(live, DEALS))
    strategy_sums = np.asarray(flat).reshape(sums.shape)[:, :, STRATEGIES]

    def table(number: int, options: list[int]) -> tuple[list[int], np.ndarray]:
        weights = strategy_sums[number, :, : len(options)].T
        return options, weights / weights.sum(0)

    return SearchResult(root, {moves: table(*x) for moves, x in decisions.items()}, buckets)


def _grown(
    abstraction: ActionAbstraction, root: Bets, made: Moves, fixed: Container[Moves], columns: int
) -> tuple[list[Node], dict[Moves, tuple[int, list[int]]]]:
    """Return the nodes, root first, and each betting node's index and moves by the moves to it."""
    nodes: list[Node] = []
    decisions = {}

    def grow(bets: Bets, moves: Moves) -> int:
        first, children = len(nodes), np.zeros(columns, np.int32)
        if bets.street == root.street:
            added = made[len(moves) :][:1] if made[: len(moves)] == moves else ()
            options = sorted({*abstraction.moves(bets), *added})
            decisions[moves] = first, options
            nodes.append(Node(bets, bets.player, len(options), children, fixed=moves in fixed))
            children[: len(options)] = [grow(bets.after(x), (*moves, x)) for x in options]
            return first
        for seat in range(abstraction.variant.seats):
            if bets.is_live(seat) and bets.street < abstraction.variant.streets:
                onward = np.full(columns, len(nodes) + 1)
                nodes.append(Node(bets, seat, blueprints.CONTINUATIONS, onward, continues=True))
        nodes.append(Node(bets, _ENDED, 0, children))
        return first

    grow(root, ())
    return nodes, decisions


class _Deals(NamedTuple):
    cards: Cards
    buckets: Any  # int32[deals, seats]: the finer ones, of this street


class _Place(NamedTuple):
    node: Ints
    continuations: Ints  # two bits for each seat's continuation


class _Street(Struct):
    """One street as a `SampledGame`."""

    blueprint: Blueprint
    pool: _Deals
    width: np.int32  # how many rows each node has
    nodes: Node

    def root(self) -> _Place:
        return _Place(0, 0)

    def dealt(self, key: Array, count: int) -> _Deals:
        rows = (jax.random.randint(key, (), 0, _POOL) + jnp.arange(count)) % _POOL
        return jax.tree.map(lambda x: lookup(x, rows), self.pool)

    def infosets(self, states: _Place, cards: _Deals, deals: Array) -> Infosets:
        nodes = self.nodes
        seat, ways = apart(lambda: [lookup(x, states.node) for x in (nodes.seat, nodes.ways)])
        row = states.node * self.width + lookup(cards.buckets, deals, jnp.maximum(seat, 0))
        legal = jnp.arange(nodes.children.shape[1])[:, None] < ways
        return Infosets(seat, row, legal, fixed=lookup(nodes.fixed, states.node) > 0)

    def step(self, states: _Place, columns: Array) -> _Place:
        nodes, node = self.nodes, states.node
        columns = jnp.minimum(columns, nodes.children.shape[1] - 1)
        choice = lookup(nodes.continues, node) * columns << 2 * lookup(nodes.seat, node).clip(0)
        return _Place(lookup(nodes.children, node, columns), states.continuations + choice)

    def payoff(
        self, states: _Place, cards: _Deals, deals: Array, seats: Array, key: Array, ended: Array
    ) -> Array:
        bets = apart(lambda: jax.tree.map(lambda x: lookup(x, states.node), self.nodes.bets))
        bets = bets._replace(street=jnp.where(ended & bets.is_live(seats), bets.street, OVER))
        start, choices = Position(bets, jnp.full_like(deals, FOLD)), states.continuations
        end = blueprints.roll_out(self.blueprint, start, cards.cards, deals, key, choices)
        return blueprints.winnings(end, lookup(cards.cards.strengths, deals), seats)


class Pluribus(ResolvingAgent):
    """An agent that searches from the flop on, and in the small games from the first move."""

    format = "pluribus agent"
    blueprint: Blueprint
    blueprint_agent: BlueprintAgent

    @property
    def first_street(self) -> int:
        return int(self.variant.streets > 2)

    def has_solved(self, line: Line) -> bool:
        return self._result(line.bets.player, line.last_turn).decides(line)

    def forget(self) -> None:
        self._result = lru_cache(CACHED_LINES)(self._searched)

    def strategy(self, line: Line) -> Strategy:
        return self._strategy(line.bets.player, line)

    def _strategy(self, viewer: int, line: Line) -> Strategy:
        """Return the mover's strategy, as the viewer's own search has it."""
        if line.bets.street < self.first_street:
            return self.blueprint_agent.strategy(line)
        return self._result(viewer, line).strategy(line)

    def _searched(self, viewer: int, line: Line) -> SearchResult:
        """Search the street. After a bet outside the tree, search again with that bet added."""
        if not line.opens_street and (earlier := self._result(viewer, line.before)).decides(line):
            return earlier
        root, fixed = line, {}
        while root.before and not root.opens_street:
            root = root.before
            if root.bets.player == viewer:  # what it has done cannot be undone
                fixed[root.moves] = self._strategy(viewer, root)
        fixed = {moves[len(root.moves) :]: strategy for moves, strategy in fixed.items()}
        ranges, made = self._ranges(viewer, root), line.moves[len(root.moves) :]
        abstraction, iterations = self._abstraction(root), self.iterations(ITERATIONS)
        return search(self.blueprint, abstraction, root, ranges, iterations, made, fixed)

    def _ranges(self, viewer: int, line: Line) -> np.ndarray:
        if (before := line.before) is None:
            return normalised(np.ones((self.variant.seats, len(self.variant.hands))))
        strategy, ranges = self._strategy(viewer, before), self._ranges(viewer, before)
        return bayes_update(ranges, before.bets.player, strategy, line.moves[-1], own=False)

    def _abstraction(self, root: Line) -> ActionAbstraction:
        """Return the action abstraction, which is smaller when many seats are live."""
        abstraction = replace(self.blueprint.abstraction, largest_all_in=LARGEST_ALL_IN)
        crowded = replace(abstraction, bets=((0.5,),), most_raises=2)
        return crowded if count(root.bets.live) > 3 else abstraction
