"""What the three systems' agents have in common, and their files."""

import copy
import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tichujax.agents.base import Untraced
from tichujax.agents.files import read_for_game, write_for_game
from tichujax.core import Env
from tichujax.games.poker.env import NoLimitLeduc
from tichujax.papers.poker.abstraction import Menu, nearest
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent, Layout
from tichujax.papers.poker.ranges import Line, RangeAgent, Strategy, narrowed, normalised
from tichujax.papers.poker.subgame import Plan, Promise
from tichujax.papers.poker.variant import Variant, variant_of
from tichujax.support.errors import TichujaxError

_VERSION = 1


class Thinker(RangeAgent):
    """An agent that solves as it plays. It remembers its latest answers, which are costly."""

    format: ClassVar[str]

    def __init__(self, variant: Variant, blueprint: Blueprint | None) -> None:
        super().__init__(variant)
        self.blueprint, self.effort = blueprint, 1.0
        self.plain = BlueprintAgent(blueprint) if blueprint else None
        self.forget()

    @property
    @abstractmethod
    def first_street(self) -> int:
        """Before this one, it follows the blueprint."""

    @abstractmethod
    def has_solved(self, line: Line) -> bool:
        """Whether its answer there is one that it had at its last turn, on the same street."""

    def forget(self) -> None:
        """Start with empty memories."""

    def iterations(self, usual: int) -> int:
        return max(round(usual * self.effort), 1)

    def varied(self, option: str) -> Untraced:
        if option == "blueprint" and self.plain:
            return self.plain
        if not option.startswith("effort"):
            return super().varied(option)
        if not re.fullmatch(r"effort=(\d{1,3}\.?\d{0,3}|\.\d{1,3})", option):
            raise TichujaxError(f"write a number below 1000, as in +effort=0.5, not +{option}")
        other = copy.copy(self)
        other.effort = float(option.removeprefix("effort="))
        other.forget()
        return other

    def arrays(self) -> dict[str, Any]:
        """What its file holds besides the blueprint."""
        return {}

    def save(self, path: Path) -> None:
        arrays, notes = self.arrays(), {}
        if self.blueprint:
            layout, menu = self.blueprint.layout, self.blueprint.menu
            arrays |= {"situations": layout.known, "table": self.blueprint.table}
            notes = {"levels": layout.levels, "menu": [menu.bets, menu.raises, menu.most_raises]}
        write_for_game(path, self.format, _VERSION, _home(self.env), arrays, notes)


def read_parts(path: Path, kind: str, env: Env) -> tuple[Variant, Any, Mapping[str, np.ndarray]]:
    """The game, the blueprint if there is one, and all arrays."""
    arrays, notes = read_for_game(path, kind, _VERSION, _home(env))
    variant = variant_of(env)
    if "menu" not in notes:
        return variant, None, arrays
    bets, raises, most_raises = notes["menu"]
    menu = Menu(variant, tuple(map(tuple, bets)), tuple(map(tuple, raises)), most_raises)
    layout = Layout.of(menu, notes["levels"], arrays["situations"])
    return variant, Blueprint(layout, arrays["table"]), arrays


def _home(env: Env) -> Env:
    """An agent for no-limit Leduc plays it with any sizes."""
    return NoLimitLeduc() if isinstance(env, NoLimitLeduc) else env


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
