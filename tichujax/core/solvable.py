"""What a game adds to be solved."""

from typing import Any, Protocol, runtime_checkable

from jax import Array


@runtime_checkable
class Solvable(Protocol):
    """A game whose moves all seats see, and whose chance is all in the deal."""

    @property
    def num_deals(self) -> int:
        """How many there are. They are equally likely, so a likelier one is listed more often."""

    def nth_deal(self, number: Array) -> Any:
        """The first state of a deal, counted from 0."""

    def private_cards(self, state: Any) -> Array:
        """int[num_players]: a number for all that each seat alone was shown at the deal."""

    def public_cards(self, state: Any) -> Array:
        """Integers in any shape: what chance has shown to all seats so far."""
