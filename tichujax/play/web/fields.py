"""Parse and validate the JSON that a page sends."""

import json
from collections.abc import Collection
from typing import Any, TypeVar

from tichujax.core.notation import quote
from tichujax.play.web import limits
from tichujax.support.errors import TichujaxError, printable

T = TypeVar("T")

_KINDS = {int: "a whole number", str: "a text", list: "a list", dict: "an object"}


def parsed(text: str | bytes) -> Any:
    if len(text) > limits.MESSAGE:
        raise TichujaxError(f"a message may take {limits.MESSAGE:,} bytes")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise TichujaxError("the message is not JSON") from None


def field(fields: Any, name: str, kind: type[T]) -> T:
    value = fields.get(name) if isinstance(fields, dict) else None
    if type(value) is not kind:
        raise TichujaxError(f"the field {name!r} must be {_KINDS[kind]}")
    return value


def one_of(fields: Any, name: str, allowed: Collection[str]) -> str:
    if (value := field(fields, name, str)) not in allowed:
        raise TichujaxError(f"the {name} {quote(value)} is none of {', '.join(allowed)}")
    return value


def texts(fields: Any, name: str) -> list[str]:
    values = field(fields, name, list)
    if not all(type(value) is str for value in values):
        raise TichujaxError(f"the field {name!r} must be a list of texts")
    return values


def name_in(fields: Any) -> str:
    """Return the person's name in a message. It may be empty."""
    name = printable(field(fields, "name", str).strip())
    if len(name) > limits.NAME:
        raise TichujaxError(f"a name may have {limits.NAME} characters")
    return name
