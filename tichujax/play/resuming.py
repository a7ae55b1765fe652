"""Who sat where in a recorded game. Nothing that a record names is started, imported or opened."""

import re

from tichujax.core.notation import quote
from tichujax.records import Record
from tichujax.support.errors import TichujaxError

_BUILT_IN = re.compile(r"(random|rule|pretrained(-v[0-9]{1,3})?)(\+search)?")


def noted(record: Record, name: str, below: int) -> int | None:
    """A whole number among the record's notes."""
    number = record.notes.get(name)
    return number if type(number) is int and 0 <= number < below else None


def built_in_agents(record: Record, seats: list[int]) -> list[str]:
    """The agents in these seats, if all of them come with the package."""
    names = [record.players[seat] if record.players else "pretrained" for seat in seats]
    for seat, name in zip(seats, names, strict=True):
        if not _BUILT_IN.fullmatch(name):
            raise TichujaxError(
                f"the record has {quote(name)} in seat {seat}, which is no built-in agent: "
                "name the opponents yourself"
            )
    return names
