"""Options that follow a name, as in "wizard:players=5,round=3"."""

import contextlib
import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

from tichujax.support.errors import TichujaxError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a word"}


def read_options(
    name: str, written: str, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Those that are `written` and those `given` as keywords, each of its default's kind."""
    texts: dict[str, str] = {}
    for item in written.split(",") if written else ():
        if not (match := re.fullmatch(r" *(\w+) *= *([^\s=]{1,60}) *", item)):
            raise TichujaxError(f"write an option of {name} as name=value, not {item!r}")
        if match[1] in texts or match[1] in given:
            raise TichujaxError(f"the option {match[1]} is given twice")
        texts[match[1]] = match[2]
    if unknown := [option for option in (*given, *texts) if option not in defaults]:
        raise TichujaxError(
            f"{name} has no option {unknown[0]!r}; its options: {', '.join(defaults) or 'none'}"
        )
    read = {option: _value(name, option, text, defaults[option]) for option, text in texts.items()}
    return read | {option: _widened(value, defaults[option]) for option, value in given.items()}


def write_options(name: str, options: Mapping[str, Any]) -> str:
    """The reverse of `read_options`, with the name in front."""
    texts = (f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in options.items())
    return f"{name}:{','.join(texts)}" if options else name


def fits(value: Any, default: Any) -> bool:
    """Whether a value from a file is of the kind that an option with this default takes."""
    if type(default) in _KINDS:
        return type(value) is type(default) or (type(value), type(default)) == (int, float)
    return value is None or type(value) in _KINDS


def _value(name: str, option: str, text: str, default: Any) -> Any:
    """Without a telling default, the first kind that fits."""
    for kind in [type(default)] if type(default) in _KINDS else _KINDS:
        with contextlib.suppress(KeyError, ValueError):
            value = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
            if kind is not float or math.isfinite(value):
                return value
    form, given = "name=true" if kind is bool else "name=number", f"{option}={text}"
    raise TichujaxError(
        f"the option {option} of {name} is {_KINDS[kind]}: write {form}, not {given!r}"
    )


def _widened(value: Any, default: Any) -> Any:
    whole_for_float = type(default) is float and isinstance(value, Real)
    return float(value) if whole_for_float and not isinstance(value, bool) else value
