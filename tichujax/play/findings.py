"""What the coach finds, as data and as text. Every error is half the width of a 95% interval."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tichujax.pictures import text
from tichujax.pictures.scene import Scene
from tichujax.play.console import aligned
from tichujax.play.opinion import percent
from tichujax.support.errors import printable

_LIKELY = 0.6
_MOST_NAMED = 6  # hidden cards for each seat


class Choice(NamedTuple):
    """One decision that the coach has evaluated."""

    action: int
    label: str
    value: float  # the points that the seat can expect from the round
    error: float
    gap: float  # how far below the best choice
    gap_error: float  # the choices meet the same deals, so this is often smaller than `error`
    probability: float | None  # the policy's probability of the decision, without search
    plan: tuple[int, ...]  # all of the seat's actions that were given, of which `action` is first
    playouts: int  # 0 if the position was solved
    outcomes: dict[str, float]  # by title: a chance, or a number of points
    line: str  # how play tends to go on


@dataclass(frozen=True, repr=False)
class Advice:
    """The coach's findings on one decision. It holds nothing that its seat did not know."""

    seat: int
    scene: Scene
    choices: tuple[Choice, ...]  # the best first
    hidden: dict[str, tuple[float, ...]]  # by the name of an unseen card: its chance at each seat
    holdings: dict[str, tuple[float, ...]]  # the same for what players ask, such as "a bomb"
    against: Choice | None  # the person's own choice, or if that is the best, the runner-up
    reasons: tuple[str, ...]  # what the best choice clearly changes, compared with that one
    decimals: int
    assumptions: tuple[str, ...] = field(default=(), kw_only=True)  # about a typed position

    @property
    def is_exact(self) -> bool:
        """Whether the values are those of perfect play with all cards known."""
        return not self.choices[0].playouts

    def points(self, number: float, error: float, sign: str = "") -> str:
        interval = "" if self.is_exact else f" ± {error:.{self.decimals}f}"
        return f"{number:{sign}z.{self.decimals}f}{interval}"

    def as_json(self) -> dict[str, Any]:
        names = "seat", "choices", "hidden", "holdings", "reasons", "assumptions"
        against = self.against and self.against.label
        return {x: plain(getattr(self, x)) for x in names} | {
            "against": against,
            "exact": self.is_exact,
        }

    def spelled(self) -> str:
        """Return the choices with their points in one line."""
        worths = (
            f"{x.label} ({self.points(x.value, x.error, '+')} points"
            + (f": {self.points(x.gap, x.gap_error)} fewer)" if x.gap else ")")
            for x in self.choices
        )
        return ", ".join(worths)

    def explanation(self) -> Iterator[str]:
        """Yield lines on why the best choice is better, and on how it goes on."""
        if self.against and self.reasons:
            yield f"  why     {self.choices[0].label}, compared with {self.against.label}:"
            yield from (f"            {reason}" for reason in self.reasons)
        if line := self.choices[0].line:
            yield f"  then    {line}"

    def guesses(self) -> Iterator[str]:
        """Yield lines on what each other seat may hold, and on the cards that it probably has."""
        asked = {title: at for title, at in self.holdings.items() if any(at)}
        for number, seat in enumerate(self.scene.seats):
            if asked and number != self.seat and seat.cards:
                answers = (f"{title} {percent(at[number])}" for title, at in asked.items())
                yield f"  holds   {seat.name}: {', '.join(answers)}"
        for number, seat in enumerate(self.scene.seats):
            chances = {x: at[number] for x, at in self.hidden.items() if at[number] >= _LIKELY}
            cards = sorted(chances, key=lambda card: -chances[card])[:_MOST_NAMED]
            if listed := ", ".join(f"{card} {percent(chances[card])}" for card in cards):
                yield f"  likely  {seat.name}: {listed}"

    def __repr__(self) -> str:
        rows = [("", "exact points" if self.is_exact else "points", "behind", "agent")]
        for place, x in enumerate(self.choices):
            behind = self.points(x.gap, x.gap_error) if place else ""
            chance = "" if x.probability is None else percent(x.probability)
            rows.append((x.label, self.points(x.value, x.error, "+"), behind, chance))
        table = (f"  {line}" for line in aligned(rows))
        assumed = (f"  assumed {sentence}" for sentence in self.assumptions)
        lines = [self.scene.status, *text.known(self.scene), *self.guesses(), *assumed]
        return "\n".join(map(printable, [*lines, "", *table, "", *self.explanation()])).rstrip()


@dataclass(frozen=True, repr=False)
class Lesson(Advice):
    """The coach's findings on a decision that was made, with the choice that was played."""

    move: int  # from 1 within the round, as a replay counts
    moment: str  # such as "trick 5"
    played: Choice
    is_costly: bool  # whether another choice was better by clearly more than the error
    habit: str  # the kind of mistake, if it is costly
    topic: Hashable  # equal for the lessons of a round that repeat one mistake
    repeats: tuple[str, ...] = ()  # among the costliest: the other moments that it stands for

    @property
    def verdict(self) -> str:
        """Return in words what the move has cost."""
        if not self.played.gap:
            return "nothing: none did better"
        cost = f"{self.points(self.played.gap, self.played.gap_error)} points"
        words = (
            f"{cost} against {self.choices[0].label}{' with perfect play' if self.is_exact else ''}"
        )
        again = f", and again in {', '.join(self.repeats)}" if self.repeats else ""
        return printable(f"{words}{again}" if self.is_costly else f"nothing certain: {words}")

    def as_json(self) -> dict[str, Any]:
        own = {x: plain(getattr(self, x)) for x in ("move", "moment", "played", "habit", "repeats")}
        return own | {"costly": self.is_costly} | super().as_json()

    def __repr__(self) -> str:
        cost = f"{printable(self.played.label)} cost {self.verdict}"
        return f"{self.moment.capitalize()}: {super().__repr__()}\n\n  {cost}"


@dataclass(frozen=True)
class RoundReview:
    """The lessons of one seat in one round."""

    round: int  # from 1
    seat: int
    lessons: tuple[Lesson, ...]  # in the order of play
    result: float | None  # the seat's points; None if the round is not over

    @property
    def costliest(self) -> list[Lesson]:
        """Return the costly lessons, the worst first, with each mistake's repeats merged."""
        return costliest(self.lessons)


def costliest(lessons: Iterable[Lesson]) -> list[Lesson]:
    """Return one round's costly lessons, the worst first. The worst of a topic stands for all."""
    topics = defaultdict[Hashable, list[Lesson]](list)
    for lesson in lessons:
        if lesson.is_costly:
            topics[lesson.seat, lesson.topic].append(lesson)
    merged = []
    for alike in topics.values():
        worst = max(alike, key=lambda lesson: lesson.played.gap)
        others = dict.fromkeys(x.moment for x in alike if x.moment != worst.moment)
        merged.append(dataclasses.replace(worst, repeats=tuple(others)))
    return sorted(merged, key=lambda lesson: -lesson.played.gap)


class Habit(NamedTuple):
    """A kind of mistake that was made more than once."""

    title: str
    times: int
    cost: float  # the sum, in points


def habits(lessons: Iterable[Lesson]) -> list[Habit]:
    """Return the recurring habits among one player's `costliest` lessons, the dearest first."""
    costs = defaultdict[str, list[float]](list)
    for lesson in lessons:
        costs[lesson.habit].append(lesson.played.gap)
    found = (Habit(title, len(gaps), sum(gaps)) for title, gaps in costs.items() if gaps[1:])
    return sorted(found, key=lambda habit: -habit.cost)


def plain(value: Any) -> Any:
    """Return findings as JSON holds them. A float keeps six digits, however small it is."""
    if isinstance(value, Choice | Habit):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    return float(f"{value:.6g}") if isinstance(value, float) else value
