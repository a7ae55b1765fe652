"""What the coach has found, as plain data that prints well. Errors are 95% intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tichujax.pictures import text
from tichujax.pictures.scene import Scene
from tichujax.play.opinion import percent
from tichujax.support.errors import printable

_LIKELY = 0.6
_MOST_NAMED = 6  # hidden cards for each seat


class Choice(NamedTuple):
    action: int
    label: str
    value: float  # the points that the seat can expect from the round
    error: float
    gap: float  # how far below the best choice
    gap_error: float  # far smaller than `error`, since all choices meet the same deals
    probability: float | None  # that the agent plays it without search


@dataclass(frozen=True, repr=False)
class Advice:
    """One decision. It holds nothing that its seat did not know."""

    seat: int
    scene: Scene
    choices: tuple[Choice, ...]  # the best first
    hidden: dict[str, tuple[float, ...]]  # by the name of an unseen card: its chance at each seat
    decimals: int

    def points(self, number: float, error: float, sign: str = "") -> str:
        return f"{number:{sign}.{self.decimals}f} ± {error:.{self.decimals}f}"

    def as_json(self) -> dict[str, Any]:
        choices = [_rounded(choice._asdict()) for choice in self.choices]
        return {"seat": self.seat, "choices": choices, "hidden": _rounded(self.hidden)}

    def __repr__(self) -> str:
        rows = [("", "points", "behind", "agent")]
        for place, choice in enumerate(self.choices):
            behind = self.points(choice.gap, choice.gap_error) if place else ""
            chance = "" if choice.probability is None else percent(choice.probability)
            rows.append(
                (choice.label, self.points(choice.value, choice.error, "+"), behind, chance)
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = (
            f"  {label:{widths[0]}}   {'   '.join(map(str.rjust, figures, widths[1:]))}".rstrip()
            for label, *figures in rows
        )
        lines = [self.scene.status, *text.known(self.scene), *self._likely(), "", *table]
        return "\n".join(map(printable, lines))

    def _likely(self) -> list[str]:
        lines = []
        for number, seat in enumerate(self.scene.seats):
            chances = {
                card: at[number] for card, at in self.hidden.items() if at[number] >= _LIKELY
            }
            cards = sorted(chances, key=lambda card: -chances[card])[:_MOST_NAMED]
            listed = ", ".join(f"{card} {percent(chances[card])}" for card in cards)
            lines += [f"  likely  {seat.name}: {listed}"] * bool(cards)
        return lines


@dataclass(frozen=True, repr=False)
class Lesson(Advice):
    """A decision that was made."""

    move: int  # from 1 within the round, as a replay counts
    played: Choice

    @property
    def is_costly(self) -> bool:
        """Whether a better choice is beyond doubt."""
        return round(self.played.gap - self.played.gap_error, self.decimals) > 0

    @property
    def verdict(self) -> str:
        cost = self.points(self.played.gap, self.played.gap_error)
        better = f"{cost} points against {self.choices[0].label}"
        return printable(better) if self.played != self.choices[0] else "nothing: none did better"

    def as_json(self) -> dict[str, Any]:
        return {"move": self.move, "played": _rounded(self.played._asdict()), **super().as_json()}

    def __repr__(self) -> str:
        played = printable(self.played.label)
        return f"Move {self.move}: {super().__repr__()}\n\n  {played} cost {self.verdict}"


@dataclass(frozen=True)
class RoundReview:
    round: int  # from 1
    seat: int
    lessons: tuple[Lesson, ...]  # in the order of play
    result: float | None  # the seat's points; None if the round is not over

    @property
    def costliest(self) -> list[Lesson]:
        costly = (lesson for lesson in self.lessons if lesson.is_costly)
        return sorted(costly, key=lambda lesson: -lesson.played.gap)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(part) for name, part in value.items()}
    if isinstance(value, tuple):
        return list(map(_rounded, value))
    return round(value, 4) if isinstance(value, float) else value
