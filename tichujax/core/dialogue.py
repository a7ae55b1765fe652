"""How a game talks with a person: what it asks, what it understands, and what it reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple

import jax
import numpy as np

from tichujax.core.state import HIDDEN, S, State
from tichujax.pictures.scene import Card
from tichujax.support.errors import TichujaxError


class Move(NamedTuple):
    """An action together with the exact cards that it plays."""

    action: int
    cards: int | None = None  # a bit for each card, or None for those that `env.step` takes
    seat: int | None = None  # None for the current player; any seat may make a declaration

    def mover(self, before: State) -> int:
        return int(before.current_player) if self.seat is None else self.seat


class Amount(NamedTuple):
    """A range of whole numbers to choose from, such as a bet. The number is typed after `words`."""

    words: str
    least: int
    most: int
    marks: Mapping[int, tuple[str, int]]  # by action: the name and size of a preset amount


class Choices(NamedTuple):
    """A decision as it is offered to a person who points at cards and buttons."""

    question: str
    buttons: Mapping[int, str]  # by action
    cards: tuple[str, ...] = ()  # the names of the cards that can be picked, if a card is due
    several: bool = False  # whether cards are picked together
    slots: tuple[str, ...] = ()  # if each picked card goes somewhere else: where, in order
    amount: Amount | None = None


@dataclass(frozen=True)
class Dialogue(Generic[S]):
    """A game's prompts, parsing and reports. The defaults use the game's action names.

    The states that its methods receive hold NumPy's arrays.
    """

    env: Any
    names: Sequence[str]  # by seat

    guide: ClassVar[str] = "Type a move as the list spells it."

    @property
    def seat_names(self) -> Sequence[str]:
        """The names at the table: the players', and then that of any dummy."""
        return self.names

    def seat_of(self, before: S, move: Move) -> int:
        """Return the seat for which a move is made, as an index into `seat_names`."""
        return move.mover(before)

    def ask(self, state: S) -> str:
        """Return the prompt for the current player."""
        return "Your move"

    def label(self, state: S, action: int) -> str:
        """Return the label of a legal action in a list of moves, in words that `read` parses."""
        return self.env.action_name(action)

    def read(self, state: S, text: str) -> list[Move]:
        """Return the moves, legal or not, that a typed line may mean. Raise if there is none."""
        try:
            return [Move(self.env.parse_action(text))]
        except TichujaxError:
            raise
        except (ValueError, LookupError):
            raise TichujaxError(f"{text!r} is not a move of {self.env.id}") from None

    def refuse(self, state: S, move: Move) -> str:
        """Explain why the current player may not make this move."""
        return self.env.notation.explain(state, move.action, move.cards or 0)

    def tell(self, before: S, move: Move, after: S, viewer: int | None) -> list[str]:
        """Describe a legal move and its effects as `viewer` sees them. None sees everything."""
        seat, notation = move.mover(before), self.env.notation
        if viewer not in (None, seat):
            state, action = jax.device_put((before, np.int32(move.action)))
            seen = self.env.seen_action(state, action, viewer)
            if self.env.is_aside(state) and (seen == HIDDEN or move.action == notation.decline):
                return []
            if seen == HIDDEN:
                return [f"{self.names[seat]}: a hidden move"]
        return [f"{self.names[seat]}: {self.label(before, move.action)}"]

    def summary(self, steps: Sequence[tuple[S, Move, S]]) -> list[str]:
        """Explain a finished round's result from its steps, by only what all seats have seen."""
        return []

    @property
    def teams(self) -> tuple[tuple[int, ...], ...]:
        """The seats that share a column of the score sheet."""
        return tuple((seat,) for seat in range(len(self.names)))

    def score(self, before: S, after: S) -> dict[str, Any]:
        """Return what a step adds to each column of the score sheet, by the name of the part."""
        parts = np.asarray(self.env.score_parts(*jax.device_put((before, after))))
        return dict(zip(self.env.part_names, parts, strict=True))

    # The members below serve the browser, where a person points at cards.

    @property
    def faces(self) -> tuple[Card, ...]:
        """Each kind of card from low to high, so that a card named in a text can be drawn."""
        return ()

    def choices(self, state: S, legal: Sequence[int]) -> Choices:
        """Offer each legal action as the card in the hand that has its label, or as a button."""
        held = {card.name for card in self.hand(state)}
        labels = {action: self.label(state, action) for action in legal}
        buttons = {action: label for action, label in labels.items() if label not in held}
        return Choices(self.ask(state), buttons, tuple(x for x in labels.values() if x in held))

    def readings(self, state: S, cards: Sequence[str]) -> dict[str, str]:
        """Return the lines for `read` that the picked cards may mean, each with its label."""
        line = " ".join(cards)
        return {line: line}

    @property
    def declaration(self) -> str:
        """The label of the button for the game's declaration, if it has one."""
        return self.env.action_name(self.env.declaration) if self.env.declaration >= 0 else ""

    def cards_in(self, state: S, move: Move) -> tuple[Card, ...]:
        """Return the cards that a legal move takes from the hand."""
        label = self.label(state, move.action)
        return tuple(card for card in self.hand(state) if card.name == label)[:1]

    def is_lead(self, state: S) -> bool:
        """Tell whether the current player opens a trick."""
        return False

    def bombs(self, state: S, legal: Sequence[int]) -> dict[int, str]:
        """Label those legal actions that are of a kind that can be played out of turn."""
        if not self.env.supplies("is_aside") or not self.env.is_aside(jax.device_put(state)):
            return {}
        return {x: self.label(state, x) for x in legal if x != self.env.notation.decline}

    def last_chances(self, before: S, move: Move, after: S) -> dict[int, bool]:
        """If this move closes a trick, return the seats that could still bomb it, for all one sees.

        Each maps to whether it loses the trick to an opponent, and has not just passed on it.
        """
        return {}

    def hand(self, state: S) -> tuple[Card, ...]:
        """Return the cards from which the current player chooses."""
        scene = state.scene(seat := int(state.current_player), self.names)
        return scene.seats[seat if scene.plays_for is None else scene.plays_for].cards
