"""This module has the parts of pictures, records and dialogues that trick games share."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jax import Array

from tichujax.core.dialogue import Dialogue, Move
from tichujax.core.notation import Deal, Notation, quote
from tichujax.games.tricks.cards import NO_CARD, Deck
from tichujax.games.tricks.state import T, TrickState
from tichujax.pictures.scene import FACE_DOWN, LAST_TRICK, Card, Pile, Scene, Seat
from tichujax.support.errors import TichujaxError


def hand_of(
    state: TrickState,
    seat: int,
    viewer: int | None,
    deck: Deck,
    order: Callable[[int], tuple[object, ...]],
) -> tuple[Card, ...]:
    """Return a seat's cards in the given order, face down unless the viewer may see them."""
    held = sorted(deck.listed(state.hands[seat]), key=order)
    return tuple(deck.face(card) if viewer in (None, seat) else FACE_DOWN for card in held)


def table_scene(
    state: TrickState, viewer: int | None, deck: Deck, seats: Sequence[Seat], status: str
) -> Scene:
    """Seat the players around the open trick, or else around the last trick with a badge."""
    is_open = state.top != NO_CARD
    trick = state.trick if is_open else state.last_trick
    order = [seat for seat in np.roll(range(len(seats)), -state.leader) if trick[seat] != NO_CARD]
    piles = tuple(Pile((deck.face(int(trick[seat])),), seats[seat].name) for seat in order)
    badges = (LAST_TRICK,) if piles and not is_open else ()
    return Scene(tuple(seats), viewer, piles, badges, status)


def status_of(state: TrickState, names: Sequence[str], tasks: Sequence[str], totals: Array) -> str:
    """Say who is to do what, or who has won. `tasks` names the phases before the card play."""
    if state.illegal:
        return "An illegal move has ended the game"
    if not state.terminated:
        task = (*tasks, "lead" if state.top == NO_CARD else "play")[int(state.phase)]
        return f"{names[int(state.current_player)]} to {task}"
    winners = [name for name, total in zip(names, totals, strict=True) if total == max(totals)]
    if len(winners) == len(names):
        return "The game ends level"
    return f"Won by {' and '.join(winners)}, with {int(max(totals)):+}"


class TrickNotation(Notation[T]):
    """A notation whose deals begin with the hands, and whose scores are by seat."""

    decline = -1

    @property
    def score_size(self) -> int:  # type: ignore[override]
        return int(self.env.num_players)

    @abstractmethod
    def why_illegal(self, state: T, action: int) -> str:
        """Say why an action is illegal, given that the player holds any card that it names."""

    def reason(self, state: T, action: int) -> str:
        deck, hand = self.env.deck, state.hands[state.current_player]
        if action < len(deck.names) and action not in deck.listed(hand):
            return f"there is no {deck.names[action]} in the hand"
        return self.why_illegal(state, action)

    def explain(self, state: T, action: int, cards: int) -> str:
        return f"{super().explain(state, action, cards)}: {self.reason(state, action)}"

    def write_hands(self, deal: Deal) -> list[str]:
        deck, hands = self.env.deck, np.reshape(deal[: 2 * self.env.num_players], (-1, 2))
        return [" ".join(deck.names[card] for card in deck.listed(hand)) for hand in hands]

    def read_hands(self, fields: Mapping[str, Any], *others: str) -> list[list[int]]:
        """Return each seat's cards from a written deal, which may have the fields `others` too."""
        if strange := [name for name in fields if name not in ("hands", *others)]:
            raise TichujaxError(f"this deal cannot have the field {quote(strange[0])}")
        texts, players = fields.get("hands"), self.env.num_players
        if not isinstance(texts, list) or [*map(type, texts)] != [str] * players:
            raise TichujaxError(f"the deal's hands must be {players} texts, each a seat's cards")
        return [list(map(self.read_card, text.replace(",", " ").split())) for text in texts]

    def read_card(self, word: object) -> int:
        card = self.env.deck.find(word) if isinstance(word, str) else None
        if card is None:
            raise TichujaxError(f"{quote(word)} is not a card of {self.env.id}")
        return int(card)

    def pack_hands(self, hands: list[list[int]], size: int, aside: Sequence[int] = ()) -> list[int]:
        """Pack the hands, if each has `size` cards and the deck has them and those `aside`."""
        deck = self.env.deck
        for seat, hand in enumerate(hands):
            if len(hand) != size:
                raise TichujaxError(f"seat {seat} has {len(hand)} cards where it needs {size}")
        for card, times in Counter(card for pile in (*hands, aside) for card in pile).items():
            if times > len(deck.places[card]):
                raise TichujaxError(f"{deck.names[card]} is dealt {times} times")
        return [word for hand in hands for word in deck.pile_of(hand).tolist()]


class TrickDialogue(Dialogue[T]):
    """The dialogue of a trick game, in which every move is public."""

    @property
    def faces(self) -> tuple[Card, ...]:
        return tuple(map(self.env.deck.face, range(len(self.env.deck.names))))

    def ask(self, state: T) -> str:
        return "Your lead" if self.is_lead(state) else "Your card"

    def is_lead(self, state: T) -> bool:
        return bool(self.env.phases[state.phase] == "play" and state.top == NO_CARD)

    def refuse(self, state: T, move: Move) -> str:
        return str(self.env.notation.reason(state, move.action))

    def tell(self, before: T, move: Move, after: T, viewer: int | None) -> list[str]:
        name, said = self.names[move.mover(before)], self.describe(before, move.action, after)
        return [f"{name}: {said}", *self.outcome(before, move.action, after)]

    def describe(self, before: T, action: int, after: T) -> str:
        return self.label(before, action)

    @abstractmethod
    def outcome(self, before: T, action: int, after: T) -> Iterator[str]:
        """Yield a line for each thing that a move brings about, such as the end of a trick."""
