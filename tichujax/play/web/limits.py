"""The limits of one server, which the manual lists too, and the checks of what a page sends."""

import json
from collections.abc import Collection
from typing import Any

from tichujax.core.notation import quote
from tichujax.records.jsonl import field_of
from tichujax.support.errors import TichujaxError, printable

NAME = 40  # characters
MESSAGE = 16 * 2**10  # bytes, from a page to its table or to the lobby
UPLOAD = 2**20  # bytes
UPLOADED_ROUNDS = 100
PAGES_AT_A_SEAT = 4
OPEN_TABLES = 100  # in memory; one that nobody sits at makes room for another
STORED_TABLES = 2_000
GAMES_AT_A_TABLE = 500
WAITING_FOR_THE_COACH = 4  # requests
CONNECTIONS = 1_000


def parsed(text: str | bytes) -> Any:
    if len(text) > MESSAGE:
        raise TichujaxError(f"a message may take {MESSAGE:,} bytes")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise TichujaxError("the message is not JSON") from None


def one_of(fields: Any, name: str, allowed: Collection[str]) -> str:
    if (value := field_of(fields, name, str)) not in allowed:
        raise TichujaxError(f"the {name} {quote(value)} is none of {', '.join(allowed)}")
    return value


def name_in(fields: Any) -> str:
    """Return the person's name in a message. It may be empty."""
    name = printable(field_of(fields, "name", str).strip())
    if len(name) > NAME:
        raise TichujaxError(f"a name may have {NAME} characters")
    return name
