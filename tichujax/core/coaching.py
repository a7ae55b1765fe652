"""What a game tells the coach: which moves to weigh, and in what terms to explain them."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array

from tichujax.core.dialogue import Dialogue
from tichujax.core.state import S
from tichujax.pictures import game_at


class Outcome(NamedTuple):
    """Something that a move can change, in a player's words."""

    title: str
    place: int  # in the vector of `Coaching.outcomes`
    is_chance: bool = True  # or else it is a number of points


class TooLargeError(Exception):
    """A solver has met more positions than it may search."""


class Solver(Protocol):
    """Knows perfect play in a position and in those after it, or raises a `TooLargeError`."""

    def value(self, state: Any, action: int) -> float:
        """Return what the mover gets from the rest of the round by this action."""

    def best(self, state: Any) -> int:
        """Return an action of the highest value."""


@dataclass(frozen=True)
class Coaching(Generic[S]):
    """The defaults suit any game. `outcomes` is traced, and all else gets NumPy's arrays."""

    dialogue: Dialogue[S]

    passes: ClassVar[tuple[int, ...]] = ()  # actions that a line of play leaves out

    # Which moves are weighed

    def kind_of(self, action: int) -> Hashable:
        """Return a key that is equal for moves so alike that only one of them need be weighed."""
        return action

    def is_always_weighed(self, action: int) -> bool:
        """Tell whether a legal action is weighed however unlikely the agent is to take it."""
        return False

    def is_partial(self, state: S, action: int) -> bool:
        """Tell whether the seat's next action belongs to the same decision as this one."""
        return False

    def reveals_nothing(self, before: S, after: S) -> bool:
        """Tell whether a seat that is to move again straight away has seen no new card."""
        return False

    def solver(self, deals: S) -> Solver | None:
        """Return a solver, if all these determinizations are one position with no hidden card."""
        return None

    # How they are explained

    def label(self, state: S, action: int) -> str:
        return self.dialogue.label(state, action)

    @staticmethod
    def outcomes(before: S, after: S) -> Array:
        """Return a vector of what a step decides, with NaN for all that it leaves open."""
        return jnp.zeros(0, jnp.float32)

    def outcomes_at_stake(self, state: S) -> list[Outcome]:
        """Return the outcomes that matter to the current player, the most telling first."""
        return []

    def habit(self, state: S, played: int, better: int) -> str:
        """Name the kind of mistake, so that those of a whole game can be counted."""
        env = self.dialogue.env
        return f"mistakes in the phase {env.phases[int(env.phase_of(state))]!r}"

    def cards_held(self, deals: S) -> dict[str, np.ndarray]:
        """Return, by a card's name, bool[deals, seats] for who holds at least one such card."""
        count, seats = len(deals.current_player), len(self.dialogue.seat_names)
        held = defaultdict[str, np.ndarray](lambda: np.zeros((count, seats), bool))
        for number in range(count if deals.has_picture else 0):
            for seat, at in enumerate(
                game_at(deals, number).scene(None, self.dialogue.names).seats
            ):
                for card in at.cards:
                    held[card.name][number, seat] = True
        return {name: held[name] for name in sorted(held) if name}

    def holdings(self, deals: S) -> dict[str, np.ndarray]:
        """Return bool[deals, seats] for each thing that players ask of a hidden hand."""
        return {}
