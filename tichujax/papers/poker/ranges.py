"""A hand as all seats see it, and agents that answer with a strategy for every holding.

Such an agent thinks about a `Line`, which has no hidden card. It looks at its own only afterwards.
"""

import zlib
from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax import Array

from tichujax.agents.base import Untraced
from tichujax.compute.compiling import jit_method
from tichujax.core.history import inner_state
from tichujax.games.holdem.state import CALLED, NO_MOVE
from tichujax.papers.poker.abstraction import nearest
from tichujax.papers.poker.variant import Bets, Board, Public, Variant
from tichujax.support.errors import TichujaxError

Strategy = dict[int, np.ndarray]  # for each move, its chance with each hand

# No move rules a hand out entirely, so that a range survives one that was never expected.
_OWN_DOUBT, _DOUBT = 1e-7, 1e-3


@dataclass(frozen=True)
class Line:
    """The moves and the open cards so far."""

    moves: tuple[int, ...]
    board: Board
    bets: Bets
    before: "Line | None" = field(default=None, compare=False)  # a move earlier

    @classmethod
    def start(cls, variant: Variant, stack: int | None = None) -> "Line":
        return cls((), (), variant.start(stack))

    def then(self, move: int, variant: Variant, board: Board) -> "Line":
        """Of `board`, it takes only the cards that are open by then."""
        bets = self.bets.after(move)
        shown = variant.open_cards[min(bets.street, variant.streets - 1)]
        return Line((*self.moves, move), board[:shown], bets, self)

    @property
    def opens_street(self) -> bool:
        return self.before is None or self.before.bets.street != self.bets.street

    @property
    def last_turn(self) -> "Line":
        """Where the seat to act last acted, or else the start."""
        line = self.before or self
        while line.before and line.bets.turn != self.bets.turn:
            line = line.before
        return line

    def generator(self) -> np.random.Generator:
        """What is drawn for a line is always the same, so its strategy is too."""
        return np.random.default_rng(zlib.crc32(repr((self.moves, self.board)).encode()))


def line_of(variant: Variant, public: Public) -> Line | None:
    """None if the hand is over, or if other stakes than the usual have led it elsewhere."""
    moves = tuple(move for move in public.moves.tolist() if move != NO_MOVE)
    board = tuple(card for card in public.board.tolist() if card >= 0)
    line = _line(variant, int(public.stack), moves, board)
    fits = line.bets.paid == tuple(np.minimum(public.paid, public.stack).tolist())
    return line if fits and line.bets.street < variant.streets and line.board == board else None


@lru_cache(maxsize=4096)
def _line(variant: Variant, stack: int, moves: tuple[int, ...], board: Board) -> Line:
    line = Line.start(variant, stack)
    for move in moves:
        line = line.then(min(move, stack - line.bets.level), variant, board)
    return line


def narrowed(ranges: np.ndarray, seat: int, strategy: Strategy, move: int, own: bool) -> np.ndarray:
    """float[seats, hands] by Bayes' rule, once the seat has made a move."""
    chances, ranges = strategy[nearest(strategy, move)], ranges.copy()
    ranges[seat] *= chances + (_OWN_DOUBT if own else _DOUBT)
    return normalised(ranges)


def normalised(ranges: np.ndarray) -> np.ndarray:
    return ranges / ranges.sum(-1, keepdims=True)


def among(moves: Any, strategy: Strategy) -> Strategy:
    """The strategy with just these moves, each standing in for those nearest to it."""
    merged: Strategy = defaultdict(lambda: np.zeros_like(next(iter(strategy.values()))))
    for move, chances in strategy.items():
        merged[nearest(moves, move)] += chances
    return {move: merged[move] for move in moves}


class RangeAgent(Untraced):
    def __init__(self, variant: Variant) -> None:
        self.variant, self.env = variant, variant.env

    @abstractmethod
    def strategy(self, line: Line) -> Strategy:
        """Of the seat to act."""

    def probabilities(self, state: Any) -> np.ndarray:
        table, hand = self._by_hand(state)
        return table[hand]

    def by_hand(self, state: Any) -> np.ndarray:
        """float32[hands, num_actions]: the strategy of the seat to act, for every holding."""
        return self._by_hand(state)[0]

    def _by_hand(self, state: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the strategy for every holding, and the row of the one that the seat has."""
        if isinstance(state.current_player, jax.core.Tracer):
            raise self.refusal()
        public, hand = jax.device_get(_look(self.variant, inner_state(state)))
        actions = {move: n for n, move in enumerate(public.offers.tolist()) if move != NO_MOVE}
        table = np.zeros((len(self.variant.hands), len(public.offers)), np.float32)
        line = line_of(self.variant, public)
        if line is None and not state.terminated:
            raise TichujaxError(
                "this agent cannot follow the hand's betting: it needs the usual blinds, no antes "
                "and, with more than two seats, equal stacks"
            )
        strategy = self.strategy(line) if line else {CALLED: np.ones(len(table))}
        for move, chances in among(actions, strategy).items():
            table[:, actions[move]] = chances
        return table, hand


@jit_method
def _look(variant: Variant, state: Any) -> tuple[Public, Array]:
    return variant.public(state), variant.hand_of(state)
