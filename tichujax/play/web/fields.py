"""Parse and validate the JSON that a page sends."""

import json
from collections.abc import Collection
from typing import Any

from tichujax.core.notation import quote
from tichujax.play.web import limits
from tichujax.records.jsonl import field_of
from tichujax.support.errors import TichujaxError, printable


def parsed(text: str | bytes) -> Any:
    if len(text) > limits.MESSAGE:
        raise TichujaxError(f"a message may take {limits.MESSAGE:,} bytes")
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
    if len(name) > limits.NAME:
        raise TichujaxError(f"a name may have {limits.NAME} characters")
    return name
