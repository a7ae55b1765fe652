"""Summarise a live game for a person: the round trick by trick, and the score sheet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tichujax.core.dialogue import Dialogue
from tichujax.pictures.scene import Card
from tichujax.play.console import aligned
from tichujax.play.live import LiveRound
from tichujax.play.steps import Step, is_declined, is_private


class Deed(NamedTuple):
    """One move as a viewer saw it."""

    seat: int
    words: str  # empty, if the viewer sees only what came of it
    cards: tuple[Card, ...]  # the cards that it laid face up
    outcome: tuple[str, ...]
    declares: bool = False  # a declaration, which can come at any time and so opens no trick


class Trick(NamedTuple):
    number: int  # 0 for what comes before the first lead
    deeds: list[Deed]

    @property
    def last_move(self) -> int | None:
        """Return the place of the last deed that is no declaration, if there is one."""
        return max((n for n, deed in enumerate(self.deeds) if not deed.declares), default=None)


def has_tricks(dialogue: Dialogue) -> bool:
    """Return whether the game is played in tricks, unlike a betting game."""
    return type(dialogue).is_lead is not Dialogue.is_lead


def moments(dialogue: Dialogue, steps: Iterable[Step]) -> Iterator[str]:
    """Yield the name of each step's moment: its trick, or in a game without tricks its number."""
    trick, has_cards = 0, True
    for number, (before, move, _) in enumerate(steps, 1):
        if has_cards and dialogue.is_lead(before):
            trick, has_cards = trick + 1, False
        early = "before the first trick" if has_tricks(dialogue) else f"move {number}"
        yield f"trick {trick}" if trick else early
        has_cards = has_cards or bool(dialogue.cards_in(before, move))


class Story:
    """A round as one seat has followed it.

    Declined questions out of turn leave no trace in it, not even the viewer's own.
    """

    def __init__(self, dialogue: Dialogue, viewer: int | None) -> None:
        self._dialogue, self._viewer = dialogue, viewer
        self._deeds: dict[Step, tuple[Deed, bool]] = {}  # each with whether it only declines

    def tricks(self, steps: Sequence[Step]) -> list[Trick]:
        """Group one round's steps into tricks."""
        self._deeds = {step: self._deeds.get(step) or self._deed(step) for step in steps}
        tricks = [Trick(0, [])]
        for step, (deed, declines) in self._deeds.items():
            number, deeds = tricks[-1]
            leads = self._dialogue.is_lead(step.before) and not deed.declares
            if leads and (not number or any(d.cards for d in deeds)):
                tricks.append(Trick(number + 1, [deed]))
            elif declines and (last := tricks[-1].last_move) is not None:
                deeds[last] = deeds[last]._replace(outcome=deeds[last].outcome + deed.outcome)
            elif deed.words or deed.outcome:
                deeds.append(deed)
        return [trick for trick in tricks if trick.deeds]

    def text(self, steps: Sequence[Step]) -> str:
        names, lines = self._dialogue.seat_names, []
        for number, deeds in self.tricks(steps):
            if number:
                lines.append(f"Trick {number}")
            for seat, words, _, outcome, _ in deeds:
                said = [f"{names[seat]}: {words}"] if words else []
                lines += [f"  {line}" for line in (*said, *outcome)]
        return "\n".join(lines) or "Nothing has happened yet."

    def _deed(self, step: Step) -> tuple[Deed, bool]:
        dialogue, seat = self._dialogue, self._dialogue.seat_of(step.before, step.move)
        lines, speaker = dialogue.tell(*step, self._viewer), f"{dialogue.seat_names[seat]}: "
        words = lines.pop(0).removeprefix(speaker) if lines and lines[0].startswith(speaker) else ""
        if is_declined(dialogue.env, step):
            return Deed(seat, "", (), tuple(lines)), True
        cards = () if is_private(dialogue.env, step) else dialogue.cards_in(step.before, step.move)
        declares = step.move.action == dialogue.env.declaration
        return Deed(seat, words, cards, tuple(lines), declares), False


Rows: TypeAlias = Mapping[str, Sequence[float]]  # by title: a number for each team


class Sheet:
    """The score sheet: each round's points by team, and the parts that they are made of."""

    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._parts: dict[LiveRound, Rows] = {}

    def parts(self, played: LiveRound) -> Rows:
        """Return a finished round's points by part, without the parts in which nobody scored."""
        if played not in self._parts:
            sums: dict[str, Any] = {}
            for step in played.steps:
                if step.after.rewards.any() or step is played.steps[-1]:
                    for name, points in self._dialogue.score(step.before, step.after).items():
                        sums[name] = sums.get(name, 0) + np.asarray(points, float)
            titled = (
                (name[:1].upper() + name[1:].replace("_", " "), row) for name, row in sums.items()
            )
            self._parts[played] = {title: row.tolist() for title, row in titled if row.any()}
        return self._parts[played]

    def scores(self, rounds: Sequence[LiveRound]) -> list[list[float]]:
        """Return each finished round's points by team."""
        return [self.total(list(self.parts(played).values())) for played in rounds if played.over]

    def total(self, rows: Sequence[Sequence[float]]) -> list[float]:
        return np.sum([[0.0] * len(self._dialogue.teams), *rows], 0).tolist()

    def text_of_round(self, played: LiveRound) -> str:
        return self._text(self.parts(played))

    def text(self, rounds: Sequence[LiveRound]) -> str:
        return self._text({f"Round {n}": row for n, row in enumerate(self.scores(rounds), 1)})

    def _text(self, rows: Rows) -> str:
        numbers = {**rows, "Total": self.total(list(rows.values()))}
        # Adding 0 drops the sign of a negative zero.
        cells = ([title, *(f"{x + 0:g}" for x in row)] for title, row in numbers.items())
        names = self._dialogue.names
        teams = (" and ".join(names[seat] for seat in team) for team in self._dialogue.teams)
        return "\n".join(aligned([["", *teams], *cells]))
