"""Descriptions of a game's actions that let networks use them without knowing the rules."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.core.state import Struct


@dataclass(frozen=True, eq=False)
class ActionStructure:
    """Groups a game's actions into *moves*, each with a few *variants*.

    A network picks a move and then one of its variants, which is far cheaper than one softmax over
    all actions. In Tichu "a full house of nines" is a move, and its pair and the place of the
    Phoenix make the variant.
    """

    move_of: np.ndarray  # int[num_actions]: counts up from 0, so a move's actions are adjacent
    variant_of: np.ndarray  # int[num_actions]: the same number means the same in every move
    traits: np.ndarray  # float[num_moves, n]: moves that share a trait share weights
    wagers: tuple[int, ...] = ()  # actions that bet on `Env.wager_outcome`; never two legal at once
    gambles: tuple[int, ...] = ()  # risky declarations that pay only with skill, such as a solo

    @classmethod
    @cache  # networks are compared by which structure they hold
    def flat(cls, num_actions: int) -> Self:
        """Make every action a move of its own, which suits a game with few actions."""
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
        """An int32[num_moves, num_variants] of actions, with -1 where a move lacks the variant."""
        table = np.full((self.num_moves, self.num_variants), -1, np.int32)
        table[self.move_of, self.variant_of] = np.arange(len(self.move_of))
        return table


NO_ACTION = -1


class LegalSet(Struct, ABC):
    """The legal actions of one decision in rising order, for games with a very sparse mask."""

    count: Array  # int32, from 1 up

    @abstractmethod
    def at(self, index: ArrayLike) -> Array:
        """Return the legal action at each `index`, which has any shape, or -1 if there is none."""

    @abstractmethod
    def listed(self) -> Array:
        """Return an int32[..., env.max_legal_actions] of the actions, padded with -1."""


class MaskedSet(LegalSet):
    """The default `LegalSet`, which is backed by the dense mask."""

    mask: Array

    def at(self, index: ArrayLike) -> Array:
        index = jnp.asarray(index)
        action = jnp.searchsorted(jnp.cumsum(self.mask), index, side="right").astype(jnp.int32)
        return jnp.where((index >= 0) & (index < self.count), action, NO_ACTION)

    def listed(self) -> Array:
        in_order = jnp.argsort(~self.mask, axis=-1, stable=True).astype(jnp.int32)
        used = np.arange(self.mask.shape[-1]) < self.count[..., None]
        return jnp.where(used, in_order, NO_ACTION)
