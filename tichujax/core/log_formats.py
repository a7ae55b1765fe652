"""The kinds of file that other programs write, by name. Each is a `notation.LogFormat`."""

from typing import Any

from tichujax.support.registry import Registry

LOG_FORMATS = Registry(
    "log format",
    "tichujax.log_formats",
    {
        "tch": "tichujax.games.tichu.logs:Tch",
        "card_play": "tichujax.games.tichu.logs:CardPlay",
    },
)


def log_formats(family: str | None = None) -> tuple[Any, ...]:
    """All of them, or those for the games of one family."""
    kinds = (LOG_FORMATS.get(name)() for name in LOG_FORMATS.names())
    return tuple(kind for kind in kinds if family in (None, kind.family))
