"""How a game talks with a person: what it asks, what it understands, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple

import jax
import numpy as np

from tichujax.core.knowledge import HIDDEN
from tichujax.core.state import S
from tichujax.support.errors import TichujaxError


class Move(NamedTuple):
    action: int
    cards: int | None = None  # a bit for each exact card; None: those that `env.step` takes


@dataclass(frozen=True)
class Dialogue(Generic[S]):
    """The defaults go by the game's action names. States have NumPy's arrays."""

    env: Any
    names: Sequence[str]  # by seat

    guide: ClassVar[str] = "Type a move as the list spells it."

    def ask(self, state: S) -> str:
        """The current player's prompt."""
        return "Your move"

    def label(self, state: S, action: int) -> str:
        """A legal action in a list of them, in words that `read` understands."""
        return self.env.action_name(action)

    def read(self, state: S, text: str) -> list[Move]:
        """The moves, legal or not, that a typed line means. Raises a `TichujaxError` for none."""
        try:
            return [Move(self.env.parse_action(text))]
        except TichujaxError:
            raise
        except (ValueError, LookupError):
            raise TichujaxError(f"{text!r} is not a move of {self.env.id}") from None

    def refuse(self, state: S, move: Move) -> str:
        """Why the current player may not make this move."""
        return self.env.notation.explain(state, move.action, move.cards or 0)

    def tell(self, before: S, move: Move, after: S, viewer: int | None) -> list[str]:
        """What `viewer` learns of a legal move and of what it brings about; None sees all."""
        seat, notation = int(before.current_player), self.env.notation
        if viewer not in (None, seat):
            state, action = jax.device_put((before, np.int32(move.action)))
            seen = self.env.seen_action(state, action, viewer)
            if notation.is_aside(state) and (seen == HIDDEN or move.action == notation.decline):
                return []
            if seen == HIDDEN:
                return [f"{self.names[seat]}: a hidden move"]
        return [f"{self.names[seat]}: {self.label(before, move.action)}"]
