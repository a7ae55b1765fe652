"""The score sheet: each round's points, and the parts that they are made of."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from rich.cells import cell_len

from tichujax.core.dialogue import Dialogue
from tichujax.play.rounds import LiveRound

Rows: TypeAlias = Mapping[str, Sequence[float]]  # by title: a number for each team


class Sheet:
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._parts: dict[LiveRound, Rows] = {}

    @property
    def columns(self) -> list[str]:
        names = self._dialogue.names
        return [" and ".join(names[seat] for seat in team) for team in self._dialogue.teams]

    def parts(self, played: LiveRound) -> Rows:
        """Of a round that is over. Those in which nobody has points are left out."""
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
        """For each round that is over."""
        return [self.total(list(self.parts(played).values())) for played in rounds if played.over]

    def total(self, rows: Sequence[Sequence[float]]) -> list[float]:
        return np.sum([[0.0] * len(self._dialogue.teams), *rows], 0).tolist()

    def text_of_round(self, played: LiveRound) -> str:
        return self._text(self.parts(played))

    def text(self, rounds: Sequence[LiveRound]) -> str:
        return self._text({f"Round {n}": row for n, row in enumerate(self.scores(rounds), 1)})

    def _text(self, rows: Rows) -> str:
        numbers = {**rows, "Total": self.total(list(rows.values()))}
        cells = [["", *self.columns], *([t, *map(_written, row)] for t, row in numbers.items())]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

        def line(title: str, *rest: str) -> str:
            pairs = zip(rest, widths[1:], strict=True)
            return title.ljust(widths[0]) + "".join(
                " " * (w + 3 - cell_len(x)) + x for x, w in pairs
            )

        return "\n".join(line(*row) for row in cells)


def _written(points: float) -> str:
    return f"{points + 0:g}"  # without the sign of a negative zero
