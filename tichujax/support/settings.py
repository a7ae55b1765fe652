"""Reading and checking settings: a dataclass's fields, and options as in "wizard:players=5"."""

import contextlib
import dataclasses
import math
import os
import re
import reprlib
from collections.abc import Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from tichujax.support.errors import TichujaxError

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}


@dataclasses.dataclass(frozen=True)
class Settings:
    """A dataclass that converts each field to its annotated type, or refuses the value."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked(field, getattr(self, field.name)))

    def require(self, *names: str, at_least: float, at_most: float = math.inf) -> None:
        """Refuse settings that are out of range, or not finite."""
        for name in names:
            value = getattr(self, name)
            values = value if isinstance(value, tuple) else (value,)
            if not values or not all(at_least <= v <= at_most and v != math.inf for v in values):
                span = f"at least {at_least:g}"
                span = span if at_most == math.inf else f"from {at_least:g} to {at_most:.10g}"
                raise TichujaxError(f"{flag(name)} must be {span}, not {value}")


class Default(int):
    """A whole number that is a setting's default, and so may give way to one that suits better."""


def checked(field: dataclasses.Field, value: Any) -> Any:
    """Return `value` converted to the field's type, or raise an error that names the flag."""
    try:
        return value if isinstance(value, Default) else _converted(value, field.type)
    except (TypeError, ValueError, OverflowError):
        raise TichujaxError(
            f"{flag(field.name)} must be {_in_words(field.type)}, not {reprlib.repr(value)}"
        ) from None


def _converted(value: Any, kind: Any) -> Any:
    """Return `value` as a `kind`. Raise a `TypeError` if that would change its meaning."""
    if isinstance(kind, UnionType):
        for choice in get_args(kind):
            with contextlib.suppress(TypeError):
                return _converted(value, choice)
        raise TypeError
    if kind not in _WORDS and get_origin(kind) is not tuple:
        if isinstance(kind, type) and not isinstance(value, kind):
            raise TypeError
        return value

    if hasattr(value, "tolist"):  # NumPy's and JAX's scalars and arrays
        value = value.tolist()
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    if get_origin(kind) is tuple:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list | tuple | range):
            return tuple(_converted(item, get_args(kind)[0]) for item in items)
    elif _is_convertible(value, kind):
        return kind(value)
    raise TypeError


def _is_convertible(value: Any, kind: type) -> bool:
    if kind is str:
        return isinstance(value, str)
    if kind is bool:
        return isinstance(value, int) and value in (0, 1)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and (kind is float or value == int(value))


def _in_words(kind: Any) -> str:
    if isinstance(kind, UnionType):
        return " or ".join(map(_in_words, get_args(kind)))
    if get_origin(kind) is tuple:
        return f"a list, with {_in_words(get_args(kind)[0])} for each item"
    return _WORDS.get(kind) or ("None" if kind is NoneType else f"an instance of {kind.__name__}")


def first_change(saved: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    """Describe the first setting that both have and that differs, as in "--seed 0, not 1"."""
    for name, value in saved.items():
        values = (tuple(x) if isinstance(x, list) else x for x in (value, asked.get(name, value)))
        old, new = values
        if old != new:
            return f"{flag(name)} {old}, not {new}"
    return None


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise TichujaxError(f"the seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")


def flag(name: str) -> str:
    """Return the command-line flag for a field's name."""
    return "--" + name.replace("_", "-")


_KINDS = _WORDS | {str: "a word"}  # the types that an option may have


def read_options(
    name: str, written: str, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Merge the options `written` after a name with the keywords `given`, typed as the defaults."""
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
    """Return the name followed by its options, in the form that `read_options` parses."""
    texts = (f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in options.items())
    return f"{name}:{','.join(texts)}" if options else name


def fits(value: Any, default: Any) -> bool:
    """Tell whether a value from a file has the type of an option with this default."""
    if type(default) in _KINDS:
        return type(value) is type(default) or (type(value), type(default)) == (int, float)
    return value is None or type(value) in _KINDS


def _value(name: str, option: str, text: str, default: Any) -> Any:
    """Parse `text` as the default's type, or as the first type that fits if there is no default."""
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
