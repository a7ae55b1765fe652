"""The parts of a scene that any trick-taking game has."""

from collections.abc import Callable, Sequence
from typing import Any

from tichujax.games.tricks.deck import NO_CARD, Deck
from tichujax.games.tricks.state import TrickState
from tichujax.pictures.scene import FACE_DOWN, LAST_TRICK, Card, Pile


def hand_of(
    state: TrickState, seat: int, viewer: int | None, deck: Deck, order: Callable[[int], Any]
) -> tuple[Card, ...]:
    held = sorted(deck.listed(state.hands[seat]), key=order)
    return tuple(deck.face(card) if viewer in (None, seat) else FACE_DOWN for card in held)


def middle_of(
    state: TrickState, names: Sequence[str], deck: Deck
) -> tuple[tuple[Pile, ...], tuple[str, ...]]:
    """The open trick in the order of play, or else the last one from its winner; and a badge."""
    is_open = state.top != NO_CARD
    trick = state.trick if is_open else state.last_trick
    seats = [(int(state.leader) + on) % len(names) for on in range(len(names))]
    piles = tuple(Pile((deck.face(int(trick[s])),), names[s]) for s in seats if trick[s] != NO_CARD)
    return piles, (LAST_TRICK,) if piles and not is_open else ()


def is_due(state: TrickState, seat: int) -> bool:
    return bool(seat == state.current_player and not state.terminated)


def by_seat(points: Any, names: Sequence[str]) -> str:
    return ", ".join(f"{name}: {int(own):+}" for name, own in zip(names, points, strict=True))


def status_of(state: TrickState, names: Sequence[str], task: str, totals: Any) -> str:
    if state.illegal:
        return "An illegal move has ended the game"
    if not state.terminated:
        return f"{names[int(state.current_player)]} to {task}"
    winners = [name for name, total in zip(names, totals, strict=True) if total == max(totals)]
    if len(winners) == len(names):
        return "The game ends level"
    return f"Won by {' and '.join(winners)}, with {int(max(totals)):+}"
