"""DeepStack's agent re-solves at every turn, and looks no further than the end of the street."""

import numpy as np

from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.network import LastStreet
from tichujax.papers.poker.ranges import Line
from tichujax.papers.poker.resolving import ContinualResolver, ResolvingState
from tichujax.papers.poker.subgame import Solution, Subgame
from tichujax.papers.poker.variant import Variant

ITERATIONS = 64, 200  # in hold'em, on the turn and on the river
SMALL_ITERATIONS = 1000
GADGET_WEIGHT = 0.9  # the share of the opponent's range that may opt out of a subgame


def sparse_abstraction(variant: Variant, raises: int = 0) -> ActionAbstraction:
    """Return the lookahead's action abstraction, once the street has had this many raises."""
    bets = (0.5, 1.0) if variant.streets > 2 else (1.0,)
    return ActionAbstraction(variant, (bets,), most_raises=raises + 3)


class DeepStack(ContinualResolver):
    """In hold'em, it follows a blueprint up to the turn, and re-solves from that one's ranges."""

    format = "deepstack agent"
    returns_gifts = False

    def first_solution(self, line: Line, ranges: np.ndarray, opponent: int) -> Solution:
        return self._lookahead(line).solve(ranges, opponent, self._iterations(line))

    def next_solution(self, line: Line, carried: ResolvingState) -> Solution:
        if carried.solution.subgame.line == line:
            return carried.solution
        return carried.resolved(self._lookahead(line), self._iterations(line), GADGET_WEIGHT)

    def has_solved(self, line: Line) -> bool:
        return False

    def _lookahead(self, line: Line) -> Subgame:
        is_last = line.bets.street == self.variant.streets - 1
        depth_limit = None if is_last else LastStreet.of(self.network, self.variant, line.board)
        return Subgame(line, [sparse_abstraction(self.variant, line.bets.raises)], depth_limit)

    def _iterations(self, line: Line) -> int:
        is_small = self.variant.streets == 2
        return self.iterations(SMALL_ITERATIONS if is_small else ITERATIONS[line.bets.street - 2])
