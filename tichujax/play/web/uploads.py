"""The rounds of a log or a record that a page has sent. Nothing of it is kept."""

import io
import itertools
from typing import Any

from tichujax.core.notation import Damage, Script, log_formats
from tichujax.pictures.scene import seat_names
from tichujax.play.web import limits
from tichujax.play.web.menu import Menu
from tichujax.records.decoding import lines_of
from tichujax.records.jsonl import JsonLines
from tichujax.records.judging import Confirmed, Place, confirmed, verdicts
from tichujax.records.sections import rounds_in
from tichujax.support.errors import TichujaxError

_FILE = "the file"


def contents(upload: bytes) -> list[dict[str, Any]]:
    """For each round: who played and whose game it was, or else what is wrong with it."""
    return [_entry(item) for item in _rounds(upload)]


def round_of(upload: bytes, number: int, menu: Menu) -> Confirmed:
    """Counted from 1. Only a game on the menu reaches the engine."""
    if not 1 <= number <= len(rounds := _rounds(upload)):
        raise TichujaxError(f"{_FILE} has no round {number}: its last is {len(rounds)}")
    if isinstance(item := rounds[number - 1], Script):
        menu.name_of(item.env)
    return next(confirmed(verdicts([(Place(_FILE, 0, number), item)])))


def _rounds(upload: bytes) -> list[Script | Damage]:
    formats: list[Any] = [JsonLines(), *log_formats()]
    found = rounds_in(lines_of(io.BytesIO(upload)), formats)
    try:
        rounds = list(itertools.islice(found, limits.UPLOADED_ROUNDS + 1))
    except TichujaxError as error:
        raise TichujaxError(f"{_FILE}: {error}") from None
    if len(rounds) > limits.UPLOADED_ROUNDS:
        raise TichujaxError(f"an upload may have {limits.UPLOADED_ROUNDS} rounds at most")
    return rounds


def _entry(item: Script | Damage) -> dict[str, Any]:
    if isinstance(item, Damage):
        return {"damage": f"line {item.line}: " * bool(item.line) + item.reason}
    names, person = seat_names(item.players, item.env.num_players), item.notes.get("person")
    return {"names": names, "seat": person if type(person) is int else 0}
