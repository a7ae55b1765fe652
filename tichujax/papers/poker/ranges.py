"""Public states, ranges, and agents that compute a strategy for every hand that they might hold.

Such an agent reasons from a `Line`, which has no hidden card. It looks at its own hand only to pick
its row of the strategy.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

import jax
import numpy as np
from jax import Array

from tichujax.agents.base import Untraced
from tichujax.compute.compiling import jit_method
from tichujax.core import State
from tichujax.core.history import inner_state
from tichujax.games.holdem.state import CALLED, NO_MOVE
from tichujax.papers.poker.abstraction import nearest
from tichujax.papers.poker.variant import Bets, Board, PublicInfo, Variant
from tichujax.support.errors import TichujaxError

Strategy = dict[int, np.ndarray]  # for each move, its probability with each hand

# These floors on a move's likelihood let a range survive a move that was never expected.
_OWN_FLOOR, _OPPONENT_FLOOR = 1e-7, 1e-3


@dataclass(frozen=True)
class Line:
    """A public state: the moves and the open cards so far."""

    moves: tuple[int, ...]
    board: Board
    bets: Bets
    before: "Line | None" = field(default=None, compare=False)  # a move earlier

    @classmethod
    def start(cls, variant: Variant, stack: int | None = None) -> "Line":
        return cls((), (), variant.start(stack))

    def then(self, move: int, variant: Variant, board: Board) -> "Line":
        """Return the line after a move, with as much of `board` as is open by then."""
        bets = self.bets.after(move)
        shown = variant.open_cards[min(bets.street, variant.streets - 1)]
        return Line((*self.moves, move), board[:shown], bets, self)

    @property
    def opens_street(self) -> bool:
        return self.before is None or self.before.bets.street != self.bets.street

    @property
    def last_turn(self) -> "Line":
        """Return the line at which the seat to act last acted, or else the start."""
        line = self.before or self
        while line.before and line.bets.turn != self.bets.turn:
            line = line.before
        return line


def line_of(variant: Variant, public: PublicInfo) -> Line | None:
    """Return a state's line, or None if the hand is over or unusual stakes changed its betting."""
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


def bayes_update(
    ranges: np.ndarray, seat: int, strategy: Strategy, move: int, own: bool
) -> np.ndarray:
    """Update the ranges, float[seats, hands], by Bayes' rule after a seat's move."""
    probs, ranges = strategy[nearest(strategy, move)], ranges.copy()
    ranges[seat] *= probs + (_OWN_FLOOR if own else _OPPONENT_FLOOR)
    return normalised(ranges)


def normalised(ranges: np.ndarray) -> np.ndarray:
    return ranges / ranges.sum(-1, keepdims=True)


def restricted_to(moves: Collection[int], strategy: Strategy) -> Strategy:
    """Restrict a strategy to these moves, giving each other move's probability to the nearest."""
    merged: Strategy = defaultdict(lambda: np.zeros_like(next(iter(strategy.values()))))
    for move, probs in strategy.items():
        merged[nearest(moves, move)] += probs
    return {move: merged[move] for move in moves}


class RangeAgent(Untraced):
    """An agent that computes its strategy for all hands at once, from the public state."""

    def __init__(self, variant: Variant) -> None:
        self.variant, self.env = variant, variant.env

    @abstractmethod
    def strategy(self, line: Line) -> Strategy:
        """Return the strategy of the seat to act."""

    def probabilities(self, state: State) -> np.ndarray:
        table, hand = self._by_hand(state)
        return table[hand]

    def by_hand(self, state: State) -> np.ndarray:
        """Return the strategy of the seat to act for every hand, float32[hands, num_actions]."""
        return self._by_hand(state)[0]

    def _by_hand(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Return the strategy for every hand, and the row of the hand that the seat holds."""
        if isinstance(state.current_player, jax.core.Tracer):
            raise self.refusal()
        public, hand = jax.device_get(_public_and_hand(self.variant, inner_state(state)))
        actions = {move: n for n, move in enumerate(public.offers.tolist()) if move != NO_MOVE}
        table = np.zeros((len(self.variant.hands), len(public.offers)), np.float32)
        line = line_of(self.variant, public)
        if line is None and not state.terminated:
            raise TichujaxError(
                "this agent cannot follow the hand's betting: it needs the usual blinds, no antes "
                "and, with more than two seats, equal stacks"
            )
        strategy = self.strategy(line) if line else {CALLED: np.ones(len(table))}
        for move, probs in restricted_to(actions, strategy).items():
            table[:, actions[move]] = probs
        return table, hand


@jit_method
def _public_and_hand(variant: Variant, state: State) -> tuple[PublicInfo, Array]:
    return variant.public(state), variant.hand_of(state)
