"""This module describes the table for drawing, as one seat sees it or with all hands open."""

from collections.abc import Sequence

import jax
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.core.state import scene_of
from tichujax.games.tichu import rules
from tichujax.games.tichu.actions import ACTIONS, PASS, Action, Kind
from tichujax.games.tichu.cards import CARD_IDS, PHOENIX, RANK_NAMES, card_names
from tichujax.games.tichu.state import Phase, TichuState
from tichujax.pictures.scene import FACE_DOWN, Card, Pile, Scene, Seat, counted

CARD_NAMES = {card: name for name, card in CARD_IDS.items()}
KIND_NAMES = ("single", "pair", "trio", "full house", "straight", "pair steps", "bomb", "bomb")

_SUITS = {"R": "star", "G": "jade", "B": "pagoda", "S": "sword"}
_SPECIAL = {"Dog": "dog", "Mahjong": "sparrow", "Phoenix": "phoenix", "Dragon": "dragon"}
FACES = {
    name: Card(name, name, _SPECIAL[name])
    if name in _SPECIAL
    else Card(name, name[1:], _SUITS[name[0]])
    for name in CARD_IDS
}
CALLS = ((), ("Tichu",), ("Grand Tichu",))
_TASKS = {
    Phase.GRAND_TICHU: "decide on Grand Tichu",
    Phase.EXCHANGE: "give a card",
    Phase.LEAD: "lead",
    Phase.FOLLOW: "play or pass",
    Phase.BOMB: "bomb or decline",
    Phase.WISH: "name a wish",
    Phase.DRAGON_GIFT: "give the Dragon's trick away",
}

_as_seen_by = jax_defaults()(jax.jit(rules.as_seen_by))


def seen_by(state: TichuState, viewer: int | None) -> TichuState:
    """Hide who else is asked for a bomb, which would tell the viewer that this seat holds one."""
    if state.phase == Phase.BOMB and viewer not in (None, state.current_player):
        return jax.device_get(_as_seen_by(state, np.int32(viewer)))
    return state


@scene_of.register(TichuState)
def scene(state: TichuState, viewer: int | None, names: Sequence[str]) -> Scene:
    state, names = seen_by(state, viewer), state.seat_names(names)
    own = None if viewer is None else int(state.seat_in_play(viewer))
    shown = state.seats if viewer is None else state.open_to(viewer)
    seats = (_seat(state, seat, seat in shown, own, name) for seat, name in enumerate(names))
    return Scene(
        seats=tuple(seats),
        viewer=viewer,
        middle=_trick(state, names),
        badges=(f"Wish: {RANK_NAMES[int(state.wish)]}",) if state.wish else (),
        status=_status(state, names),
        notes=(by_team(state.standing, names),) if state.round else (),
        plays_for=None if own == viewer else own,
    )


def by_team(points: Array, names: Sequence[str]) -> str:
    return ", ".join(f"{' and '.join(names[team::2])}: {points[team]}" for team in range(2))


def receivers(state: TichuState) -> list[int]:
    """Return the seats that have yet to get a gift from the mover, in order."""
    seat = int(state.mover)
    owed = (on for on in state.receivers if state.gifts[seat, on - 1] < 0)
    return [(seat + on) % len(state.seats) for on in owed]


def task(state: TichuState) -> str:
    if state.phase == Phase.DRAGON_GIFT and state.table == PASS:  # only in Tientsin
        return "hand the lead to a partner"
    return _TASKS[Phase(int(state.phase))]


def _seat(state: TichuState, seat: int, is_open: bool, own: int | None, name: str) -> Seat:
    held = card_names(state.hands[seat])
    out = () if held else ("out first" if seat == state.first_out else "out",)
    points = (counted(int(state.points[seat]), "point"),) if state.phase > Phase.EXCHANGE else ()
    return Seat(
        name,
        tuple(FACES[card] if is_open else FACE_DOWN for card in held),
        labels=points + _ties(state, seat, own),
        badges=CALLS[int(state.calls[seat])] + out,
        side=seat % 2,
        to_act=bool(seat == state.mover and not state.terminated),
    )


def _ties(state: TichuState, seat: int, own: int | None) -> tuple[str, ...]:
    """Return labels that mark the viewer's partners, and the cards exchanged with this seat."""
    if own is None or own == seat:
        return ()
    on = (seat - own) % len(state.seats)
    gave = int(state.gifts[seat, -on]) if state.phase > Phase.EXCHANGE else -1
    gifts = (("got", int(state.gifts[own, on - 1])), ("gave", gave))
    partner = () if on % 2 else ("partner",)
    return partner + tuple(f"{verb} {CARD_NAMES[card]}" for verb, card in gifts if card >= 0)


def _trick(state: TichuState, names: Sequence[str]) -> tuple[Pile, ...]:
    """Return the trick's top play. Of the plays below it, a state keeps only the points."""
    play = ACTIONS[int(state.table)]
    if not play.is_play:
        return ()
    kind = KIND_NAMES[play.kind]
    if play.wild:
        kind += f", Phoenix as {RANK_NAMES[play.wild]}"
    elif (play.kind, play.rank) == (Kind.SINGLE, PHOENIX):
        kind = f"Phoenix above {RANK_NAMES[int(state.table_rank)]}"
    worth = counted(int(state.trick_points), "point")
    shown = tuple(FACES[card] for card in in_order(card_names(state.table_cards), play))
    return (Pile(shown, f"{names[int(state.table_owner)]}: {kind}, {worth}"),)


def in_order(cards: Sequence[str], play: Action) -> list[str]:
    """Sort a play's cards as its name has them: the trio first, and the Phoenix in its place."""
    ranks = [RANK_NAMES[rank] for rank in play.held]
    return sorted(cards, key=lambda card: ranks.index(FACES[card].rank))


def _status(state: TichuState, names: Sequence[str]) -> str:
    if state.illegal:
        return "An illegal move has ended the game"
    if state.terminated:
        lead = int(state.standing[0] - state.standing[1])
        winners = " and ".join(names[1::2] if lead < 0 else names[::2])
        return f"{winners} win by {abs(lead)}" if lead else "The game ends level"
    receiver = f" to {names[receivers(state)[0]]}" if state.phase == Phase.EXCHANGE else ""
    return f"{names[int(state.mover)]} to {task(state)}{receiver}"
