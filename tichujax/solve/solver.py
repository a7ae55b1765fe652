"""A solver that runs any variant of CFR on a small game."""

import math
from numbers import Integral, Real
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from tichujax.agents.table import TableAgent
from tichujax.core import Env
from tichujax.solve import cfr, mccfr
from tichujax.solve.building import tree_of
from tichujax.solve.cfr import CFR_VARIANTS, in_float64
from tichujax.solve.response import Report, report_on
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import check_seed

METHODS = (*CFR_VARIANTS, *mccfr.EXPLORATION)
MOST_ITERATIONS = 10**15

_CELLS_AT_ONCE = 10**8  # about a second's work, so that Ctrl-C takes effect soon
_SAMPLED_AT_ONCE = 250_000
_CHECKS = 16  # `run_to` overshoots by at most one part in this many


class Solver:
    """Approach an equilibrium of a small game by CFR.

    It runs in float64, whatever JAX's settings are. Splitting a run in parts changes nothing.
    """

    def __init__(self, game: Env | str, method: str = "cfr+", seed: int = 0) -> None:
        if method not in METHODS:
            raise TichujaxError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
        check_seed(seed)
        self._game, self.method, self.seed = tree_of(game), method, seed
        self.env: Env = self._game.env
        self.iterations = 0
        self.information_sets = len(self._game.sets[0])
        with in_float64():
            self._tree = jax.device_put(self._game.tree)
            samples = method not in CFR_VARIANTS
            self._flat = jax.device_put(mccfr.flatten(self._game)) if samples else None
            self._sums = cfr.Sums(*jnp.zeros((2, *self._tree.legal.shape)))
            self._iterate(0)  # compiles

    def run(self, iterations: int) -> Self:
        """Run this many more iterations."""
        if not isinstance(iterations, Integral) or not 0 <= iterations <= MOST_ITERATIONS:
            raise TichujaxError(f"iterations must be a whole number from 0 up, not {iterations!r}")
        whole = max(_CELLS_AT_ONCE // (4 * self._game.counts.size), 1)
        stretch = whole if self._flat is None else _SAMPLED_AT_ONCE
        end = self.iterations + int(iterations)
        while (count := min(stretch, end - self.iterations)) > 0:
            with in_float64():
                self._sums = jax.block_until_ready(self._iterate(count))
            self.iterations += count
        return self

    def run_to(self, target: float, most: int = MOST_ITERATIONS) -> Self:
        """Run until the exploitability is at most `target`, or `most` iterations are done."""
        if not (isinstance(target, Real) and 0 < float(target) < math.inf):
            raise TichujaxError(f"the target must be a number above 0, not {target!r}")
        while self.iterations < most and self.exploitability().exploitability > target:
            self.run(min(1 + self.iterations // _CHECKS, most - self.iterations))
        return self

    def exploitability(self) -> Report:
        """Measure how far the average strategy is from an equilibrium."""
        return report_on(self._tree, self.strategy())

    def agent(self) -> TableAgent:
        """Return the average strategy as an agent."""
        game = self._game
        return TableAgent.of(game.env, game.keys[game.sets], game.as_table(self.strategy()))

    def _iterate(self, count: int) -> cfr.Sums:
        sums, done = self._sums, self.iterations
        if self._flat is None:
            return cfr.iterate(self._tree, CFR_VARIANTS[self.method], sums, done, count)
        exploration = mccfr.EXPLORATION[self.method]
        return mccfr.iterate(self._flat, exploration, sums, np.uint32(self.seed), done, count)

    def strategy(self) -> np.ndarray:
        """Return the average strategy on the public tree, float[nodes, hands]."""
        with in_float64():
            return np.asarray(cfr.normalised(self._tree, self._sums.strategies))
