"""What a game tells networks about its actions, so that they need not know its rules."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class ActionStructure:
    """Actions grouped into *moves*, each with a few *variants*.

    A network picks a move and then one of its variants, which is far cheaper than one
    softmax over all actions. In Tichu "a full house of nines" is a move, and its pair and
    the place of the Phoenix make the variant.
    """

    move_of: np.ndarray  # int[num_actions]: counts up from 0, so a move's actions are adjacent
    variant_of: np.ndarray  # int[num_actions]: the same number means the same in every move
    traits: np.ndarray  # float[num_moves, n]: moves that share a trait share weights
    wagers: tuple[int, ...] = ()  # actions that bet on `Env.wager_outcome`; never two legal at once
    gambles: tuple[int, ...] = ()  # other actions that only skilled play makes pay, as a solo

    @classmethod
    @cache  # networks are compared by which structure they hold
    def flat(cls, num_actions: int) -> Self:
        """Every action is a move of its own: right for a game with few actions."""
        traits = np.zeros((num_actions, 0), np.float32)
        return cls(np.arange(num_actions), np.zeros(num_actions, int), traits)

    @property
    def num_moves(self) -> int:
        return int(self.move_of[-1]) + 1

    @property
    def num_variants(self) -> int:
        return int(self.variant_of.max()) + 1

    @cached_property
    def action_at(self) -> np.ndarray:
        """int32[num_moves, num_variants]: the action, or -1 where a move lacks the variant."""
        table = np.full((self.num_moves, self.num_variants), -1, np.int32)
        table[self.move_of, self.variant_of] = np.arange(len(self.move_of))
        return table
