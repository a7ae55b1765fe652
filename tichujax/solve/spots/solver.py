"""Discounted CFR on a spot, until its exploitability is small enough."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.compute.resources import device_room
from tichujax.core.notation import quote
from tichujax.games.holdem.cards import HANDS, NAMES, parse_cards, strengths_on
from tichujax.solve.spots.grid import Grid
from tichujax.solve.spots.spot import Spot, facing, naming, unblocked
from tichujax.solve.spots.tree import End, Node, Point, Tree, count
from tichujax.solve.spots.walk import (
    PLANS,
    Game,
    Leaves,
    Ranking,
    Sums,
    Task,
    Values,
    members_of,
    no_values,
    on_river,
    ranking_of,
    walk,
    worth,
)
from tichujax.support.errors import TichujaxError
from tichujax.support.signals import held_stops

LEAST_TARGET = 1e-5  # of the pot: float32 tells no less
USUAL_MOST = 20_000  # iterations
MOST_ITERATIONS = 10**7  # float32 counts no further

_BYTES_AT_ONCE = 3 * 10**8  # about a second's work, so that Ctrl-C is heard
_LEARNS, _PLAYS, _RESPONDS = range(3)  # what a pass does


Line: TypeAlias = str | Sequence[str]

_STEP = re.compile(
    r"all[- ]?in|(?:(?:bet|raise) ?(?:to )?)?[0-9.]+(?:e[+-][0-9]+)?(?![^ ,;])|[^ ,;]+"
)
_SIZED = re.compile(r"(?:bet|raise)? ?(?:to )?([0-9]*\.?[0-9]+(?:e[+-][0-9]+)?)")
_SHORT = {
    "f": "fold",
    "c": "call",
    "x": "check",
    "a": "all-in",
    "allin": "all-in",
    "all in": "all-in",
}
_NEAR = 0.005  # a typed amount may be off by this share


class Stop(NamedTuple):
    node: Node
    river: int | None  # once a spot on the turn has come to it
    move: int | None = None  # by which the line goes on


def follow(spot: Spot, trees: Sequence[Tree], line: Line, to_decision: bool) -> list[Stop]:
    """Every node on the way, the first and the last included."""
    text = line if isinstance(line, str) else ",".join(map(str, line))
    stops = [Stop(trees[0].roots[0], None)]

    def is_dealt() -> bool:
        return isinstance(stops[-1].node.point, End) and stops[-1].river is None and len(trees) > 1

    for word in _STEP.findall(" ".join(text.lower().split())):
        node, river, _ = stops[-1]
        if isinstance(node.point, Point):
            stops[-1] = Stop(node, river, move := _move(node, word))
            stops.append(Stop(list(node.children.values())[move], river))
        elif is_dealt():
            stops.append(Stop(trees[1].roots[node.number], _river(spot, word)))
        else:
            raise TichujaxError(f"the betting is over before {quote(word)}")
    if to_decision and not stops[-1].node.children:
        advice = "add the river card" if is_dealt() and stops[-1].node.point.stack else "it is over"
        raise TichujaxError(f"nobody is to act after {quote(text)}: {advice}")
    return stops


def _move(node: Node, word: str) -> int:
    names = list(node.children)
    if (name := _SHORT.get(word, word)) in names:
        return names.index(name)
    if sized := _SIZED.fullmatch(word):
        points = enumerate(child.point for child in node.children.values())
        sizes = [(n, x.theirs) for n, x in points if isinstance(x, Point) and x.theirs]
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
    """In chips won, less half of the spot's pot."""

    value: float  # player 0's
    exploitability: float  # the mean of what the two best responses win
    best_responses: tuple[float, float]  # so the true value is from -[1] to [0]


class SpotSolver:
    """Its answer is the average of its iterations' strategies; before any, they are even.

    With `every_hand`, hands outside both ranges get values too. With `leaves`, that function
    values the ends of the first round, for all 1,326 hands.
    """

    def __init__(self, spot: Spot, every_hand: bool = False, leaves: Leaves | None = None) -> None:
        every_hand, looks_ahead = every_hand or leaves is not None, leaves is None
        self.spot, self.iterations = spot, 0
        self.decisions, self._bytes = checked_size(spot, every_hand, looks_ahead)
        self._hands = hands_of(spot, every_hand)
        self._trees = trees_of(spot, looks_ahead)
        self._pairs = spot.ranges[0] @ facing(spot.ranges[1])  # the share that can be dealt
        if leaves is not None and jax.tree_util.all_leaves([leaves]):  # a plain function
            leaves = jax.tree_util.Partial(leaves)
        with jax_defaults():
            self._game = jax.device_put(game_of(spot, self._trees, self._hands, leaves))
            self._ranges = jax.device_put(spot.ranges[:, None, self._hands].astype(np.float32))
            self._sums = no_sums(self._game)
        self._run(_LEARNS, 0)  # compiles

    def run(self, iterations: int) -> Self:
        """Go on for this many more iterations."""
        left = MOST_ITERATIONS - self.iterations
        if not isinstance(iterations, Integral) or not 0 <= iterations <= left:
            raise TichujaxError(f"iterations must be from 0 to {left:,}, not {quote(iterations)}")
        end = self.iterations + int(iterations)
        while count := min(1 + _BYTES_AT_ONCE // self._bytes, end - self.iterations):
            self._run(_LEARNS, 2 * count)
        return self

    def run_to(self, target: float, most: int = USUAL_MOST) -> Self:
        """Go on until the exploitability is at most this share of the pot, or `most` are done."""
        check_target(target)
        while self.iterations < most and (excess := self._wins(_RESPONDS).mean() / target) > 1:
            # Measuring costs an iteration, so it is done more often as the target comes near.
            growth = min(max(excess**0.45 - 1, 1 / 25), 3)
            self.run(min(max(math.ceil(growth * self.iterations), 5), most - self.iterations))
        return self

    def report(self) -> SpotReport:
        first, second = (self.spot.pot * self._wins(_RESPONDS)).tolist()
        value = self.spot.pot * float(self._wins(_PLAYS)[0])
        return SpotReport(value, max(first + second, 0) / 2, (first, second))

    def strategy(self, line: Line = "") -> dict[str, np.ndarray]:
        """For each move after a line like "check, bet 500, call, 7h", its chances: [1326]."""
        stop = self._follow(line, to_decision=True)[-1]
        return dict(zip(stop.node.children, self._chances(stop), strict=True))

    def ranges(self, line: Line = "") -> np.ndarray:
        """[2, 1326]: the spot's ranges, times the chance that each hand plays this line."""
        return self._reach(self._follow(line))

    def values(self, line: Line = "") -> np.ndarray:
        """[2, 1326]: the chips that each hand expects after a line, counted as in the report.

        NaN for a hand that is blocked, that meets none, or that the solver leaves out.
        """
        stops, chips = self._follow(line), np.full((2, len(HANDS)), np.nan)
        for player in range(2):
            values = self._values_on(stops, player)
            chips[player, self._hands] = worth(stops[-1].node, player, values, self.spot.pot)
        weights = np.array([facing(other) for other in self._reach(stops)[::-1]])
        known = (weights > 1e-6 * weights.max(1, keepdims=True)) & self._possible(stops[-1])
        return chips / np.where(known, weights, np.nan)

    def grid(self, line: Line = "") -> Grid:
        """The strategy after a line, for the 169 kinds of hand."""
        stops = self._follow(line, to_decision=True)
        player, ranges = stops[-1].node.point.player, self._reach(stops)
        weights = ranges[player] * facing(ranges[1 - player]).clip(0)
        return Grid.of(player, self.strategy(line), weights)

    def _run(self, mode: int, passes: int) -> tuple[Array, Values]:
        """The sums are given away for the call, so Ctrl-C has to wait for the new ones."""
        order = np.array([mode, self.iterations, passes], np.int32)
        with jax_defaults(), held_stops():
            roots, values, self._sums = _passes(self._game, self._sums, self._ranges, order)
            self.iterations += passes // 2 * (mode == _LEARNS)
        return roots.block_until_ready(), values

    def _wins(self, mode: int) -> np.ndarray:
        """[2], in pots."""
        roots = np.asarray(self._run(mode, 2)[0])
        return (roots * self.spot.ranges[:, self._hands]).sum(1) / self._pairs

    def _follow(self, line: Line, to_decision: bool = False) -> list[Stop]:
        with naming(f"spot {quote(self.spot.name)}"):
            return follow(self.spot, self._trees, line, to_decision)

    def _chances(self, stop: Stop) -> np.ndarray:
        """[moves, 1326]: even for a hand that never comes here."""
        node, plans = stop.node, np.zeros((len(stop.node.moves), len(HANDS)))
        board = 0 if stop.river is None else self.spot.rivers.index(stop.river)
        table = self._sums[stop.river is not None]
        plans[:, self._hands] = np.asarray(table[board, PLANS, node.point.player])[node.moves]
        plans[:, ~plans.any(0)] = 1
        return plans / plans.sum(0)

    def _possible(self, stop: Stop) -> np.ndarray:
        return unblocked([*self.spot.board, *([] if stop.river is None else [stop.river])])

    def _reach(self, stops: list[Stop]) -> np.ndarray:
        ranges = self.spot.ranges * self._possible(stops[-1])
        for stop in stops:
            if stop.move is not None:
                ranges[stop.node.point.player] *= self._chances(stop)[stop.move]
        return ranges

    def _values_on(self, stops: list[Stop], player: int) -> Values:
        """Of the round in which a line ends."""
        if (card := stops[-1].river) is None:
            return self._run(_PLAYS, player + 1)[1]
        turn = [stop for stop in stops if stop.river is None]
        ranges = np.zeros((2, len(self._game.rounds[0].pots), len(self._hands)), np.float32)
        ranges[:, turn[-1].node.number] = (self._reach(turn) * unblocked([card]))[:, self._hands]
        number, order = self.spot.rivers.index(card), np.array([_PLAYS, 0, player + 1], np.int32)
        with jax_defaults():
            river, sums = on_river(self._game, number)[0], (self._sums[1][number][None],)
            return _passes(river, sums, ranges, order)[1]


def check_target(target: Any) -> None:
    if not isinstance(target, Real) or not LEAST_TARGET <= float(target) <= 1:
        raise TichujaxError(
            f"the target is a share of the pot, from {LEAST_TARGET:.5f} to 1, not {quote(target)}"
        )


@partial(jax.jit, donate_argnames="sums")
def _passes(game: Game, sums: Sums, ranges: Array, order: Array) -> tuple[Array, Values, Sums]:
    """The players take turns. Gives each one's last values at the root, and all of the last pass.

    `order` holds the mode, the iterations so far and the number of passes.
    """
    mode, done, count = order

    def one(n: Array, so_far: tuple[Array, Values, Sums]) -> tuple[Array, Values, Sums]:
        (roots, _, sums), t = so_far, (done + n // 2 + 1).astype(jnp.float32)
        values, sums = walk(game, Task(n % 2, mode == _LEARNS, mode == _RESPONDS, t), sums, ranges)
        return roots.at[n % 2].set(values.roots[0]), values, sums

    return jax.lax.fori_loop(0, count, one, (ranges[:, 0], no_values(game, ranges), sums))


_KEPT_BYTES = 10  # for a move and a hand: a regret and a plan, and the tables' padding
_WORKING_BYTES = 40  # likewise, in the round that is being walked
_HANDS_AT_ONCE = 16

_strengths_on = jax.jit(strengths_on)


class Size(NamedTuple):
    decisions: dict[str, int]  # by round, for one river card
    bytes: int


def hands_of(spot: Spot, every_hand: bool) -> np.ndarray:
    """The rows of `HANDS` that arrays have a column for: those of either range.

    Others fill them up to a round number, so that like spots share their compiled code. It is
    an odd multiple of a cache line, or the rows of an array would all compete for the same ones.
    """
    wanted = spot.ranges.any(0) | every_hand
    count = (-(-wanted.sum() // _HANDS_AT_ONCE) | 1) * _HANDS_AT_ONCE
    return np.sort(np.argsort(~wanted, kind="stable")[:count])


def checked_size(spot: Spot, every_hand: bool = False, looks_ahead: bool = True) -> Size:
    """Raises for a tree that cannot fit, without building it."""
    names = ["river"] if spot.on_river else ["turn", "river"][: 1 + looks_ahead]
    with naming(f"spot {quote(spot.name)}"):
        counts = count(spot.sizes, spot.start, len(names))
        need = len(hands_of(spot, every_hand)) * sum(
            moves * (_KEPT_BYTES * boards + _WORKING_BYTES)
            for (_, moves), boards in zip(counts, (1, len(spot.rivers)), strict=False)
        )
        if need > (room := device_room()):
            raise TichujaxError(
                f"its tree of {sum(n for n, _ in counts):,} decisions needs {need / 1e9:,.1f} GB "
                f"of memory, and there are {room / 1e9:,.1f}: give fewer bets, raises or hands"
            )
    return Size({name: n for name, (n, _) in zip(names, counts, strict=True)}, need)


def trees_of(spot: Spot, looks_ahead: bool) -> list[Tree]:
    first = Tree(spot.sizes, [spot.start])
    if spot.on_river or not looks_ahead:
        return [first]
    return [first, Tree(spot.sizes, [node.point.next_round() for node in first.ends])]


def game_of(spot: Spot, trees: list[Tree], hands: np.ndarray, leaves: Leaves | None) -> Game:
    def ranking(*river: int) -> Ranking:
        with jax_defaults():
            strengths = _strengths_on(np.array([*spot.board, *river], np.int32))
        return ranking_of(HANDS[hands], np.asarray(strengths)[hands])

    game = Game(tuple(tree.tables(spot.pot) for tree in trees), members_of(HANDS[hands]))
    if leaves is not None:
        return game._replace(leaves=leaves)
    if spot.on_river:
        return game._replace(ranking=ranking())
    each = [(ranking(card), unblocked([card])[hands].astype(np.float32)) for card in spot.rivers]
    return game._replace(rivers=jax.tree.map(lambda *tables: np.stack(tables), *each))


def no_sums(game: Game) -> Sums:
    boards = [1] if game.rivers is None else [1, len(game.rivers[1])]
    return tuple(
        jnp.zeros((count, 2, *round.sides.decision.shape, len(game.members.of_lists)), jnp.float32)
        for count, round in zip(boards, game.rounds, strict=True)
    )
