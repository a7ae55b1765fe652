"""Re-solving agents and their files, and continual re-solving for two players."""

import copy
import re
from abc import abstractmethod
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from tichujax.agents.base import Untraced
from tichujax.agents.files import read_for_game, write_for_game
from tichujax.core import Env
from tichujax.games.poker.env import NoLimitLeduc
from tichujax.papers.poker.abstraction import ActionAbstraction, nearest
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent, Layout
from tichujax.papers.poker.network import Network
from tichujax.papers.poker.ranges import Line, RangeAgent, Strategy, bayes_update, normalised
from tichujax.papers.poker.subgame import Solution, Subgame
from tichujax.papers.poker.variant import Variant, variant_of
from tichujax.support.errors import TichujaxError

_VERSION = 1
CACHED_LINES = 512  # a solution on the turn takes up to 4 MB


class ResolvingAgent(RangeAgent):
    """An agent that solves subgames as it plays, and caches its latest solutions."""

    format: ClassVar[str]

    def __init__(
        self, basis: Blueprint | Variant, effort: float = 1.0, network: Network = ()
    ) -> None:
        """Build the agent on a blueprint or else on the game alone, and on any value network."""
        super().__init__(basis.abstraction.variant if isinstance(basis, Blueprint) else basis)
        self.blueprint, self.effort = basis if isinstance(basis, Blueprint) else None, effort
        self.blueprint_agent = BlueprintAgent(self.blueprint) if self.blueprint else None
        self.network = network
        self.forget()

    @property
    @abstractmethod
    def first_street(self) -> int:
        """Return the first street on which it solves. Before that it follows the blueprint."""

    @abstractmethod
    def has_solved(self, line: Line) -> bool:
        """Return whether its solution from its last turn on this street covers this line."""

    def forget(self) -> None:
        """Empty the cache of solutions."""

    def iterations(self, default: int) -> int:
        """Scale a default number of iterations by the agent's effort."""
        return max(round(default * self.effort), 1)

    def varied(self, option: str) -> Untraced:
        if option == "blueprint" and self.blueprint_agent:
            return self.blueprint_agent
        if not option.startswith("effort"):
            return super().varied(option)
        if not re.fullmatch(r"effort=(\d{1,3}\.?\d{0,3}|\.\d{1,3})", option):
            raise TichujaxError(f"write a number below 1000, as in +effort=0.5, not +{option}")
        other = copy.copy(self)
        other.effort = float(option.removeprefix("effort="))
        other.forget()
        return other

    def save(self, path: Path) -> None:
        arrays: dict[str, object] = {"network": self.network}
        notes = {}
        if self.blueprint:
            layout, abstraction = self.blueprint.layout, self.blueprint.abstraction
            arrays |= {"situations": layout.known, "table": self.blueprint.table}
            sizes = [abstraction.bets, abstraction.raises, abstraction.most_raises]
            notes = {"levels": layout.levels, "menu": sizes}
        write_for_game(path, self.format, _VERSION, _home(self.env), arrays, notes)

    @classmethod
    def read(cls, path: Path, env: Env) -> Self:
        """Load an agent of this class from its file."""
        arrays, notes = read_for_game(path, cls.format, _VERSION, _home(env))
        layers = range(sum(name.startswith("network.") for name in arrays) // 2)
        network = [(arrays[f"network.{n}.0"], arrays[f"network.{n}.1"]) for n in layers]
        if "menu" not in notes:
            return cls(variant_of(env), network=network)
        *sizes, most_raises = notes["menu"]
        bets, raises = (tuple(map(tuple, by_street)) for by_street in sizes)
        abstraction = ActionAbstraction(variant_of(env), bets, raises, most_raises)
        layout = Layout.of(abstraction, notes["levels"], arrays["situations"])
        return cls(Blueprint(layout, arrays["table"]), network=network)


def _home(env: Env) -> Env:
    """Return the game that a file is stored for. No-limit Leduc's serves for any bet sizes."""
    return NoLimitLeduc() if isinstance(env, NoLimitLeduc) else env


class ResolvingState(NamedTuple):
    """What continual re-solving carries from one public state to the next."""

    ranges: np.ndarray
    solution: Solution
    opponent_values: np.ndarray  # in chips, by hand
    expected: float = 1.0  # how likely the opponent's moves on this street were

    def resolved(
        self, subgame: Subgame, iterations: int, weight: float, start: Blueprint | None = None
    ) -> Solution:
        """Solve the subgame safely. An unlikely move raises the gadget's `weight`."""
        weight /= weight + (1 - weight) * self.expected
        opponent, chips = self.solution.opponent, self.opponent_values
        return subgame.solve(self.ranges, opponent, iterations, chips, weight, start)


class ContinualResolver(ResolvingAgent):
    """Continual re-solving of the last two streets of a heads-up hand (Moravčík et al. 2017).

    The agent carries its own range and the opponent's counterfactual values. Its own moves and the
    cards update both, from its latest solution. The opponent's moves change neither, so no bet
    needs translating. It also estimates the opponent's range, but only to choose among safe
    strategies.
    """

    # Whether what a hand lost by earlier mistakes raises its value, as in reach subgame solving.
    returns_gifts: ClassVar[bool]

    @abstractmethod
    def first_solution(self, line: Line, ranges: np.ndarray, opponent: int) -> Solution:
        """Return the solution at the start of the last street but one."""

    @abstractmethod
    def next_solution(self, line: Line, carried: ResolvingState) -> Solution:
        """Return a solution that covers this line, which may be the current one."""

    @property
    def first_street(self) -> int:
        return self.variant.streets - 2

    def forget(self) -> None:
        self._carried = lru_cache(CACHED_LINES)(self._state_at)

    def strategy(self, line: Line) -> Strategy:
        if self.blueprint_agent and line.bets.street < self.first_street:
            return self.blueprint_agent.strategy(line)
        return self._carried(line.bets.player, line).solution.strategy(line)

    def _state_at(self, seat: int, line: Line) -> ResolvingState:
        if line.opens_street and line.bets.street == self.first_street:
            if self.blueprint_agent:
                ranges = self.blueprint_agent.ranges(line, seat)
            else:
                ranges = normalised(np.ones((2, len(self.variant.hands))))
            solution = self.first_solution(line, ranges, 1 - seat)
            carried = ResolvingState(ranges, solution, solution.chips(line))
        else:
            carried = self._moved(seat, line)
        if line.bets.player != seat:
            return carried
        return carried._replace(solution=self.next_solution(line, carried))

    def _moved(self, seat: int, line: Line) -> ResolvingState:
        """Update the ranges and the opponent's values for the line's last move."""
        assert line.before
        before, mover = line.before, line.before.bets.player
        ranges, solution, opponent_values, expected = self._carried(seat, before)
        by_solution = mover == seat or (solution.decides(before) and not self.blueprint_agent)
        if guide := solution if by_solution else self.blueprint_agent:
            strategy, move = guide.strategy(before), line.moves[-1]
            expected *= 1 if mover == seat else ranges[mover] @ strategy[nearest(strategy, move)]
            ranges = bayes_update(ranges, mover, strategy, move, mover == seat)
        if solution.knows(line) and (mover == seat or line.opens_street):
            found = solution.chips(before if mover == seat else line)
            gifts = np.maximum(opponent_values - found, 0)
            opponent_values = solution.chips(line, line.opens_street) + self.returns_gifts * gifts
        ranges = normalised(ranges * self.variant.unblocked(line.board))
        expected = 1.0 if line.opens_street else expected
        return ResolvingState(ranges, solution, opponent_values, expected)
