"""Spots in a JSON file."""

import difflib
import io
import json
import os
from collections import Counter
from typing import Any

from tichujax.core.notation import quote
from tichujax.records.decoding import lines_of
from tichujax.solve.spots.spot import Spot, naming
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

VERSION = 1
_MOST_BYTES = 2**25
_NEEDED = ("board", "pot", "stack", "ranges", "bets", "raises")
_FIELDS = (*_NEEDED, "so_far", "name")


def read_spots(path: str | os.PathLike[str]) -> list[Spot]:
    """From {"spots": [...]}, from such a list, or from one spot. Raises if any is impossible."""
    file = storage.expanded(path)
    with file.open("rb") as stream, naming(str(file)):
        content = _parsed(stream.read(_MOST_BYTES + 1))
    if isinstance(content, dict):
        storage.check_version(file, content.get("version", VERSION), VERSION)
        content = content.get("spots", [content] * any(name in content for name in _NEEDED))
    with naming(str(file)):
        if not isinstance(content, list) or not content:
            raise TichujaxError('it holds no spot: write {"spots": [{"board": ...}]}')
        return [_spot(fields, number) for number, fields in enumerate(content, 1)]


def _parsed(content: bytes) -> Any:
    if len(content) > _MOST_BYTES:
        raise TichujaxError(f"a file of spots may take {_MOST_BYTES >> 20} MB")
    text = "\n".join(line for _, line in lines_of(io.BytesIO(content)))
    try:
        return json.loads(text, object_pairs_hook=_once_each)
    except TichujaxError:
        raise
    except (ValueError, RecursionError) as error:
        raise TichujaxError(f"it is not JSON: {error}") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        ((twice, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise TichujaxError(f"{quote(twice)} is given twice in one object")
    return fields


def _spot(fields: Any, number: int) -> Spot:
    """Other fields are the user's own, unless they look like a slip for one of ours."""
    if not isinstance(fields, dict):
        raise TichujaxError(f"spot {number} must be an object, not {quote(fields)}")
    name = str(number if fields.get("name") in (None, "") else fields["name"])
    with naming(f"spot {quote(name)}"):
        absent = [field for field in _FIELDS if field not in fields]
        for other in (field for field in fields if field not in _FIELDS):
            if meant := difflib.get_close_matches(other.lower(), absent, 1, 0.8):
                raise TichujaxError(f"it has {quote(other)}: did you mean {meant[0]!r}?")
        if missing := [field for field in _NEEDED if field in absent]:
            raise TichujaxError(f"it has no {' and no '.join(missing)}")
    notes = {field: value for field, value in fields.items() if field not in _FIELDS}
    given: Any = {x: fields[x] for x in _FIELDS if x in fields} | {"name": name}
    return Spot(**given, notes=notes)
