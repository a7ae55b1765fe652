"""The Wizard table as one seat sees it, or with all hands open."""

from collections.abc import Sequence

from tichujax.core.state import scene_of
from tichujax.games.tricks.deck import NO_CARD, NO_SUIT, SUITS
from tichujax.games.tricks.picture import hand_of, is_due, middle_of, status_of
from tichujax.games.wizard.cards import DECK, JESTER, WIZARD, suit_of
from tichujax.games.wizard.state import NO_BID, Phase, WizardState
from tichujax.pictures.scene import Scene, Seat, counted

_TASKS = {Phase.TRUMP: "name the trump suit", Phase.BID: "bid"}


@scene_of.register(WizardState)
def scene(state: WizardState, viewer: int | None, names: Sequence[str]) -> Scene:
    piles, badges = middle_of(state, names, DECK)
    trump = "No trump" if state.trump == NO_SUIT else f"Trump: {SUITS[int(state.trump)]}"
    turned = () if state.turned == NO_CARD else (f"{DECK.names[int(state.turned)]} turned up",)
    task = _TASKS.get(Phase(int(state.phase)), "lead" if state.top == NO_CARD else "play")
    return Scene(
        seats=tuple(_seat(state, seat, viewer, name) for seat, name in enumerate(names)),
        viewer=viewer,
        middle=piles,
        badges=badges + (() if state.phase == Phase.TRUMP else (trump,)),
        status=status_of(state, names, task, state.standing),
        notes=(", ".join([f"Round {state.round}", *turned]),),
    )


def _seat(state: WizardState, seat: int, viewer: int | None, name: str) -> Seat:
    def order(card: int) -> tuple[bool, ...]:
        return card != JESTER, card == WIZARD, suit_of(card) == state.trump

    bid = int(state.bids[seat])
    labels = [] if bid == NO_BID else [f"bid {bid}"]
    labels += [f"took {state.tricks[seat]}"] * bool(state.phase >= Phase.PLAY)
    labels += [counted(int(state.standing[seat]), "point")] * bool(state.rounds_done)
    labels += ["dealer"] * bool(seat == state.dealer)
    cards = hand_of(state, seat, viewer, DECK, order)
    return Seat(name, cards, tuple(labels), side=seat, to_act=is_due(state, seat))
