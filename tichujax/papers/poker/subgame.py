"""Safe subgame solving for the last one or two streets of a heads-up hand, without buckets.

In the gadget game (Burch et al. 2014), each of the opponent's hands may opt out and take its
counterfactual value from the earlier solution. So the new strategy cannot profit by assuming that
the opponent lacks a hand which would punish it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.games.holdem.state import FOLDED
from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint
from tichujax.papers.poker.ranges import Line, Strategy, normalised, restricted_to
from tichujax.papers.poker.variant import Bets, Board, Ints, Variant
from tichujax.solve.cfr import REGRETS, STRATEGIES
from tichujax.solve.spots import walk
from tichujax.solve.spots.tree import End, Fold, Node, RoundTree
from tichujax.solve.spots.walk import DISCOUNTING, Members, Ranking, SpotGame, Sums, Task, Values

_OPT_OUT_REGRET = 0.3  # in pots: a hand's initial regret for opting out, so it enters gradually
WARM_START = 0.02  # in pots: the initial regret of the blueprint's moves


class Gadget(NamedTuple):
    """The opponent's choice at the root of a subgame. Its arrays are float32[roots, hands]."""

    opponent: int | Array  # the seat
    values: np.ndarray | Array  # the counterfactual values of opting out, in starting pots
    range: np.ndarray | Array  # the range that gets the choice
    weight: float | np.float32  # that range's share; the estimated range, the rest, always enters


class _Carry(NamedTuple):
    sums: Sums
    regrets: Array  # [2, roots, hands]: for entering, and for opting out
    values: Values  # the opponent's, weighted as the average strategy is
    weight: Array


@partial(jax.jit, donate_argnames="sums")
def resolve(
    game: SpotGame, sums: Sums, ranges: Array, gadget: Gadget, iterations: Ints, responds: int
) -> tuple[Sums, Values]:
    """Run Discounted CFR on the gadget game, and return the sums and the opponent's values.

    The values are a best response's if `responds` is 1, and otherwise the iterations' average.
    """
    opponent = gadget.opponent

    def one(number: Array, carry: _Carry) -> _Carry:
        learns, t = number < 2 * iterations, (number // 2 + 1).astype(jnp.float32)
        seat = jnp.where(learns, (opponent + 1 + number) % 2, opponent)
        enters = carry.regrets[0] / carry.regrets.sum(0).clip(1e-20)
        mixed = (1 - gadget.weight) * ranges[opponent] + gadget.weight * enters * gadget.range
        task = Task(seat, learns, ~learns, t)
        values, sums = walk.walk(game, task, carry.sums, ranges.at[opponent].set(mixed))

        excess = values.roots - gadget.values
        regrets = jnp.maximum(carry.regrets + jnp.stack([1 - enters, -enters]) * excess, 0)
        older = learns * DISCOUNTING.weight(1 - 1 / t)
        summed = jax.tree.map(lambda old, new: old * older + new, carry.values, values)
        new = regrets, summed, carry.weight * older + 1
        return _Carry(sums, *jax.tree.map(partial(jnp.where, seat == opponent), new, carry[1:]))

    regrets = jnp.zeros_like(ranges).at[1].set(_OPT_OUT_REGRET)
    start = _Carry(sums, regrets, walk.no_values(game, ranges), jnp.float32(0))
    end = jax.lax.fori_loop(0, 2 * iterations + responds, one, start)
    return end.sums, jax.tree.map(lambda x: x / end.weight, end.values)


class DepthLimit(Protocol):
    """A pytree that values the last street in place of solving it, and serves as `Leaves`."""

    def __call__(self, pots: Array, stacks: Array, ranges: Array) -> tuple[Array, Array]:
        """Return the counterfactual values at the ends, and its output for each card."""

    def empty_output(self, ends: int) -> np.ndarray:
        """Return a buffer of zeros for its output on each card that can come."""

    def after(
        self, board: Board, by_card: np.ndarray, pot: float, others: np.ndarray
    ) -> np.ndarray:
        """Return the counterfactual values on a complete board, from that card's output."""


class Constraint(NamedTuple):
    """The values that a safe solution must hold the opponent to."""

    chips: float | np.ndarray  # float[hands]: what each of the opponent's hands gets by opting out
    weight: float  # the share of the opponent's range that gets the choice


UNSAFE = Constraint(0.0, 0.0)


@dataclass(frozen=True)
class AbstractActions:
    """An action abstraction in the form from which a round's tree is grown."""

    abstraction: ActionAbstraction

    @property
    def widest(self) -> int:
        return self.abstraction.columns

    def moves(self, bets: Bets) -> dict[int, Bets | Fold | End]:
        return {move: _point(bets, move) for move in sorted(self.abstraction.moves(bets))}


def _point(bets: Bets, move: int) -> Bets | Fold | End:
    if move == FOLDED:
        return Fold(bets.player, bets.paid[bets.player])
    after = bets.after(move)
    return after if after.street == bets.street else End(after.pot, after.stack - after.level)


def padded_size(count: int) -> int:
    """Round a size up to 8, 12, 16, 24, 32 and so on, since each shape must be compiled."""
    step = max(1 << (count - 1).bit_length() >> 2, 4)
    return max(-(-count // step) * step, 8)


class Subgame:
    """The game from a line on, with an action abstraction for each street or with a depth limit."""

    def __init__(
        self, line: Line, abstractions: Sequence[ActionAbstraction], limit: DepthLimit | None = None
    ) -> None:
        self.line, self.variant, self.depth_limit = line, abstractions[0].variant, limit
        self.pot = 2 * min(line.bets.paid)  # the unit of values: the pot less an uncalled bet
        self.trees = [RoundTree(AbstractActions(abstractions[0]), [line.bets], padded_size)]
        self.boards = [[line.board]]  # by tree
        self.is_all_in = line.bets.level == line.bets.stack  # only a call or a fold is left
        is_last = line.bets.street == self.variant.streets - 1
        if not (is_last or self.is_all_in) and limit is None:
            actions = AbstractActions(abstractions[1])
            self.trees.append(RoundTree(actions, self._next_starts(), padded_size))
            self.boards.append([(*line.board, c) for c in self.variant.cards_after(line.board)])

    def solve(
        self,
        ranges: np.ndarray,
        opponent: int,
        iterations: int,
        constraint: Constraint = UNSAFE,
        start: Blueprint | None = None,
    ) -> "Solution":
        """Solve the subgame, warm-started from the blueprint `start` if one is given.

        With no iterations, the result is that blueprint, with a best response's values.
        """
        game, ranges = self._game(), normalised(ranges).astype(np.float32)
        sums = tuple(self._sums(game, n, start, iterations) for n in range(len(self.trees)))
        opt_out = constraint.chips * self.variant.compatible_weight(ranges[1 - opponent]) / self.pot
        uniform = normalised(1.0 * self.variant.unblocked(self.line.board))
        opt_out, uniform = (x[None].astype(np.float32) for x in (opt_out, uniform))
        gadget = Gadget(opponent, opt_out, uniform, np.float32(constraint.weight))
        with jax_defaults():
            responds = int(self.depth_limit is None)
            sums, values = resolve(game, sums, ranges[:, None], gadget, iterations, responds)
        strategy_sums = np.array(np.asarray(sums[0])[0, STRATEGIES])
        return Solution(self, ranges, opponent, iterations, strategy_sums, jax.device_get(values))

    def _next_starts(self) -> list[Bets | End]:
        first = self.trees[0]
        starts = [node.point for node in first.ends]
        for node in (*first.decisions[0], *first.decisions[1]):
            for move, child in node.children.items():
                if isinstance(child.point, End) and child.point.stack:
                    starts[child.number] = node.point.after(move)
        return starts

    def _game(self) -> SpotGame:
        variant, board = self.variant, self.line.board
        game = SpotGame(tuple(tree.tables(self.pot) for tree in self.trees), _members(variant))
        ends = len(game.rounds[0].pots)
        if self.depth_limit is not None:
            buffer = self.depth_limit.empty_output(ends)
            return game._replace(leaves=self.depth_limit, by_river=buffer)
        if self.is_all_in and self.line.bets.street < variant.streets - 1:
            boards = [(*board, card) for card in variant.cards_after(board)]
            margins = variant.margins(boards) / outs(variant, board)
            return game._replace(leaves=jax.tree_util.Partial(checked_down, margins))
        if len(self.trees) == 1:
            return game._replace(ranking=_ranking(variant, board))
        buffer = np.zeros((len(self.boards[1]), ends, len(variant.hands)), np.float32)
        rivers = _rivers(variant, board)
        return game._replace(rivers=rivers, outs=outs(variant, board), by_river=buffer)

    def _sums(
        self, game: SpotGame, number: int, start: Blueprint | None, iterations: int
    ) -> np.ndarray:
        tree, boards, rows = self.trees[number], self.boards[number], game.rounds[number].sides.even
        sums = np.zeros((len(boards), 2, *rows.shape, len(self.variant.hands)), np.float32)
        kind, weight = (REGRETS, WARM_START) if iterations else (STRATEGIES, 1)
        if start is None:
            return sums
        for node in (*tree.decisions[0], *tree.decisions[1]):
            strategy = restricted_to(node.children, start.strategy(node.point, boards))
            for row, probs in zip(node.moves, strategy.values(), strict=True):
                sums[:, kind, node.point.player, row] = weight * probs
        return sums


class Solution(NamedTuple):
    """The first street of a solved subgame."""

    subgame: Subgame
    ranges: np.ndarray
    opponent: int
    iterations: int
    strategy_sums: np.ndarray  # float32[seats, sequences, hands]
    values: Values  # the opponent's

    def knows(self, line: Line) -> bool:
        """Return whether a line is in the tree, counting one that has just ended the street."""
        return len(self._path(line)) == len(line.moves) - len(self.subgame.line.moves) + 1

    def decides(self, line: Line) -> bool:
        """Return whether the tree has a decision at this line."""
        return line.bets.street == self.subgame.line.bets.street and self.knows(line)

    def strategy(self, line: Line) -> Strategy:
        return self._strategy(self._path(line)[-1])

    def chips(self, line: Line, dealt: bool = False) -> np.ndarray:
        """Return the opponent's expected chips by hand; if `dealt`, after the line's new card."""
        subgame, variant, path = self.subgame, self.subgame.variant, self._path(line)
        others = self.ranges[1 - self.opponent].astype(float)
        for node, move in zip(path[:-1], line.moves[len(subgame.line.moves) :], strict=True):
            if node.point.player != self.opponent:
                others = others * self._strategy(node)[move]
        if dealt:
            card, others = line.board[-1], others * variant.unblocked(line.board)
            number = variant.cards_after(subgame.line.board).index(card)
            values = subgame.pot * self.values.by_river[number, path[-1].number]
            if subgame.depth_limit is not None:
                values = subgame.depth_limit.after(line.board, values, line.bets.pot, others)
        else:
            values = walk.values_at(path[-1], self.opponent, self.values, subgame.pot)
        reach = variant.compatible_weight(others)
        chips = np.divide(values, reach, np.zeros_like(reach), where=reach > 1e-5 * reach.max())
        return chips.clip(-line.bets.stack, line.bets.stack)

    def _path(self, line: Line) -> list[Node]:
        path = [self.subgame.trees[0].roots[0]]
        for move in line.moves[len(self.subgame.line.moves) :]:
            if move not in path[-1].children:
                break
            path.append(path[-1].children[move])
        return path

    def _strategy(self, node: Node) -> Strategy:
        strategy_sums = self.strategy_sums[node.point.player, node.moves]
        strategy_sums = np.where(strategy_sums.any(0), strategy_sums, 1)
        return dict(zip(node.children, strategy_sums / strategy_sums.sum(0), strict=True))


def checked_down(margins: Array, pots: Array, _: Array, ranges: Array) -> Array:
    """Value leaves as if the hand were checked down, given each hand's margin over each other."""
    return ranges[::-1] @ margins.T * pots[:, None] / 2


def outs(variant: Variant, board: Board) -> int:
    """Return how many cards can come, once both hands are known."""
    return variant.num_cards - len(board) - 2 * variant.hands.shape[1]


def _pairs(variant: Variant) -> np.ndarray:
    """Return the hands as two cards each, as a traversal needs. A single card gets a dummy twin."""
    return variant.hands if variant.hands.shape[1] == 2 else 2 * variant.hands + np.arange(2)


@cache
def _members(variant: Variant) -> Members:
    return walk.members_of(_pairs(variant))


def _ranking(variant: Variant, board: Board) -> Ranking:
    return walk.ranking_of(_pairs(variant), variant.strengths_on(board))


@lru_cache(maxsize=8)
def _rivers(variant: Variant, board: Board) -> tuple[Ranking, np.ndarray]:
    each = [
        (_ranking(variant, (*board, card)), variant.unblocked([card]).astype(np.float32))
        for card in variant.cards_after(board)
    ]
    rankings, masks = jax.tree.map(lambda *tables: np.stack(tables), *each)
    return rankings, masks
