"""Safe subgame solving for the last one or two streets of a heads-up hand, without buckets.

In the gadget game (Burch et al. 2014), each of the opponent's hands may opt out and take its
counterfactual value from the earlier solution. So the new strategy cannot profit by assuming that
the opponent lacks a hand which would punish it.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.compute.compiling import jax_defaults
from tichujax.games.holdem.state import FOLDED
from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint
from tichujax.papers.poker.network import LastStreet
from tichujax.papers.poker.ranges import Line, Strategy, normalised, restricted_to
from tichujax.papers.poker.variant import Bets, Ints
from tichujax.solve.cfr import REGRETS, STRATEGIES
from tichujax.solve.spots import walk
from tichujax.solve.spots.tree import End, Fold, Node, RoundTree
from tichujax.solve.spots.walk import DISCOUNTING, SpotGame, Sums, Task, Values

_OPT_OUT_REGRET = 0.3  # in pots: a hand's initial regret for opting out, so it enters gradually
WARM_START = 0.02  # in pots: the initial regret of the blueprint's moves


class Gadget(NamedTuple):
    """The opponent's choice at the root of a subgame. Its arrays are float32[roots, hands]."""

    opponent: int | Array  # the seat
    values: ArrayLike = 0.0  # the counterfactual values of opting out, in starting pots
    range: ArrayLike = 0.0  # the range that gets the choice
    weight: ArrayLike = 0.0  # that range's share; the estimated range, the rest, always enters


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


def round_tree(abstraction: ActionAbstraction, starts: Sequence[Bets | End]) -> RoundTree:
    """Grow one street's betting tree from these roots."""

    def moves(bets: Bets) -> dict[int, Bets | Fold | End]:
        return {move: _point(bets, move) for move in sorted(abstraction.moves(bets))}

    return RoundTree(starts, moves, abstraction.columns, _padded)


def _point(bets: Bets, move: int) -> Bets | Fold | End:
    if move == FOLDED:
        return Fold(bets.player, bets.paid[bets.player])
    after = bets.after(move)
    if after.street == bets.street:
        return after
    return End(after.pot, after.stack - after.level, after)


def _padded(count: int) -> int:
    """Round a size up to 8, 12, 16, 24, 32 and so on, since each shape must be compiled."""
    step = max(1 << (count - 1).bit_length() >> 2, 4)
    return max(-(-count // step) * step, 8)


class Subgame:
    """The game from a line on, with an action abstraction for each street or with a depth limit."""

    def __init__(
        self, line: Line, abstractions: Sequence[ActionAbstraction], limit: LastStreet | None = None
    ) -> None:
        self.line, self.variant, self.depth_limit = line, abstractions[0].variant, limit
        self.pot = 2 * min(line.bets.paid)  # the unit of values: the pot less an uncalled bet
        self.trees = [round_tree(abstractions[0], [line.bets])]
        self.boards = [[line.board]]  # by tree
        self.is_all_in = line.bets.level == line.bets.stack  # only a call or a fold is left
        is_last = line.bets.street == self.variant.streets - 1
        if not (is_last or self.is_all_in) and limit is None:
            starts = [node.point.next_round() for node in self.trees[0].ends]
            self.trees.append(round_tree(abstractions[1], starts))
            self.boards.append(self.variant.boards_after(line.board))

    def solve(
        self,
        ranges: np.ndarray,
        opponent: int,
        iterations: int,
        chips: float | np.ndarray = 0.0,
        weight: float = 0.0,
        start: Blueprint | None = None,
    ) -> "Solution":
        """Solve the subgame, warm-started from the blueprint `start` if one is given.

        The share `weight` of the opponent's range may opt out, for these `chips` by hand. With no
        iterations, the result is the blueprint, with a best response's values.
        """
        game, ranges = self._game(), normalised(ranges).astype(np.float32)
        sums = tuple(self._sums(game, n, start, iterations) for n in range(len(self.trees)))
        opt_out = chips * self.variant.compatible_weight(ranges[1 - opponent]) / self.pot
        uniform = normalised(1.0 * self.variant.unblocked(self.line.board))
        opt_out, uniform = (x[None].astype(np.float32) for x in (opt_out, uniform))
        gadget = Gadget(opponent, opt_out, uniform, np.float32(weight))
        with jax_defaults():
            responds = int(self.depth_limit is None)
            sums, values = resolve(game, sums, ranges[:, None], gadget, iterations, responds)
        strategy_sums = np.array(np.asarray(sums[0])[0, STRATEGIES])
        return Solution(self, ranges, opponent, iterations, strategy_sums, jax.device_get(values))

    def _game(self) -> SpotGame:
        variant, board = self.variant, self.line.board
        # A traversal needs two cards for each hand, so a single card gets a dummy twin.
        pairs = variant.hands if variant.hands.shape[1] == 2 else 2 * variant.hands + np.arange(2)
        game = SpotGame(tuple(tree.tables(self.pot) for tree in self.trees), walk.members_of(pairs))
        ends = len(game.rounds[0].pots)
        if self.depth_limit is not None:
            buffer = self.depth_limit.empty_output(ends)
            return game._replace(leaves=self.depth_limit, by_river=buffer)
        if self.is_all_in and self.line.bets.street < variant.streets - 1:
            margins = variant.margins(variant.boards_after(board)) / variant.outs(board)
            return game._replace(leaves=jax.tree_util.Partial(checked_down, margins))
        rankings = [walk.ranking_of(pairs, variant.strengths_on(x)) for x in self.boards[-1]]
        if len(self.trees) == 1:
            return game._replace(ranking=rankings[0])
        masks = np.array([variant.unblocked(x[-1]) for x in self.boards[1]], np.float32)
        rivers = jax.tree.map(lambda *tables: np.stack(tables), *rankings), masks
        buffer = np.zeros((len(masks), ends, len(pairs)), np.float32)
        return game._replace(rivers=rivers, outs=variant.outs(board), by_river=buffer)

    def _sums(
        self, game: SpotGame, number: int, start: Blueprint | None, iterations: int
    ) -> np.ndarray:
        tree, boards, rows = self.trees[number], self.boards[number], game.rounds[number].sides.even
        sums = np.zeros((len(boards), 2, *rows.shape, len(self.variant.hands)), np.float32)
        kind, weight = (REGRETS, WARM_START) if iterations else (STRATEGIES, 1)
        if start is None:
            return sums
        buckets = np.stack([start.buckets_on(board) for board in boards])
        for node in (*tree.decisions[0], *tree.decisions[1]):
            strategy = restricted_to(node.children, start.strategy(node.point, buckets))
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
