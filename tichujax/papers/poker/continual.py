"""Following a heads-up hand from one safe solution to the next, over the last two streets.

The agent carries its own range, and what it has promised each of the rival's hands. Its own moves
and the cards change both, by its latest plan. The rival's moves change neither, so no bet needs
translating. It also guesses the rival's range, but only to choose among safe strategies.
"""

from abc import abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from tichujax.papers.poker.menu import nearest
from tichujax.papers.poker.ranges import Line, Strategy, narrowed, normalised
from tichujax.papers.poker.subgame import Plan, Promise
from tichujax.papers.poker.thinker import Thinker

_REMEMBERED = 512  # lines; a plan on the turn takes up to 4 MB


class Outlook(NamedTuple):
    ranges: np.ndarray
    plan: Plan
    promised: np.ndarray  # chips
    expected: float = 1.0  # the chance of the rival's moves on this street, by the guess

    def promise(self, doubt: float) -> Promise:
        """After a move that was hardly expected, the guess counts for little."""
        return Promise(self.promised, doubt / (doubt + (1 - doubt) * self.expected))


class Resolver(Thinker):
    returns_gifts: ClassVar[bool]  # what a hand has lost by a mistake is added to its promise

    @abstractmethod
    def first_plan(self, line: Line, ranges: np.ndarray, rival: int) -> Plan:
        """At the start of the last street but one."""

    @abstractmethod
    def next_plan(self, line: Line, outlook: Outlook) -> Plan:
        """One that decides this line, at which the agent is to act. It may be the one it has."""

    @property
    def first_street(self) -> int:
        return self.variant.streets - 2

    def forget(self) -> None:
        self._outlook = lru_cache(_REMEMBERED)(self._look_at)

    def strategy(self, line: Line) -> Strategy:
        if self.plain and line.bets.street < self.first_street:
            return self.plain.strategy(line)
        return self._outlook(line.bets.player, line).plan.strategy(line)

    def _look_at(self, seat: int, line: Line) -> Outlook:
        if line.opens_street and line.bets.street == self.first_street:
            anyone = np.ones((2, len(self.variant.hands)))
            ranges = self.plain.ranges(line, seat) if self.plain else normalised(anyone)
            plan = self.first_plan(line, ranges, 1 - seat)
            outlook = Outlook(ranges, plan, plan.chips(line))
        else:
            outlook = self._moved(seat, line)
        if line.bets.player != seat:
            return outlook
        return outlook._replace(plan=self.next_plan(line, outlook))

    def _moved(self, seat: int, line: Line) -> Outlook:
        assert line.before
        before, mover = line.before, line.before.bets.player
        ranges, plan, promised, expected = self._outlook(seat, before)
        by_plan = mover == seat or (plan.decides(before) and not self.plain)
        if guide := plan if by_plan else self.plain:
            strategy, move = guide.strategy(before), line.moves[-1]
            expected *= 1 if mover == seat else ranges[mover] @ strategy[nearest(strategy, move)]
            ranges = narrowed(ranges, mover, strategy, move, mover == seat)
        if plan.knows(line) and (mover == seat or line.opens_street):
            gifts = np.maximum(promised - plan.chips(before if mover == seat else line), 0)
            promised = plan.chips(line, line.opens_street) + self.returns_gifts * gifts
        ranges = normalised(ranges * self.variant.unblocked(line.board))
        return Outlook(ranges, plan, promised, 1.0 if line.opens_street else expected)
