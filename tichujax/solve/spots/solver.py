"""Discounted CFR on a spot, until its exploitability is small enough."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.compute.compiling import usual_settings
from tichujax.core.notation import quote
from tichujax.games.holdem.cards import HANDS
from tichujax.solve.spots import building
from tichujax.solve.spots.grid import Grid
from tichujax.solve.spots.lines import Line, Stop, follow
from tichujax.solve.spots.spot import Spot, facing, naming, unblocked
from tichujax.solve.spots.walk import (
    PLANS,
    Game,
    Leaves,
    Sums,
    Task,
    Values,
    no_values,
    on_river,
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
        self.decisions, self._bytes = building.checked_size(spot, every_hand, looks_ahead)
        self._hands = building.hands_of(spot, every_hand)
        self._trees = building.trees_of(spot, looks_ahead)
        self._pairs = spot.ranges[0] @ facing(spot.ranges[1])  # the share that can be dealt
        if leaves is not None and jax.tree_util.all_leaves([leaves]):  # a plain function
            leaves = jax.tree_util.Partial(leaves)
        with usual_settings():
            self._game = jax.device_put(building.game_of(spot, self._trees, self._hands, leaves))
            self._ranges = jax.device_put(spot.ranges[:, None, self._hands].astype(np.float32))
            self._sums = building.no_sums(self._game)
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
        with usual_settings(), held_stops():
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
        with usual_settings():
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
