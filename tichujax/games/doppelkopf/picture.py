"""The Doppelkopf table as one seat sees it, or with all hands open."""

from collections.abc import Sequence

import jax
import numpy as np

from tichujax.compute.compiling import usual_settings
from tichujax.core.state import scene_of
from tichujax.games.doppelkopf import sides
from tichujax.games.doppelkopf.actions import CALL_NAMES, CONTRACT_NAMES
from tichujax.games.doppelkopf.cards import DECK, Contract, ranking
from tichujax.games.doppelkopf.state import KONTRA, NO_SIDE, RE, DoppelkopfState, Phase
from tichujax.games.tricks.deck import NO_CARD
from tichujax.games.tricks.picture import hand_of, is_due, middle_of, status_of
from tichujax.pictures.scene import Scene, Seat, counted

SIDE_NAMES = ("Re", "Kontra")

_known_sides = usual_settings()(jax.jit(jax.vmap(sides.known_sides, (None, 0))))


@scene_of.register(DoppelkopfState)
def scene(state: DoppelkopfState, viewer: int | None, names: Sequence[str]) -> Scene:
    # Row s is what seat s knows; every seat knows its own side, once it has one.
    known = jax.device_get(_known_sides(state, np.arange(4, dtype=np.int32)))
    re, kontra = (np.diag(flags) if viewer is None else flags[viewer] for flags in known)
    shown = [RE if re[seat] else KONTRA if kontra[seat] else None for seat in range(4)]
    piles, badges = middle_of(state, names, DECK)
    task = "lead" if state.top == NO_CARD else "play"
    calls = [call_name(state, side) for side in (RE, KONTRA) if state.calls[side]]
    return Scene(
        seats=tuple(_seat(state, seat, viewer, names[seat], shown[seat]) for seat in range(4)),
        viewer=viewer,
        middle=piles,
        badges=badges,
        status=status_of(
            state, names, "declare" if state.phase == Phase.CONTRACT else task, state.score
        ),
        notes=(f"Called: {'; '.join(calls)}",) if calls else (),
    )


def call_name(state: DoppelkopfState, side: int) -> str:
    """A side's highest call."""
    level = int(state.calls[side])
    return SIDE_NAMES[side] + (f", {CALL_NAMES[level]}" if level > 1 else "")


def _seat(
    state: DoppelkopfState, seat: int, viewer: int | None, name: str, side: int | None
) -> Seat:
    def order(card: int) -> tuple[int, int]:
        return ranking().suit[state.contract, card], ranking().strength[state.contract, card]

    labels = [] if side is None else [SIDE_NAMES[side]]
    if state.phase != Phase.CONTRACT:
        labels += [counted(int(state.points[seat]), "point")]
    if seat == state.bride and state.contract != Contract.WEDDING:
        labels += ["was dealt both CQ"]
    badges = [CONTRACT_NAMES[int(state.contract)].capitalize()] * bool(seat == state.declarer)
    if state.called[seat] != NO_SIDE:
        badges += [f"{SIDE_NAMES[int(state.called[seat])]}!"]
    cards = hand_of(state, seat, viewer, DECK, order)
    return Seat(name, cards, tuple(labels), tuple(badges), side, is_due(state, seat))
