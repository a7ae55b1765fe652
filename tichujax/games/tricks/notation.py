"""Hands as records hold them, and moves as they are told to a person."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tichujax.core.dialogue import Dialogue, Move
from tichujax.core.notation import Deal, Notation, quote
from tichujax.games.tricks.state import T
from tichujax.pictures.scene import Card
from tichujax.support.errors import TichujaxError


class TrickNotation(Notation[T]):
    """A deal's first words are the hands. Scores are by seat."""

    decline = -1

    @property
    def score_size(self) -> int:  # type: ignore[override]
        return int(self.env.num_players)

    @abstractmethod
    def objection(self, state: T, action: int) -> str:
        """Why an action is illegal, if it is not for want of the card."""

    def reason(self, state: T, action: int) -> str:
        deck = self.env.deck
        if action < len(deck.names) and action not in deck.listed(
            state.hands[state.current_player]
        ):
            return f"there is no {deck.names[action]} in the hand"
        return self.objection(state, action)

    def explain(self, state: T, action: int, cards: int) -> str:
        return f"{super().explain(state, action, cards)}: {self.reason(state, action)}"

    def write_hands(self, deal: Deal) -> list[str]:
        deck, hands = self.env.deck, np.reshape(deal[: 2 * self.env.num_players], (-1, 2))
        return [" ".join(deck.names[card] for card in deck.listed(hand)) for hand in hands]

    def read_hands(self, fields: Mapping[str, Any], *others: str) -> list[list[int]]:
        """Each seat's cards. The deal may have these other fields too."""
        if strange := [name for name in fields if name not in ("hands", *others)]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        texts, players = fields.get("hands"), self.env.num_players
        if not isinstance(texts, list) or [*map(type, texts)] != [str] * players:
            raise TichujaxError(f"the deal's hands must be {players} texts, each a seat's cards")
        return [list(map(self.read_card, text.replace(",", " ").split())) for text in texts]

    def read_card(self, word: Any) -> int:
        card = self.env.deck.find(word) if isinstance(word, str) else None
        if card is None:
            raise TichujaxError(f"{quote(word)} is not a card of {self.env.id}")
        return int(card)

    def pack_hands(self, hands: list[list[int]], size: int, aside: Sequence[int] = ()) -> list[int]:
        """The hands' words, if each has `size` cards and the deck has them and those `aside`."""
        deck = self.env.deck
        for seat, hand in enumerate(hands):
            if len(hand) != size:
                raise TichujaxError(f"seat {seat} has {len(hand)} cards where it needs {size}")
        for card, times in Counter(card for pile in (*hands, aside) for card in pile).items():
            if times > len(deck.places[card]):
                raise TichujaxError(f"{deck.names[card]} is dealt {times} times")
        return [word for hand in hands for word in deck.pile_of(hand).tolist()]


class TrickDialogue(Dialogue[T]):
    """Every move is public."""

    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(map(self.env.deck.face, range(len(self.env.deck.names))))

    def refuse(self, state: T, move: Move) -> str:
        return str(self.env.notation.reason(state, move.action))

    def tell(self, before: T, move: Move, after: T, viewer: int | None) -> list[str]:
        said = f"{self.names[int(before.current_player)]}: {self.deed(before, move.action, after)}"
        return [said, *self.outcome(before, move.action, after)]

    def deed(self, before: T, action: int, after: T) -> str:
        return self.label(before, action)

    @abstractmethod
    def outcome(self, before: T, action: int, after: T) -> Iterator[str]:
        """What a move brings about."""
