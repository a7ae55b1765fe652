"""What a game says about its hidden cards, so that they can be dealt by a belief."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array


class Piles(NamedTuple):
    """Each is int[num_players + 1, kinds]: every seat's hand, and then all that lies face down."""

    held: Array
    least: Any = 0  # what the seat that looks on can prove; these may be anything that broadcasts
    most: Any = 127


@dataclass(frozen=True)
class Dealer(ABC):
    """Cards are of one *kind* if play hardly tells them apart, as with Tichu's four sevens."""

    env: Any

    kinds: ClassVar[tuple[str, ...]]
    copies: ClassVar[int]  # the most that there are of one kind

    @abstractmethod
    def piles(self, state: Any, seat: Array) -> Piles:
        """Where the cards are, and the bounds that `seat` knows."""

    @abstractmethod
    def deal(self, key: Array, state: Any, seat: Array, held: Array) -> Any:
        """A state from `resample`, with piles of the same sizes that keep to the bounds."""

    def evidence(self, state: Any, seat: Array) -> Array:
        """float32[n], of about unit size: what `seat` knows, for a network to infer from."""
        return jnp.arcsinh(self.env.observe(state, seat).astype(jnp.float32)).ravel()

    def before_secrets(self, state: Any) -> Any:
        """Without the latest moves, if other seats made them unseen. Search makes them anew."""
        return state
