"""This module defines a deck of French cards, and how to choose among cards.

A *card* is a number, which is also the action that plays it. Equal cards share that number, but
each has its own bit in a pile. A *canonical* pile uses the first of those bits, so that it never
tells which copy was dealt where.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from tichujax.games import bits
from tichujax.games.bits import Cards
from tichujax.games.flags import Flags
from tichujax.pictures.scene import Card

NO_CARD = NO_SUIT = -1
SUITS = ("diamonds", "hearts", "spades", "clubs")

_SUIT_OF_LETTER = {suit[0].upper(): suit for suit in SUITS}
_SYMBOLS = str.maketrans("♦♥♠♣", "dhsc")


def french_names(ranks: Sequence[str]) -> tuple[str, ...]:
    """Return the names of these ranks suit by suit, such as "H10" and "CQ"."""
    return tuple(letter + rank for letter in _SUIT_OF_LETTER for rank in ranks)


class Deck(ABC):
    names: ClassVar[tuple[str, ...]]
    places: ClassVar[tuple[tuple[int, ...], ...]]  # by card: the bits of its copies
    num_suits: ClassVar[int]  # the suits that a seat can fail to follow

    @abstractmethod
    def copies_of(self, card: Array) -> Cards:
        """Return the pile of all copies of a card."""

    @abstractmethod
    def canonical(self, pile: Cards) -> Cards:
        """Move each card of a pile to the first bits of its copies."""

    @abstractmethod
    def flags(self, pile: Cards) -> list[Flags]:
        """Return a canonical pile as the flags that observations show."""

    @cached_property
    def full(self) -> np.ndarray:
        return bits.pack(place for places in self.places for place in places)

    def without(self, pile: Cards, card: Array) -> Cards:
        first = bits.pack(places[0] for places in self.places)
        return self.canonical(pile & ~(self.copies_of(card) & first))

    def plus(self, pile: Cards, card: Array) -> Cards:
        last = bits.pack(places[-1] for places in self.places)
        return self.canonical(pile | (self.copies_of(card) & last))

    def together(self, first: Cards, second: Cards) -> Cards:
        """Join two canonical piles. To make room, the second moves to its copies' last bits."""
        froms, tos = (np.concatenate([p[::step] for p in self.places]) for step in (1, -1))
        held = bits.has(second[..., froms // 32], froms % 32)
        moved = held[..., None] * np.stack([bits.pack([int(place)]) for place in tos])
        return self.canonical(first | moved.sum(-2, np.uint32))

    # The methods below work on NumPy's arrays and Python's numbers.

    def listed(self, pile: ArrayLike | Sequence[int]) -> list[int]:
        """Return the cards of a pile as a sorted list."""
        low, high = np.asarray(pile).tolist()
        held = low | (high << 32)
        return [card for card, places in enumerate(self.places) for p in places if (held >> p) & 1]

    def pile_of(self, cards: Iterable[int]) -> np.ndarray:
        return bits.pack(p for card, n in Counter(cards).items() for p in self.places[card][:n])

    def find(self, word: str) -> int | None:
        """Return the card that a word names in any case, such as "H10", "10h", "ht" or "♥10"."""
        return self._spellings.get(word.lower().translate(_SYMBOLS).replace("10", "t"))

    @cached_property
    def _spellings(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for card, name in enumerate(self.names):
            word = name.lower().replace("10", "t")
            found |= {word: card, word[::-1] if len(word) == 2 else word[0]: card}
        return found

    def face(self, card: int) -> Card:
        name = self.names[card]
        if len(name) > 3:
            return Card(name, name, name.lower())
        return Card(name, name[1:], _SUIT_OF_LETTER[name[0]].removesuffix("s"))


# Choosing among cards, for rule agents and for the features of moves

_NEVER = -(2**15)


def best(among: Array, merit: Array) -> Array:
    """Return the index of the greatest merit among the candidates, or the first of several."""
    return jnp.argmax(jnp.where(among, merit, _NEVER)).astype(jnp.int32)


def is_best(among: Array, merit: Array) -> Array:
    """Return a mask of the candidates that have the greatest merit."""
    return among & (merit == jnp.where(among, merit, _NEVER).max())


def if_any(preferred: Array, otherwise: Array) -> Array:
    """Return the mask `preferred`, or the other one if that is empty."""
    return jnp.where(preferred.any(), preferred, otherwise)
