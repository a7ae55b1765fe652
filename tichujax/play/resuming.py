"""What a resumed game takes from its record. Nothing that it names is run, imported or opened."""

import dataclasses
import random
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


def with_later_deals(record: Record, seed: int) -> Record:
    """Give a match the key for its later deals, drawn from the seed, if the record has none.

    A log holds no key, and without one every match would go on with the same deals.
    """
    if not record.env.has_rounds or not record.rounds or "key" in record.rounds[-1].deal:
        return record
    *earlier, last = record.rounds
    generator = random.Random(f"{seed} {len(earlier)}")
    deal = {**last.deal, "key": [generator.getrandbits(32) for _ in range(2)]}
    try:
        record.env.notation.read_deal(deal)
    except TichujaxError:  # this game's deals take no key
        return record
    return dataclasses.replace(record, rounds=(*earlier, dataclasses.replace(last, deal=deal)))
