"""The DouDizhu table as one seat sees it, or with all hands open."""

from collections.abc import Sequence
from typing import Any

from tichujax.core.state import scene_of
from tichujax.games.doudizhu import actions, cards
from tichujax.games.doudizhu.actions import PASS, SHAPES
from tichujax.games.doudizhu.state import NOT_YET, DouDizhuState, Phase, has_landlord, is_lead
from tichujax.games.tricks.picture import is_due
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat, counted

_FACES = {rank: Card(rank, rank, "") for rank in cards.RANKS} | {
    "T": Card("T", "10", ""),
    "B": Card("B", "Joker", "black_joker"),
    "R": Card("R", "Joker", "red_joker"),
}


@scene_of.register(DouDizhuState)
def scene(state: DouDizhuState, viewer: int | None, names: Sequence[str]) -> Scene:
    settled, kitty = bool(has_landlord(state)), cards.spelled(state.kitty)
    middle = [] if settled else [Pile(faces(state.kitty, viewer is None), "Kitty")]
    if not is_lead(state):
        top = actions.plays().cards[state.last[state.winner]]
        middle = [
            Pile(faces(top), f"{names[int(state.winner)]}: {SHAPES[int(state.top_shape)].kind}")
        ]
    return Scene(
        seats=tuple(_seat(state, seat, viewer, name) for seat, name in enumerate(names)),
        viewer=viewer,
        middle=tuple(middle),
        badges=(counted(int(state.bombs), "bomb"),) if state.bombs else (),
        status=status(state, names),
        notes=(f"Bid {state.bid}, for the kitty {kitty}",) if settled and kitty else (),
    )


def status(state: DouDizhuState, names: Sequence[str]) -> str:
    if state.illegal:
        return "An illegal move has ended the game"
    if not state.terminated:
        task = "bid" if state.phase == Phase.BID else "lead" if is_lead(state) else "play or pass"
        return f"{names[int(state.current_player)]} to {task}"
    if not state.stake:
        return "Nobody has bid"
    if state.stake > 0:
        return f"Won by the landlord, {names[int(state.landlord)]}, with {2 * int(state.stake):+}"
    return f"Won by the peasants, with {-int(state.stake):+} each"


def faces(pile: Any, is_open: bool = True) -> tuple[Card, ...]:
    return tuple(_FACES[rank] if is_open else FACE_DOWN for rank in cards.spelled(pile))


def _seat(state: DouDizhuState, seat: int, viewer: int | None, name: str) -> Seat:
    held, due = faces(state.hands[seat], viewer in (None, seat)), is_due(state, seat)  # type: ignore[arg-type]
    if not has_landlord(state):
        bid = int(state.bids[seat])
        said = () if bid == NOT_YET else (f"bid {bid}" if bid else "passed",)
        return Seat(name, held, said, to_act=due)
    is_landlord = bool(seat == state.landlord)
    passed = state.last[seat] == PASS and not (due or is_lead(state) or state.terminated)
    labels = ("peasant",) * (not is_landlord) + ("passed",) * bool(passed)
    return Seat(name, held, labels, ("Landlord",) * is_landlord, int(not is_landlord), due)
