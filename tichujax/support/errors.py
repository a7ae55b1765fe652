"""The error that the command line shows as one line, without a traceback."""

import unicodedata
from importlib.util import find_spec

_JOINERS = "\u200c\u200d\u2060"  # Persian, Indic scripts and emoji are spelled with them


class TichujaxError(ValueError):
    """The input cannot be used, or a run cannot go on. The message names the cause."""


def require_extra(extra: str, module: str | None = None) -> None:
    """Refuse to go on without an extra of the package, whose `module` is by default its name."""
    if not find_spec(module or extra):
        raise TichujaxError(f'this needs an extra: in a clone, pip install ".[{extra}]"')


def printable(text: object) -> str:
    """Escape the control characters in a user's text, so that a terminal only shows it."""
    return "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in str(text))


def _is_harmless(character: str) -> bool:
    is_space = unicodedata.category(character) == "Zs"
    return character.isprintable() or is_space or character in _JOINERS
