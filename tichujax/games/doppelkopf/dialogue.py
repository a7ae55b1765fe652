"""What Doppelkopf asks a person, and what it says of the moves."""

from collections.abc import Iterator

import numpy as np

from tichujax.core.dialogue import Move
from tichujax.games.doppelkopf.actions import CALL, CALL_NAMES, CONTRACT_NAMES, DECLARE
from tichujax.games.doppelkopf.picture import SIDE_NAMES, call_name
from tichujax.games.doppelkopf.state import RE, DoppelkopfState, Phase
from tichujax.games.tricks.deck import NO_CARD
from tichujax.games.tricks.notation import TrickDialogue
from tichujax.games.tricks.picture import by_seat
from tichujax.pictures.scene import counted

_SHORT = {name.removesuffix(" solo"): DECLARE + n for n, name in enumerate(CONTRACT_NAMES)}
_SHORT |= {name.removeprefix("no "): CALL + n for n, name in enumerate(CALL_NAMES)}
_SHORT |= {"pass": DECLARE, "no": DECLARE, "contra": _SHORT["kontra"]}


class DoppelkopfDialogue(TrickDialogue[DoppelkopfState]):
    guide = """\
h10, qc           play a card: d diamonds, h hearts, s spades, c clubs
healthy, pass     before the play: declare nothing
wedding           with both CQ: look for a partner
queens, jacks, no trump, diamonds, hearts, spades, clubs: play that solo
re, kontra        before your card: call for your side
90, 60, 30, schwarz   raise your side's call"""

    def ask(self, state: DoppelkopfState) -> str:
        if state.phase == Phase.CONTRACT:
            return "Healthy, or a contract"
        return "Your lead" if state.top == NO_CARD else "Your card"

    def is_lead(self, state: DoppelkopfState) -> bool:
        return bool(state.phase != Phase.CONTRACT and state.top == NO_CARD)

    def read(self, state: DoppelkopfState, text: str) -> list[Move]:
        line = " ".join(text.lower().split()).rstrip("!")
        return [Move(_SHORT[line])] if line in _SHORT else super().read(state, line)

    def deed(self, before: DoppelkopfState, action: int, after: DoppelkopfState) -> str:
        if action < CALL:
            return self.label(before, action)
        return f"{call_name(after, int(after.called[before.current_player]))}!"

    def outcome(
        self, before: DoppelkopfState, action: int, after: DoppelkopfState
    ) -> Iterator[str]:
        names = self.names
        if action < DECLARE and after.top == NO_CARD:
            points = int(after.points.sum() - before.points.sum())
            yield f"Trick to {names[int(after.leader)]}: {counted(points, 'point')}"
        if after.partner != before.partner:
            news = "Playing alone" if after.partner == after.declarer else "Joining the wedding"
            yield f"{news}: {names[int(after.partner)]}"
        if after.terminated:
            re = (np.asarray(self.env.sides(after)) == RE).tolist()
            for side, members in zip(SIDE_NAMES, (re, [not own for own in re]), strict=True):
                who = " and ".join(name for name, own in zip(names, members, strict=True) if own)
                yield f"{side}, {who}: {counted(int(after.points[members].sum()), 'point')}"
            yield f"The deal is over. {by_seat(after.score, names)}"
