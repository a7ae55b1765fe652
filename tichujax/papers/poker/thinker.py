"""What the three systems' agents have in common, and their files."""

import copy
import re
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tichujax.agents.base import Untraced
from tichujax.agents.files import read_for_game, write_for_game
from tichujax.core import Env
from tichujax.games.poker.variants import NoLimitLeduc
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent, Layout
from tichujax.papers.poker.menu import Menu
from tichujax.papers.poker.ranges import Line, RangeAgent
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
