"""The table of a small poker game."""

from collections.abc import Sequence

from tichujax.core.state import scene_of
from tichujax.games.poker.state import PokerState, card_name, to_call
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat, counted


@scene_of.register(PokerState)
def scene(state: PokerState, viewer: int | None, names: Sequence[str]) -> Scene:
    seats = tuple(
        Seat(
            name,
            cards=(face(*card) if viewer in (None, seat) or state.shown[seat] else FACE_DOWN,),
            labels=(f"{counted(int(state.paid[seat]), 'chip')} in",),
            badges=("Folded",) * bool(state.folded[seat]),
            side=seat,
            to_act=bool(seat == state.current_player and not state.terminated),
        )
        for seat, (name, card) in enumerate(zip(names, state.cards, strict=True))
    )
    board = tuple(Pile((face(*card),), "Board") for card in state.board if state.round)
    return Scene(seats, viewer, board, (f"Pot {state.paid.sum():,}",), _status(state, names))


def face(rank: int, suit: int) -> Card:
    name = card_name(rank, suit)
    return Card(name, name[0], ("spade", "heart")[suit])


def _status(state: PokerState, names: Sequence[str]) -> str:
    if state.illegal:
        return "An illegal move has ended the game"
    if not state.terminated:
        owed = f", with {to_call(state):,} to call" if to_call(state) else ""
        return f"{names[int(state.current_player)]} to act{owed}"
    winners = [f"{name} wins {x:,g}" for name, x in zip(names, state.rewards, strict=True) if x > 0]
    return ", ".join(winners) or "The hand is over"
