"""What a game says about its hidden cards, so that search can deal them from a learned belief."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array


class Piles(NamedTuple):
    """Card counts as int[num_players + 1, kinds]: each seat's hand, then the face-down cards."""

    held: Array
    least: Any = 0  # this bound and the next may be anything that broadcasts
    most: Any = 127


@dataclass(frozen=True)
class Dealer(ABC):
    """Counts and deals a game's hidden cards by kind.

    Cards are of one *kind* if play hardly tells them apart, as with Tichu's four sevens.
    """

    env: Any

    kinds: ClassVar[tuple[str, ...]]
    copies: ClassVar[int]  # the most that there are of one kind

    @abstractmethod
    def piles(self, state: Any, seat: Array) -> Piles:
        """Return where the cards are, with the bounds on each count that `seat` can prove."""

    @abstractmethod
    def deal(self, key: Array, state: Any, seat: Array, held: Array) -> Any:
        """Redeal a state from `resample` to the counts `held`, which keep the sizes and bounds."""

    def evidence(self, state: Any, seat: Array) -> Array:
        """Return the belief network's input: a vector of about unit size, of what `seat` knows."""
        return jnp.arcsinh(self.env.observe(state, seat).astype(jnp.float32)).ravel()

    def before_secrets(self, state: Any) -> Any:
        """Undo the latest moves if other seats made them unseen, so that search can redraw them."""
        return state

    @property
    def most_secrets(self) -> int:
        """The most moves that it can take to come back from `before_secrets` to the same turn."""
        return 0
