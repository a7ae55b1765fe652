"""Libratus's agent follows a blueprint, and then uses nested safe subgame solving."""

from dataclasses import replace

import numpy as np

from tichujax.papers.poker.abstraction import ActionAbstraction
from tichujax.papers.poker.blueprint import Blueprint, BlueprintAgent
from tichujax.papers.poker.ranges import Line
from tichujax.papers.poker.resolving import ContinualResolver, ResolvingState
from tichujax.papers.poker.subgame import Solution, Subgame

ITERATIONS = 24, 200  # in hold'em, with two streets left and with one
GADGET_WEIGHT = 0.7  # the share of the opponent's range that may opt out of a subgame
SMALL_ITERATIONS, SMALL_GADGET_WEIGHT = 400, 0.8


class Libratus(ContinualResolver):
    """It solves once the blueprint's streets are over, and after any bet outside its tree.

    The opponent's first counterfactual values are those of a best response to the blueprint.
    """

    format = "libratus agent"
    returns_gifts = True
    blueprint: Blueprint
    blueprint_agent: BlueprintAgent

    def first_solution(self, line: Line, ranges: np.ndarray, opponent: int) -> Solution:
        subgame = Subgame(line, self._abstractions(line))
        return subgame.solve(ranges, opponent, 0, start=self.blueprint)

    def next_solution(self, line: Line, carried: ResolvingState) -> Solution:
        solution, street = carried.solution, line.bets.street
        if solution.decides(line) and (solution.iterations or not street):
            return solution
        subgame, is_small = Subgame(line, self._abstractions(line)), self.variant.streets == 2
        default = ITERATIONS[len(subgame.trees) == 1]
        iterations = self.iterations(SMALL_ITERATIONS if is_small or subgame.is_all_in else default)
        weight = SMALL_GADGET_WEIGHT if is_small else GADGET_WEIGHT
        return carried.resolved(subgame, iterations, weight, self.blueprint)

    def has_solved(self, line: Line) -> bool:
        return self._carried(line.bets.player, line.last_turn).solution.decides(line)

    def _abstractions(self, line: Line) -> tuple[ActionAbstraction, ActionAbstraction]:
        """Return the action abstractions of this street and the next.

        A river that is only looked ahead to has one bet size, and all-in if the stacks are short.
        """
        if self.variant.streets == 2:
            return self.blueprint.abstraction, self.blueprint.abstraction
        if line.bets.street == 3:
            return (ActionAbstraction(self.variant, most_raises=line.bets.raises + 3),) * 2
        turn = ActionAbstraction(self.variant, most_raises=line.bets.raises + 2, largest_all_in=3)
        return turn, replace(turn, bets=((0.75,),), raises=((),), most_raises=1)
