"""The contract of a player: a bot in plain Python that is shown only what its seat knows."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from tichujax.core import Env
from tichujax.pictures.scene import Scene
from tichujax.support.errors import TichujaxError


@dataclass(frozen=True, eq=False)
class SeatView:
    """All that a seat knows when it is to move."""

    env: Env
    seat: int
    observation: np.ndarray
    legal: tuple[int, ...]  # the legal actions, in rising order
    scene: Scene

    @property
    def fields(self) -> dict[str, Any]:
        """The parts of the observation by name."""
        return self.env.split_observation(self.observation)  # type: ignore[arg-type]

    @property
    def hand(self) -> tuple[str, ...]:
        """The names of the seat's cards. A game without a picture has none."""
        return tuple(card.name for card in self.scene.seats[self.seat].cards)


@runtime_checkable
class Player(Protocol):
    """A player is any object with `choose`. It is never traced, and never given the state.

    It may also have these methods, and is then copied for each seat at each table:

        start(seat)         a new game begins, with the player in this seat
        see(seat, action)   a move was made, perhaps its own; the action is -1 if it is hidden
        close()             no game follows
    """

    def choose(self, view: SeatView) -> int | str:
        """Return one of `view.legal`, or that move as a person would type it."""


class PlayerError(TichujaxError):
    """A player has failed, or has broken the rules."""


def quote_action(env: Env, action: int) -> str:
    """Return an action's name in quotes, or its number if the game has no such action."""
    return repr(env.action_name(action)) if 0 <= action < env.num_actions else str(action)
