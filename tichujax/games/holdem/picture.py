"""The hold'em table as one seat sees it, or with all hands open."""

from collections.abc import Iterable, Sequence

from tichujax.core.state import scene_of
from tichujax.games.holdem.cards import NAMES, NO_CARD, RANKS, STREETS
from tichujax.games.holdem.state import HoldemState, result
from tichujax.games.holdem.strength import Category, category_of
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat

_EMBLEMS = ("club", "diamond", "heart", "spade")


@scene_of.register(HoldemState)
def scene(state: HoldemState, viewer: int | None, names: Sequence[str]) -> Scene:
    betting, board = state.betting, faces(state.open_board)
    street = "showdown" if betting.showdown else STREETS[int(betting.street)]
    return Scene(
        seats=tuple(_seat(state, seat, viewer, name) for seat, name in enumerate(names)),
        viewer=viewer,
        middle=(Pile(board, street),) if board else (),
        badges=(f"Pot {betting.pot:,}",),
        status=_status(state, names),
    )


def hand_name(state: HoldemState, seat: int) -> str:
    return Category(int(category_of(state.strengths[seat]))).name.lower().replace("_", " ")


def outcome(state: HoldemState, names: Sequence[str]) -> str:
    won = zip(names, result(state).tolist(), strict=True)
    return ", ".join(f"{name} {chips:+,}" for name, chips in won if chips) or "the pot is split"


def _status(state: HoldemState, names: Sequence[str]) -> str:
    name, to_call = names[int(state.current_player)], int(state.betting.to_call)
    if state.illegal:
        return f"{name} made an illegal move"
    if state.terminated:
        return f"The hand is over: {outcome(state, names)}"
    return f"{name} to act" + (f": {to_call:,} to call" if to_call else "")


def _seat(state: HoldemState, seat: int, viewer: int | None, name: str) -> Seat:
    betting, folded = state.betting, bool(state.betting.folded[seat])
    if viewer in (None, seat) or state.shown[seat]:
        cards = faces(sorted(state.hands[seat], reverse=True))
    else:
        cards = () if folded else (FACE_DOWN,) * 2
    behind, bet = int(betting.behind[seat]), int(betting.street_bets[seat])
    if betting.over:
        behind, bet = int(betting.stakes.stacks[seat] + result(state)[seat]), 0
    labels = [f"stack {behind:,}", *[f"bet {bet:,}"] * (bet > 0), *["folded"] * folded]
    labels += [hand_name(state, seat)] if state.shown[seat] else []
    badges = ["button"] * (seat == len(state.hands) - 1)
    badges += ["all-in"] * (not behind and not state.terminated)
    to_act = bool(seat == state.current_player and not state.terminated)
    return Seat(name, cards, tuple(labels), tuple(badges), side=seat, to_act=to_act)


def faces(cards: Iterable[int]) -> tuple[Card, ...]:
    return tuple(
        Card(NAMES[card], RANKS[card // 4].replace("T", "10"), _EMBLEMS[card % 4])
        for card in cards
        if card != NO_CARD
    )
