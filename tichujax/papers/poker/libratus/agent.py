"""Libratus: a blueprint, and then nested safe solving without buckets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tichujax.core import Env
from tichujax.papers.poker.abstraction import Menu
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent
from tichujax.papers.poker.ranges import Line
from tichujax.papers.poker.resolving import Outlook, Resolver, read_parts
from tichujax.papers.poker.subgame import Plan, Subgame

ITERATIONS = 24, 200  # in hold'em, with two streets left and with one
DOUBT = 0.7
SMALL_ITERATIONS, SMALL_DOUBT = 400, 0.8


class Libratus(Resolver):
    """It solves once the blueprint's streets are over, and after any bet that its plan lacks.

    The first promise is what a best response would win from the blueprint.
    """

    format = "libratus agent"
    returns_gifts = True
    blueprint: Blueprint
    plain: BlueprintAgent

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint.menu.variant, blueprint)

    def first_plan(self, line: Line, ranges: np.ndarray, rival: int) -> Plan:
        return Subgame(line, self._menus(line)).solve(ranges, rival, 0, start=self.blueprint)

    def next_plan(self, line: Line, outlook: Outlook) -> Plan:
        (ranges, plan, *_), street = outlook, line.bets.street
        if plan.decides(line) and (plan.iterations or not street):
            return plan
        subgame, is_small = Subgame(line, self._menus(line)), self.variant.streets == 2
        usual = ITERATIONS[len(subgame.trees) == 1]
        iterations = self.iterations(SMALL_ITERATIONS if is_small or subgame.is_all_in else usual)
        promise = outlook.promise(SMALL_DOUBT if is_small else DOUBT)
        return subgame.solve(ranges, plan.rival, iterations, promise, self.blueprint)

    def has_solved(self, line: Line) -> bool:
        return self._outlook(line.bets.player, line.last_turn).plan.decides(line)

    def _menus(self, line: Line) -> tuple[Menu, Menu]:
        """A hold'em river that is only looked ahead to has one size, and all-in if short."""
        if self.variant.streets == 2:
            return self.blueprint.menu, self.blueprint.menu
        if line.bets.street == 3:
            return (Menu(self.variant, most_raises=line.bets.raises + 3),) * 2
        turn = Menu(self.variant, most_raises=line.bets.raises + 2, longest_shove=3)
        return turn, replace(turn, bets=((0.75,),), raises=((),), most_raises=1)


def read(path: Path, env: Env) -> Libratus:
    return Libratus(read_parts(path, Libratus.format, env)[1])
