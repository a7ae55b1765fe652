"""This module describes the table for drawing, as one seat sees it or with all hands open."""

from collections.abc import Sequence

import jax
import numpy as np
from jax import Array

from tichujax.compute.compiling import jax_defaults
from tichujax.core.state import scene_of
from tichujax.games.tichu import rules
from tichujax.games.tichu.actions import ACTIONS, Action, Kind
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
TASKS = {
    Phase.GRAND_TICHU: "decide on Grand Tichu",
    Phase.EXCHANGE: "give a card",
    Phase.LEAD: "lead",
    Phase.FOLLOW: "play or pass",
    Phase.BOMB: "bomb or decline",
    Phase.WISH: "name a wish",
    Phase.DRAGON_GIFT: "give the Dragon's trick away",
}

_as_seen_by = jax_defaults()(jax.jit(rules.as_seen_by))


@scene_of.register(TichuState)
def scene(state: TichuState, viewer: int | None, names: Sequence[str]) -> Scene:
    # To show who is asked for a bomb would tell the viewer that this seat holds one.
    if state.phase == Phase.BOMB and viewer not in (None, state.current_player):
        state = jax.device_get(_as_seen_by(state, np.int32(viewer)))
    return Scene(
        seats=tuple(_seat(state, seat, viewer, names[seat]) for seat in range(4)),
        viewer=viewer,
        middle=_trick(state, names),
        badges=(f"Wish: {RANK_NAMES[int(state.wish)]}",) if state.wish else (),
        status=_status(state, names),
        notes=(by_team(state.standing, names),) if state.round else (),
    )


def by_team(points: Array, names: Sequence[str]) -> str:
    return ", ".join(f"{names[team]} and {names[team + 2]}: {points[team]}" for team in range(2))


def receiver(state: TichuState) -> int:
    """Return the seat that gets the current player's next card in the exchange."""
    seat = int(state.current_player)
    return (seat + 1 + int((state.gifts[seat] >= 0).sum())) % 4


def _seat(state: TichuState, seat: int, viewer: int | None, name: str) -> Seat:
    held = card_names(state.hands[seat])
    out = () if held else ("out first" if seat == state.first_out else "out",)
    points = (counted(int(state.points[seat]), "point"),) if state.phase > Phase.EXCHANGE else ()
    return Seat(
        name,
        tuple(FACES[card] if viewer in (None, seat) else FACE_DOWN for card in held),
        labels=points + _ties(state, seat, viewer),
        badges=CALLS[int(state.calls[seat])] + out,
        side=seat % 2,
        to_act=bool(seat == state.current_player and not state.terminated),
    )


def _ties(state: TichuState, seat: int, viewer: int | None) -> tuple[str, ...]:
    """Return labels that mark the viewer's partner, and the cards exchanged with this seat."""
    if viewer is None or viewer == seat:
        return ()
    got = int(state.gifts[viewer, (seat - viewer) % 4 - 1])
    gave = int(state.gifts[seat, (viewer - seat) % 4 - 1]) if state.phase > Phase.EXCHANGE else -1
    gifts = (("got", got), ("gave", gave))
    partner = ("partner",) if seat == viewer ^ 2 else ()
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
    task = TASKS[Phase(int(state.phase))]
    if state.phase == Phase.EXCHANGE:
        task += f" to {names[receiver(state)]}"
    return f"{names[int(state.current_player)]} to {task}"
