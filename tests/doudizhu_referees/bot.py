"""Our rule agent against douzero's copy of RLCard's rule bot, at douzero's table."""

import random
from functools import partial

import numpy as np

from .compare import compare
from .programs import DouZero


class FairDouZero(DouZero):
    def __init__(self, rng):
        super().__init__(rng, lambda rng: rng.permutation(54))


def _choose(as_landlord, rng, number, table, moves, rule):
    """douzero misreads a few planes, after which ours may be a move that it does not offer."""
    move = rule if (table.seat() == 0) == as_landlord else table.bots_move()
    return move if move in moves else rng.choice(moves)


def points_against_the_bot(seed):
    """[deals, 2]: of our side, as the landlord and as the peasants."""
    random.seed(seed)
    landlord, peasants = (compare(FairDouZero, seed, partial(_choose, side)) for side in (1, 0))
    return np.stack([landlord[1][:, 0], -peasants[1][:, 0]], 1)
