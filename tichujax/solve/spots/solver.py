"""Solve a spot by Discounted CFR, and read its strategy along a line such as "check, bet 500"."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import NamedTuple, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.compute.resources import device_room
from tichujax.core.notation import quote
from tichujax.games.holdem.cards import HANDS, NAMES, parse_cards, strengths_on
from tichujax.solve.cfr import STRATEGIES
from tichujax.solve.spots import walk
from tichujax.solve.spots.grid import Grid
from tichujax.solve.spots.spot import Spot, compatible_weight, naming, unblocked
from tichujax.solve.spots.tree import DecisionPoint, End, Node, RoundTree, count
from tichujax.solve.spots.walk import Leaves, Ranking, SpotGame, Sums, Task, Values, on_river
from tichujax.support.errors import TichujaxError
from tichujax.support.signals import held_stops

LEAST_TARGET = 1e-5  # of the pot: float32 resolves no less
DEFAULT_ITERATIONS = 20_000
MOST_ITERATIONS = 10**7  # float32 counts no further

_BYTES_AT_ONCE = 3 * 10**8  # about a second's work, so that Ctrl-C takes effect soon
_KEPT_BYTES = 10  # for a move and a hand: the two sums, and the tables' padding
_WORKING_BYTES = 40  # the same, for the round that is being traversed
_HANDS_AT_ONCE = 16
_LEARNS, _PLAYS, _RESPONDS = range(3)  # what a pass does

Line: TypeAlias = str | Sequence[str]

_STEP = re.compile(
    r"all[- ]?in|(?:(?:bet|raise) ?(?:to )?)?[0-9.]+(?:e[+-][0-9]+)?(?![^ ,;])|[^ ,;]+"
)
_SIZED = re.compile(r"(?:bet|raise)? ?(?:to )?([0-9]*\.?[0-9]+(?:e[+-][0-9]+)?)")
_SHORT = {"f": "fold", "c": "call", "x": "check"}
_SHORT |= dict.fromkeys(("a", "allin", "all in"), "all-in")
_NEAR = 0.005  # a typed amount may be off by this share


class LineStep(NamedTuple):
    """One node on the way along a line."""

    node: Node
    river: int | None  # the river card, once it has been dealt
    move: int | None = None  # the move by which the line goes on


def follow(spot: Spot, trees: Sequence[RoundTree], line: Line, to_decision: bool) -> list[LineStep]:
    """Parse a line, and return every node on its way, with the first and the last."""
    text = line if isinstance(line, str) else ",".join(map(str, line))
    steps = [LineStep(trees[0].roots[0], None)]

    def is_dealt() -> bool:
        return isinstance(steps[-1].node.point, End) and steps[-1].river is None and len(trees) > 1

    for word in _STEP.findall(" ".join(text.lower().split())):
        node, river, _ = steps[-1]
        if isinstance(node.point, DecisionPoint):
            steps[-1] = LineStep(node, river, move := _move(node, word))
            steps.append(LineStep(list(node.children.values())[move], river))
        elif is_dealt():
            steps.append(LineStep(trees[1].roots[node.number], _river(spot, word)))
        else:
            raise TichujaxError(f"the betting is over before {quote(word)}")
    if to_decision and not steps[-1].node.children:
        advice = "add the river card" if is_dealt() and steps[-1].node.point.stack else "it is over"
        raise TichujaxError(f"nobody is to act after {quote(text)}: {advice}")
    return steps


def _move(node: Node, word: str) -> int:
    names = list(node.children)
    if (name := _SHORT.get(word, word)) in names:
        return names.index(name)
    if sized := _SIZED.fullmatch(word):
        points = enumerate(child.point for child in node.children.values())
        sizes = [(n, x.theirs) for n, x in points if isinstance(x, DecisionPoint) and x.theirs]
        near = [(abs(float(sized[1]) / total - 1), n) for n, total in sizes]
        if near and min(near)[0] <= _NEAR:
            return min(near)[1]
    raise TichujaxError(f"player {node.point.player} has no {quote(word)}, only {', '.join(names)}")


def _river(spot: Spot, word: str) -> int:
    cards = parse_cards(word)
    if len(cards) != 1:
        raise TichujaxError(f"the river is one card, not {quote(word)}")
    if cards[0] in spot.board:
        raise TichujaxError(f"{NAMES[cards[0]]} is on the board already")
    return cards[0]


@dataclass(frozen=True)
class SpotReport:
    """A solution's value and exploitability, in chips won less half of the spot's pot."""

    value: float  # player 0's
    exploitability: float  # the mean of what the two best responses win
    best_responses: tuple[float, float]  # so the true value is from -[1] to [0]


class SpotSolver:
    """Approach an equilibrium of a spot. The solution is the average strategy, at first uniform.

    With `every_hand`, hands outside both ranges get values too. With `leaves`, that function values
    the ends of the first round, for all 1,326 hands.
    """

    def __init__(self, spot: Spot, every_hand: bool = False, leaves: Leaves | None = None) -> None:
        every_hand, looks_ahead = every_hand or leaves is not None, leaves is None
        self.spot, self.iterations = spot, 0
        self.decisions, self._bytes = checked_size(spot, every_hand, looks_ahead)
        self.hands = _hands_of(spot, every_hand)
        grow = partial(RoundTree, moves=spot.sizes.moves, widest=spot.sizes.widest)
        self._trees = [grow([spot.start])]
        if looks_ahead and not spot.on_river:
            self._trees.append(grow([node.point.next_round() for node in self._trees[0].ends]))
        self._pairs = spot.ranges[0] @ compatible_weight(spot.ranges[1])  # the share that can meet
        if leaves is not None and jax.tree_util.all_leaves([leaves]):  # a plain function
            leaves = jax.tree_util.Partial(leaves)
        with jax_defaults():
            self.game = jax.device_put(_game_of(spot, self._trees, self.hands, leaves))
            self._ranges = jax.device_put(spot.ranges[:, None, self.hands].astype(np.float32))
            self._sums = walk.no_sums(self.game)
        self._run(_LEARNS, 0)  # compiles

    def run(self, iterations: int) -> Self:
        """Run this many more iterations."""
        left = MOST_ITERATIONS - self.iterations
        if not isinstance(iterations, Integral) or not 0 <= iterations <= left:
            raise TichujaxError(f"iterations must be from 0 to {left:,}, not {quote(iterations)}")
        end = self.iterations + int(iterations)
        while count := min(1 + _BYTES_AT_ONCE // self._bytes, end - self.iterations):
            self._run(_LEARNS, 2 * count)
        return self

    def run_to(self, target: float, most: int = DEFAULT_ITERATIONS) -> Self:
        """Run until the exploitability is at most this share of the pot, or `most` are done."""
        check_target(target)
        while self.iterations < most and (excess := self._wins(_RESPONDS).mean() / target) > 1:
            # Measuring costs an iteration, so it is done more often as the target comes near.
            growth = min(max(excess**0.45 - 1, 1 / 25), 3)
            self.run(min(max(math.ceil(growth * self.iterations), 5), most - self.iterations))
        return self

    def report(self) -> SpotReport:
        """Measure the average strategy against both best responses."""
        first, second = (self.spot.pot * self._wins(_RESPONDS)).tolist()
        value = self.spot.pot * float(self._wins(_PLAYS)[0])
        return SpotReport(value, max(first + second, 0) / 2, (first, second))

    def strategy(self, line: Line = "") -> dict[str, np.ndarray]:
        """Return each move's probability by hand after a line like "check, bet 500, call, 7h"."""
        step = self._follow(line, to_decision=True)[-1]
        return dict(zip(step.node.children, self._probs(step), strict=True))

    def ranges(self, line: Line = "") -> np.ndarray:
        """Return both ranges, [2, 1326], times the probability that each hand plays the line."""
        return self._reach(self._follow(line))

    def values(self, line: Line = "") -> np.ndarray:
        """Return the chips that each hand expects after a line, [2, 1326], less half of the pot.

        A hand has NaN if it is blocked, can meet no opposing hand, or is not solved for.
        """
        steps, chips = self._follow(line), np.full((2, len(HANDS)), np.nan)
        for player in range(2):
            values = self._values_on(steps, player)
            found = walk.values_at(steps[-1].node, player, values, self.spot.pot)
            chips[player, self.hands] = found
        weights = np.array([compatible_weight(other) for other in self._reach(steps)[::-1]])
        known = (weights > 1e-6 * weights.max(1, keepdims=True)) & self._possible(steps[-1])
        return chips / np.where(known, weights, np.nan)

    def grid(self, line: Line = "") -> Grid:
        """Return the strategy after a line as a grid of the 169 starting hands."""
        steps = self._follow(line, to_decision=True)
        player, ranges = steps[-1].node.point.player, self._reach(steps)
        weights = ranges[player] * compatible_weight(ranges[1 - player]).clip(0)
        return Grid.of(player, self.strategy(line), weights)

    def _run(self, mode: int, passes: int) -> tuple[Array, Values]:
        """Run traversals. The sums are donated to the call, so Ctrl-C waits for the new ones."""
        order = np.array([mode, self.iterations, passes], np.int32)
        with jax_defaults(), held_stops():
            roots, values, self._sums = _passes(self.game, self._sums, self._ranges, order)
            self.iterations += passes // 2 * (mode == _LEARNS)
        return roots.block_until_ready(), values

    def _wins(self, mode: int) -> np.ndarray:
        """Return what each player wins, in pots."""
        roots = np.asarray(self._run(mode, 2)[0])
        return (roots * self.spot.ranges[:, self.hands]).sum(1) / self._pairs

    def _follow(self, line: Line, to_decision: bool = False) -> list[LineStep]:
        with naming(f"spot {quote(self.spot.name)}"):
            return follow(self.spot, self._trees, line, to_decision)

    def _probs(self, step: LineStep) -> np.ndarray:
        """Return the strategy at a node, [moves, 1326], uniform for hands that never get there."""
        node, strategy_sums = step.node, np.zeros((len(step.node.moves), len(HANDS)))
        board = 0 if step.river is None else self.spot.rivers.index(step.river)
        table = self._sums[step.river is not None]
        by_sequence = np.asarray(table[board, STRATEGIES, node.point.player])
        strategy_sums[:, self.hands] = by_sequence[node.moves]
        strategy_sums[:, ~strategy_sums.any(0)] = 1
        return strategy_sums / strategy_sums.sum(0)

    def _possible(self, step: LineStep) -> np.ndarray:
        return unblocked([*self.spot.board, *([] if step.river is None else [step.river])])

    def _reach(self, steps: list[LineStep]) -> np.ndarray:
        ranges = self.spot.ranges * self._possible(steps[-1])
        for step in steps:
            if step.move is not None:
                ranges[step.node.point.player] *= self._probs(step)[step.move]
        return ranges

    def _values_on(self, steps: list[LineStep], player: int) -> Values:
        """Return the player's counterfactual values in the round where a line ends."""
        if (card := steps[-1].river) is None:
            return self._run(_PLAYS, player + 1)[1]
        turn = [step for step in steps if step.river is None]
        ranges = np.zeros((2, len(self.game.rounds[0].pots), len(self.hands)), np.float32)
        ranges[:, turn[-1].node.number] = (self._reach(turn) * unblocked([card]))[:, self.hands]
        number, order = self.spot.rivers.index(card), np.array([_PLAYS, 0, player + 1], np.int32)
        with jax_defaults():
            river, sums = on_river(self.game, number)[0], (self._sums[1][number][None],)
            return _passes(river, sums, ranges, order)[1]


def check_target(target: object) -> None:
    """Refuse a target that is no share of the pot which float32 can reach."""
    if not isinstance(target, Real) or not LEAST_TARGET <= float(target) <= 1:
        raise TichujaxError(
            f"the target is a share of the pot, from {LEAST_TARGET:.5f} to 1, not {quote(target)}"
        )


@partial(jax.jit, donate_argnames="sums")
def _passes(game: SpotGame, sums: Sums, ranges: Array, order: Array) -> tuple[Array, Values, Sums]:
    """Traverse for the players in turn. Return their values at the root, and the last traversal's.

    `order` holds the mode, the number of iterations so far and the number of traversals.
    """
    mode, done, count = order

    def one(n: Array, carry: tuple[Array, Values, Sums]) -> tuple[Array, Values, Sums]:
        (roots, _, sums), t = carry, (done + n // 2 + 1).astype(jnp.float32)
        task = Task(n % 2, mode == _LEARNS, mode == _RESPONDS, t)
        values, sums = walk.walk(game, task, sums, ranges)
        return roots.at[n % 2].set(values.roots[0]), values, sums

    return jax.lax.fori_loop(0, count, one, (ranges[:, 0], walk.no_values(game, ranges), sums))


def _hands_of(spot: Spot, every_hand: bool) -> np.ndarray:
    """Return the rows of `HANDS` that get a column in the arrays: those in either range.

    Other hands pad them to a round number, so that similar spots share their compiled code. That
    number is an odd multiple of a cache line, or all rows of an array would compete for the same
    lines.
    """
    wanted = spot.ranges.any(0) | every_hand
    count = (-(-wanted.sum() // _HANDS_AT_ONCE) | 1) * _HANDS_AT_ONCE
    return np.sort(np.argsort(~wanted, kind="stable")[:count])


def checked_size(
    spot: Spot, every_hand: bool = False, looks_ahead: bool = True
) -> tuple[dict[str, int], int]:
    """Return each round's decisions for one river card and the bytes needed, if the tree fits."""
    names = ["river" if spot.on_river else "turn"]
    if looks_ahead and not spot.on_river:
        names.append("river")
    with naming(f"spot {quote(spot.name)}"):
        counts = count(spot.sizes, spot.start, len(names))
        need = len(_hands_of(spot, every_hand)) * sum(
            moves * (_KEPT_BYTES * boards + _WORKING_BYTES)
            for (_, moves), boards in zip(counts, (1, len(spot.rivers)), strict=False)
        )
        if need > (room := device_room()):
            raise TichujaxError(
                f"its tree of {sum(n for n, _ in counts):,} decisions needs {need / 1e9:,.1f} GB "
                f"of memory, and there are {room / 1e9:,.1f}: give fewer bets, raises or hands"
            )
    return {name: n for name, (n, _) in zip(names, counts, strict=True)}, need


def _game_of(
    spot: Spot, trees: list[RoundTree], hands: np.ndarray, leaves: Leaves | None
) -> SpotGame:
    """Return the arrays that a traversal needs, for these hands."""

    def ranking(*river: int) -> Ranking:
        with jax_defaults():
            strengths = jax.jit(strengths_on)(np.array([*spot.board, *river], np.int32))
        return walk.ranking_of(HANDS[hands], np.asarray(strengths)[hands])

    game = SpotGame(tuple(tree.tables(spot.pot) for tree in trees), walk.members_of(HANDS[hands]))
    if leaves is not None:
        return game._replace(leaves=leaves)
    if spot.on_river:
        return game._replace(ranking=ranking())
    each = [(ranking(card), unblocked([card])[hands].astype(np.float32)) for card in spot.rivers]
    return game._replace(rivers=jax.tree.map(lambda *tables: np.stack(tables), *each))
