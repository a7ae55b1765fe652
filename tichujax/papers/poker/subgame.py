"""The last street or two between two seats, solved for every hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.games.holdem.state import FOLDED
from tichujax.papers.poker.abstraction import Menu
from tichujax.papers.poker.blueprint import Blueprint
from tichujax.papers.poker.ranges import Line, Strategy, among, normalised
from tichujax.papers.poker.variant import Bets, Board, Variant
from tichujax.solve.spots.tree import End, Fold, Node, Tree
from tichujax.solve.spots.walk import (
    PLANS,
    REGRETS,
    RULE,
    Game,
    Members,
    Ranking,
    Sums,
    Task,
    Values,
    members_of,
    no_values,
    ranking_of,
    walk,
    worth,
)


class Gadget(NamedTuple):
    """Arrays are float32[roots, hands]."""

    rival: Any  # the seat
    promised: Any  # its counterfactual values, in first pots
    anyone: Any  # the range that gets the choice
    doubt: Any  # the weight of that one. The rest of the rival's range is as estimated, and plays


class _Progress(NamedTuple):
    sums: Sums
    regrets: Array  # [2, roots, hands]: for playing on, and for taking the promise
    values: Values  # the rival's, summed as the plans are
    weight: Array


RELUCTANCE = 0.3  # in pots: a hand starts with this regret for the promise, so it enters gradually


@partial(jax.jit, donate_argnames="sums")
def resolve(
    game: Game, sums: Sums, ranges: Array, gadget: Gadget, iterations: Any, responds: Any
) -> tuple[Sums, Values]:
    """Discounted CFR from these sums, and the rival's values in the answer.

    If it `responds`, they are those of its best response, and otherwise the iterations' average.
    """
    rival = gadget.rival

    def one(number: Array, so_far: _Progress) -> _Progress:
        learns, t = number < 2 * iterations, (number // 2 + 1).astype(jnp.float32)
        seat = jnp.where(learns, (rival + 1 + number) % 2, rival)
        enters = so_far.regrets[0] / so_far.regrets.sum(0).clip(1e-20)
        mixed = (1 - gadget.doubt) * ranges[rival] + gadget.doubt * enters * gadget.anyone
        task = Task(seat, learns, ~learns, t)
        values, sums = walk(game, task, so_far.sums, ranges.at[rival].set(mixed))

        excess = values.roots - gadget.promised
        regrets = jnp.maximum(so_far.regrets + jnp.stack([1 - enters, -enters]) * excess, 0)
        older = learns * RULE.weight(1 - 1 / t)
        summed = jax.tree.map(lambda old, new: old * older + new, so_far.values, values)
        new = regrets, summed, so_far.weight * older + 1
        return _Progress(sums, *jax.tree.map(partial(jnp.where, seat == rival), new, so_far[1:]))

    regrets = jnp.zeros_like(ranges).at[1].set(RELUCTANCE)
    start = _Progress(sums, regrets, no_values(game, ranges), jnp.float32(0))
    end = jax.lax.fori_loop(0, 2 * iterations + responds, one, start)
    return end.sums, jax.tree.map(lambda x: x / end.weight, end.values)


HEAD_START = 0.02  # in pots: the regret that a blueprint's moves begin with


class Horizon(Protocol):
    """A pytree that stands in for the last street. It is also the walk's `Leaves`."""

    def room(self, ends: int) -> np.ndarray:
        """For what it tells of each card."""

    def after(self, board: Board, told: np.ndarray, pot: float, others: np.ndarray) -> np.ndarray:
        """Counterfactual values on a whole board, from what it told of its last card."""


class Promise(NamedTuple):
    chips: Any  # float[hands]: what each of the rival's hands may expect instead of playing on
    doubt: float  # as in the gadget


NO_PROMISE = Promise(0.0, 0.0)


@dataclass(frozen=True)
class Offered:
    """A menu, as a tree grows from it."""

    menu: Menu

    @property
    def widest(self) -> int:
        return self.menu.columns

    def moves(self, bets: Bets) -> dict[int, Bets | Fold | End]:
        return {move: _point(bets, move) for move in sorted(self.menu.moves(bets))}


def _point(bets: Bets, move: int) -> Bets | Fold | End:
    if move == FOLDED:
        return Fold(bets.player, bets.paid[bets.player])
    after = bets.after(move)
    return after if after.street == bets.street else End(after.pot, after.stack - after.level)


def roomy(count: int) -> int:
    """8, 12, 16, 24, 32 and so on: few shapes, since each is compiled."""
    step = max(1 << (count - 1).bit_length() >> 2, 4)
    return max(-(-count // step) * step, 8)


class Subgame:
    """From a line on, with a menu for each street that is left, or for the first and a horizon."""

    def __init__(self, line: Line, menus: Sequence[Menu], horizon: Any = None) -> None:
        self.line, self.variant, self.horizon = line, menus[0].variant, horizon
        self.pot = 2 * min(
            line.bets.paid
        )  # the unit: what is at stake if the last bet is folded to
        self.trees = [Tree(Offered(menus[0]), [line.bets], roomy)]
        self.boards = [[line.board]]  # by tree
        self.is_all_in = line.bets.level == line.bets.stack  # only a call or a fold is left
        if line.bets.street < self.variant.streets - 1 and horizon is None and not self.is_all_in:
            self.trees.append(Tree(Offered(menus[1]), self._next_starts(), roomy))
            self.boards.append([(*line.board, c) for c in self.variant.cards_after(line.board)])

    def solve(
        self,
        ranges: np.ndarray,
        rival: int,
        iterations: int,
        promise: Promise = NO_PROMISE,
        start: Blueprint | None = None,
    ) -> "Plan":
        """With no iterations, the plan is the blueprint `start`, with the rival's best response."""
        game, ranges = self._game(), normalised(ranges).astype(np.float32)
        sums = tuple(self._sums(game, n, start, iterations) for n in range(len(self.trees)))
        promised = promise.chips * self.variant.facing(ranges[1 - rival]) / self.pot
        anyone = normalised(1.0 * self.variant.unblocked(self.line.board))
        promised, anyone = (x[None].astype(np.float32) for x in (promised, anyone))
        gadget = Gadget(rival, promised, anyone, np.float32(promise.doubt))
        with jax_defaults():
            responds = int(self.horizon is None)
            sums, values = resolve(game, sums, ranges[:, None], gadget, iterations, responds)
        plans = np.array(np.asarray(sums[0])[0, PLANS])
        return Plan(self, ranges, rival, iterations, plans, jax.device_get(values))

    def _next_starts(self) -> list[Bets | End]:
        first = self.trees[0]
        starts = [node.point for node in first.ends]
        for node in (*first.decisions[0], *first.decisions[1]):
            for move, child in node.children.items():
                if isinstance(child.point, End) and child.point.stack:
                    starts[child.number] = node.point.after(move)
        return starts

    def _game(self) -> Game:
        variant, board = self.variant, self.line.board
        game = Game(tuple(tree.tables(self.pot) for tree in self.trees), _members(variant))
        ends = len(game.rounds[0].pots)
        if self.horizon is not None:
            return game._replace(leaves=self.horizon, by_river=self.horizon.room(ends))
        if self.is_all_in and self.line.bets.street < variant.streets - 1:
            boards = [(*board, card) for card in variant.cards_after(board)]
            margins = variant.margins(boards) / outs(variant, board)
            return game._replace(leaves=jax.tree_util.Partial(checked_down, margins))
        if len(self.trees) == 1:
            return game._replace(ranking=_ranking(variant, board))
        room = np.zeros((len(self.boards[1]), ends, len(variant.hands)), np.float32)
        return game._replace(
            rivers=_rivers(variant, board), outs=outs(variant, board), by_river=room
        )

    def _sums(self, game: Game, number: int, start: Blueprint | None, iterations: int) -> Any:
        tree, boards, rows = self.trees[number], self.boards[number], game.rounds[number].sides.even
        sums = np.zeros((len(boards), 2, *rows.shape, len(self.variant.hands)), np.float32)
        kind, weight = (REGRETS, HEAD_START) if iterations else (PLANS, 1)
        for node in (*tree.decisions[0], *tree.decisions[1]) if start else ():
            strategy = among(node.children, start.strategy(node.point, boards))  # type: ignore[union-attr]
            for row, chances in zip(node.moves, strategy.values(), strict=True):
                sums[:, kind, node.point.player, row] = weight * chances
        return sums


class Plan(NamedTuple):
    """What is kept of a solved subgame: its first street."""

    subgame: Subgame
    ranges: np.ndarray
    rival: int
    iterations: int
    plans: np.ndarray  # float32[seats, sequences, hands]
    values: Values  # the rival's

    def knows(self, line: Line) -> bool:
        """Whether a line is in the tree. One that has just ended the street is."""
        return len(self._path(line)) == len(line.moves) - len(self.subgame.line.moves) + 1

    def decides(self, line: Line) -> bool:
        return line.bets.street == self.subgame.line.bets.street and self.knows(line)

    def strategy(self, line: Line) -> Strategy:
        return self._strategy(self._path(line)[-1])

    def chips(self, line: Line, dealt: bool = False) -> np.ndarray:
        """What each of the rival's hands expects there; if `dealt`, with the line's new card."""
        subgame, variant, path = self.subgame, self.subgame.variant, self._path(line)
        others = self.ranges[1 - self.rival].astype(float)
        for node, move in zip(path[:-1], line.moves[len(subgame.line.moves) :], strict=True):
            others = others * (1 if node.point.player == self.rival else self._strategy(node)[move])
        if dealt:
            card, others = line.board[-1], others * variant.unblocked(line.board)
            number = variant.cards_after(subgame.line.board).index(card)
            values = subgame.pot * self.values.by_river[number, path[-1].number]
            if subgame.horizon is not None:
                values = subgame.horizon.after(line.board, values, line.bets.pot, others)
        else:
            values = worth(path[-1], self.rival, self.values, subgame.pot)
        met = variant.facing(others)
        chips = np.divide(values, met, np.zeros_like(met), where=met > 1e-5 * met.max())
        return chips.clip(-line.bets.stack, line.bets.stack)

    def _path(self, line: Line) -> list[Node]:
        path = [self.subgame.trees[0].roots[0]]
        for move in line.moves[len(self.subgame.line.moves) :]:
            if move not in path[-1].children:
                break
            path.append(path[-1].children[move])
        return path

    def _strategy(self, node: Node) -> Strategy:
        plans = self.plans[node.point.player, node.moves]
        plans = np.where(plans.any(0), plans, 1)
        return dict(zip(node.children, plans / plans.sum(0), strict=True))


def checked_down(margins: Any, pots: Any, _: Any, ranges: Any) -> Any:
    """As the walk's `Leaves`, given each hand's margin over each other."""
    return ranges[::-1] @ margins.T * pots[:, None] / 2


def outs(variant: Variant, board: Board) -> int:
    """How many cards can come, once both hands are known."""
    return variant.num_cards - len(board) - 2 * variant.hands.shape[1]


def _pairs(variant: Variant) -> np.ndarray:
    """The walk takes hands of two cards. So a single card is given a twin of its own."""
    return variant.hands if variant.hands.shape[1] == 2 else 2 * variant.hands + np.arange(2)


@cache
def _members(variant: Variant) -> Members:
    return members_of(_pairs(variant))


def _ranking(variant: Variant, board: Board) -> Ranking:
    return ranking_of(_pairs(variant), variant.strengths_on(board))


@lru_cache(maxsize=8)
def _rivers(variant: Variant, board: Board) -> Any:
    each = [
        (_ranking(variant, (*board, card)), variant.unblocked([card]).astype(np.float32))
        for card in variant.cards_after(board)
    ]
    return jax.tree.map(lambda *tables: np.stack(tables), *each)
