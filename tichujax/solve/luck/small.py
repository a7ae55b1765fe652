"""AIVAT in a game whose tree is at hand, with the exact values of self-play as expectations.

The terms for cards and for the seat's own moves then cancel all but the start. So the estimate is
the value of the game, plus the change at each of the others' moves.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from jax import Array

from tichujax.arena.results import Games
from tichujax.core import Env, State
from tichujax.solve.asking import Asked, played, strategy_of
from tichujax.solve.building import GameTree, tree_of
from tichujax.solve.chunks import for_each
from tichujax.solve.solver import Solver

_ITERATIONS = 200  # of CFR+, for values where the agent gives none


def estimator(env: Env, known: Asked | None) -> Callable[[Games], np.ndarray]:
    game = tree_of(env)
    strategy = strategy_of(known, game) if known else Solver(env).run(_ITERATIONS).strategy()
    tables = [estimates(game, strategy, seat, bool(known)) for seat in range(env.num_players)]

    def look_up(games: Games) -> np.ndarray:
        nodes, hands = game.locate(for_each(_end, env, games.keys, games.actions), games.actions)
        return np.choose(games.seats.argmax(1), [table[nodes, *hands.T] for table in tables])

    return look_up


def estimates(game: GameTree, strategy: np.ndarray, seat: int, is_known: bool) -> np.ndarray:
    """float[nodes, hands, hands, ...]: the seat's estimate at a leaf. NaN where it never goes."""
    tree, shape = game.tree, game.joint_shape
    movers, is_move = tree.mover[tree.parent], tree.action >= 0
    levels = [slice(*ends) for ends in pairwise(tree.levels[1:])]

    def along(x: np.ndarray, holder: int) -> np.ndarray:
        """[n, hands] on that seat's axis."""
        return np.moveaxis(x.reshape(*x.shape, *[1] * (tree.num_players - 1)), 1, 1 + holder)

    # Values times the chance of the deals that lead there, from the leaves up
    totals, chances = np.zeros(shape), game.counts.reshape(shape) / len(game.hands)
    points = tree.payoffs.points[seat].reshape(-1, *shape[1:])  # type: ignore[attr-defined]
    totals[tree.leaves] = points.transpose(0, *1 + np.roll(range(tree.num_players), seat))
    for here in reversed(levels):
        shares = totals[here].copy()
        for holder in range(tree.num_players):
            shares *= along(
                np.where(_at(here, is_move, movers == holder), strategy[here], 1), holder
            )
        np.add.at(totals, tree.parent[here], shares)
    start = totals[0].sum()

    if is_known:  # its own hand is averaged out, over its range
        reach = np.ones(strategy.shape)
        for here in levels:
            step = np.where(_at(here, is_move, movers == seat), strategy[here], 1)
            reach[here] = reach[tree.parent[here]] * step
        totals, chances = (
            (along(reach, seat) * x).sum(1 + seat, keepdims=True) for x in (totals, chances)
        )
    values = totals / np.where(chances > 0, chances, np.nan)
    counted = is_move & ((movers != seat) | (not is_known))
    found = np.full(values.shape, start)
    for here in levels:
        change = values[here] - values[tree.parent[here]]
        found[here] = found[tree.parent[here]] + (change.T * counted[here]).T
    return np.broadcast_to(found, shape)


def _at(here: slice, *conditions: np.ndarray) -> np.ndarray:
    return np.logical_and(*conditions)[here, None]


def _end(env: Env, key: Array, actions: Array) -> State:
    return played(env, env.reset(key), actions)
