"""This module has the members of a trick game that follow from its deck and legal actions."""

from abc import abstractmethod
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from tichujax.compute import masks
from tichujax.compute.kernel import kernel
from tichujax.core import compiled, shortcut
from tichujax.core.notation import quote
from tichujax.games import bits
from tichujax.games.base import KernelEnv
from tichujax.games.flags import spread
from tichujax.games.seats import pick
from tichujax.games.tricks.cards import Deck
from tichujax.games.tricks.state import T
from tichujax.support.errors import TichujaxError


class TrickEnv(KernelEnv[T]):
    """A trick-taking game whose first actions play the cards of its deck."""

    deck: ClassVar[Deck]

    @abstractmethod
    def _legal_actions(self, state: T) -> Array:
        """Return the legal mask as a uint32[n], with a bit for each action."""

    @compiled
    def legal_action_mask(self, state: T) -> Array:
        return spread(self._legal_actions(state))[: self.num_actions] != 0

    def legal_moves(self, state: T) -> Array:
        return self.legal_action_mask(state)

    @shortcut("legal_action_mask")
    @compiled
    def random_action(self, key: Array, state: T) -> Array:
        return _random_bit(self._legal_actions(state), jax.random.uniform(key, dtype=jnp.float32))

    @shortcut("legal_action_mask")
    @compiled
    def forced_action(self, state: T) -> Array:
        legal = self._legal_actions(state)
        return jnp.where(bits.count(legal).sum() == 1, bits.lowest(legal), -1)

    @shortcut("legal_action_mask")
    def _is_legal(self, state: T, action: Array) -> Array:
        return bits.has(pick(self._legal_actions(state), action >> 5), action & 31)

    def phase_of(self, state: T) -> Array:
        return state.phase

    def parse_action(self, text: str) -> int:
        words = str(text).lower().split()
        if (card := self.deck.find("".join(words))) is not None:
            return card
        if (name := " ".join(words)) in self.action_names:
            return self.action_names.index(name)
        raise TichujaxError(
            f"{quote(text)} is not a move of {self.id}: name a card, such as H10 or CQ, "
            f"or say something like {self.action_names[len(self.deck.names) + 1]!r}"
        )


@kernel
def _random_bit(words: Array, uniform: Array) -> Array:
    """Return the number of a uniformly random set bit, which is found by binary search."""
    counts = bits.count(words)
    total = counts.sum()
    index, n = masks.locate(jnp.minimum((uniform * total).astype(jnp.int32), total - 1), counts)
    word, number = pick(words, index), 32 * index
    for half in (16, 8, 4, 2, 1):
        below = bits.count(word & (1 << half) - 1)
        beyond = n >= below
        word, n = jnp.where(beyond, word >> half, word), n - beyond * below
        number += beyond * half
    return number
