"""The kinds of file that other programs write, by name. Each is a `notation.LogFormat`."""

import re
from typing import Any

from tichujax import catalog
from tichujax.support.errors import TichujaxError
from tichujax.support.registry import Registry


def _admit(name: str, kind: Any) -> None:
    members = ("suffix", "family", "recognises", "read")
    if lacking := [member for member in members if not hasattr(kind, member)]:
        raise TichujaxError(f"the log format {name} must define {' and '.join(lacking)}")
    if not re.fullmatch(r"\.[a-z0-9_]+", str(kind.suffix)):
        raise TichujaxError(f'the suffix of {name} must look like ".log", not {kind.suffix!r}')


LOG_FORMATS = Registry("log format", "tichujax.log_formats", catalog.LOG_FORMATS, _admit)


def register_log_format(name: str, kind: type | str) -> None:
    """Have all that reads games read this kind of file too: its class, or "module:Class"."""
    LOG_FORMATS.add(name, kind)


def log_formats(family: str | None = None) -> tuple[Any, ...]:
    """All of them, or those for the games of one family."""
    kinds = (LOG_FORMATS.get(name)() for name in LOG_FORMATS.names())
    return tuple(kind for kind in kinds if family in (None, kind.family))
