"""How a game talks with a person: what it asks, what it understands, and what it reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple

import jax
import numpy as np

from tichujax.core.state import HIDDEN, S
from tichujax.pictures.scene import Card
from tichujax.support.errors import TichujaxError


class Move(NamedTuple):
    action: int
    cards: int | None = None  # a bit for each exact card; None: those that `env.step` takes


class Amount(NamedTuple):
    """Any whole number in a range, such as a bet. It is typed after `words`."""

    words: str
    least: int
    most: int
    marks: Mapping[int, tuple[str, int]]  # by action: a usual amount's name and size


class Choices(NamedTuple):
    """A decision, for a person who points at cards and buttons."""

    question: str
    buttons: Mapping[int, str]  # by action
    cards: tuple[str, ...] = ()  # the names of those that are worth picking; none: no card is due
    several: bool = False  # whether cards are picked together
    slots: tuple[str, ...] = ()  # if each picked card goes somewhere else: where, in order
    amount: Amount | None = None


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
            if self.env.is_aside(state) and (seen == HIDDEN or move.action == notation.decline):
                return []
            if seen == HIDDEN:
                return [f"{self.names[seat]}: a hidden move"]
        return [f"{self.names[seat]}: {self.label(before, move.action)}"]

    @property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        """The seats that share a column of the score sheet."""
        return tuple((seat,) for seat in range(len(self.names)))

    def score(self, before: S, after: S) -> dict[str, Any]:
        """By part, what a step adds to each column of the score sheet."""
        parts = np.asarray(self.env.score_parts(*jax.device_put((before, after))))
        return dict(zip(self.env.part_names, parts, strict=True))

    # For a table with cards to point at

    @property
    def faces(self) -> tuple[Card, ...]:
        """Each kind of card, from low to high, so that a name in a text can be drawn."""
        return ()

    def choices(self, state: S, legal: Sequence[int]) -> Choices:
        """An action that is labelled as a card in the hand is that card. The rest are buttons."""
        held = {card.name for card in self._hand(state)}
        labels = {action: self.label(state, action) for action in legal}
        buttons = {action: label for action, label in labels.items() if label not in held}
        return Choices(self.ask(state), buttons, tuple(x for x in labels.values() if x in held))

    def readings(self, state: S, cards: Sequence[str]) -> dict[str, str]:
        """The lines that picked cards may mean, each with what to call it. `read` judges them."""
        line = " ".join(cards)
        return {line: line}

    def cards_in(self, state: S, move: Move) -> tuple[Card, ...]:
        """What a legal move takes from the hand."""
        label = self.label(state, move.action)
        return tuple(card for card in self._hand(state) if card.name == label)[:1]

    def is_lead(self, state: S) -> bool:
        """Whether the current player opens a trick."""
        return False

    def may_ask(self, before: S, move: Move, after: S, seat: int) -> bool:
        """Whether this move may get `seat` asked out of turn, for all that the others know."""
        return bool(self.env.supplies("is_aside"))

    def _hand(self, state: S) -> tuple[Card, ...]:
        seat = int(state.current_player)
        return state.scene(seat, self.names).seats[seat].cards
