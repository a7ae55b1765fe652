"""How a game talks with a person: what it asks, what it understands, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple

from tichujax.core import S
from tichujax.errors import TichujaxError


class Move(NamedTuple):
    action: int
    cards: int | None = None  # a bit for each exact card; None: those that `env.step` takes


@dataclass(frozen=True)
class Dialogue(Generic[S]):
    """The defaults suit a game whose moves are all public. States have NumPy's arrays."""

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
        declined = move.action == notation.decline and notation.is_aside(before)
        if declined and viewer not in (None, seat):
            return []
        return [f"{self.names[seat]}: {self.label(before, move.action)}"]
