"""Pluribus: a blueprint before the flop, and then a search of each street from its start."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from tichujax.core import Env
from tichujax.papers.poker.bets import count
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent
from tichujax.papers.poker.menu import Menu
from tichujax.papers.poker.pluribus.search import Answer, search
from tichujax.papers.poker.ranges import Line, Strategy, narrowed, normalised
from tichujax.papers.poker.thinker import Thinker, read_parts

ITERATIONS = 96
LONGEST_SHOVE = 2  # pots: the results of a greater all-in are too noisy to learn from
_REMEMBERED = 512


class Pluribus(Thinker):
    """In the small games it searches from the first move."""

    format = "pluribus agent"
    blueprint: Blueprint
    plain: BlueprintAgent

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint.menu.variant, blueprint)

    @property
    def first_street(self) -> int:
        return int(self.variant.streets > 2)

    def has_solved(self, line: Line) -> bool:
        return self._answer(line.bets.player, line.last_turn).decides(line)

    def forget(self) -> None:
        self._answer = lru_cache(_REMEMBERED)(self._searched)

    def strategy(self, line: Line) -> Strategy:
        return self._strategy(line.bets.player, line)

    def _strategy(self, viewer: int, line: Line) -> Strategy:
        """What one seat takes the mover's to be."""
        if line.bets.street < self.first_street:
            return self.plain.strategy(line)
        return self._answer(viewer, line).strategy(line)

    def _searched(self, viewer: int, line: Line) -> Answer:
        """After a bet outside the tree, the street is solved again with that bet in it."""
        if not line.opens_street and (known := self._answer(viewer, line.before)).decides(line):
            return known
        root, fixed = line, {}
        while root.before and not root.opens_street:
            root = root.before
            if root.bets.player == viewer:  # what it has done cannot be undone
                fixed[root.moves] = self._strategy(viewer, root)
        fixed = {moves[len(root.moves) :]: strategy for moves, strategy in fixed.items()}
        given = self._menu(root), root, self._ranges(viewer, root), self.iterations(ITERATIONS)
        return search(self.blueprint, *given, line.moves[len(root.moves) :], fixed)

    def _ranges(self, viewer: int, line: Line) -> np.ndarray:
        if (before := line.before) is None:
            return normalised(np.ones((self.variant.seats, len(self.variant.hands))))
        strategy, ranges = self._strategy(viewer, before), self._ranges(viewer, before)
        return narrowed(ranges, before.bets.player, strategy, line.moves[-1], own=False)

    def _menu(self, root: Line) -> Menu:
        """A crowd has fewer sizes, or its tree would be too large to learn."""
        menu = replace(self.blueprint.menu, longest_shove=LONGEST_SHOVE)
        crowded = replace(menu, bets=((0.5,),), most_raises=2)
        return crowded if count(root.bets.live) > 3 else menu


def read(path: Path, env: Env) -> Pluribus:
    return Pluribus(read_parts(path, Pluribus.format, env)[1])
