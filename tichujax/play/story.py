"""A round as one seat has followed it, trick by trick."""

from collections.abc import Sequence
from typing import NamedTuple

from tichujax.core.dialogue import Dialogue
from tichujax.pictures.scene import Card
from tichujax.play.steps import Step, is_declined, is_private


class Deed(NamedTuple):
    seat: int
    words: str  # empty, if the viewer sees only what came of it
    cards: tuple[Card, ...]  # that it laid face up
    outcome: tuple[str, ...]


class Trick(NamedTuple):
    number: int  # 0 for what comes before the first lead
    deeds: list[Deed]


class Story:
    """Declined questions out of turn leave no trace in it, not even the viewer's own."""

    def __init__(self, dialogue: Dialogue, viewer: int | None) -> None:
        self._dialogue, self._viewer = dialogue, viewer
        self._deeds: dict[Step, tuple[Deed, bool]] = {}  # each with whether it only declines

    def tricks(self, steps: Sequence[Step]) -> list[Trick]:
        """Of one round's steps."""
        self._deeds = {step: self._deeds.get(step) or self._deed(step) for step in steps}
        tricks = [Trick(0, [])]
        for step, (deed, declines) in self._deeds.items():
            number, deeds = tricks[-1]
            if self._dialogue.is_lead(step.before) and (not number or any(d.cards for d in deeds)):
                tricks.append(Trick(number + 1, [deed]))
            elif declines and deeds:
                deeds[-1] = deeds[-1]._replace(outcome=deeds[-1].outcome + deed.outcome)
            elif deed.words or deed.outcome:
                deeds.append(deed)
        return [trick for trick in tricks if trick.deeds]

    def text(self, steps: Sequence[Step]) -> str:
        names, lines = self._dialogue.names, []
        for number, deeds in self.tricks(steps):
            lines += [f"Trick {number}"] * bool(number)
            for seat, words, _, outcome in deeds:
                said = [f"{names[seat]}: {words}"] * bool(words)
                lines += [f"  {line}" for line in (*said, *outcome)]
        return "\n".join(lines) or "Nothing has happened yet."

    def _deed(self, step: Step) -> tuple[Deed, bool]:
        dialogue, seat = self._dialogue, int(step.before.current_player)
        lines, speaker = dialogue.tell(*step, self._viewer), f"{dialogue.names[seat]}: "
        words = lines.pop(0).removeprefix(speaker) if lines and lines[0].startswith(speaker) else ""
        if is_declined(dialogue.env, step):
            return Deed(seat, "", (), tuple(lines)), True
        cards = () if is_private(dialogue.env, step) else dialogue.cards_in(step.before, step.move)
        return Deed(seat, words, cards, tuple(lines)), False
