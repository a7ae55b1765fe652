"""Registries of classes by name. A name in a stored file leads to code only through one."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Collection, Mapping
from importlib import metadata
from types import ModuleType
from typing import Any

from tichujax.support.errors import TichujaxError

_PATH = re.compile(r"\w[\w.]*:\w+")


class Registry:
    """Maps names to classes: built-in ones, added ones, and the entry points in `group`.

    An entry is a class or "module:Class", which is imported when it is first asked for.
    `admit(name, kind)` sees each class once, and may refuse it. If `reserved` lists some of the
    built-in names, a user's class may take any of the others.
    """

    def __init__(
        self,
        noun: str,
        group: str,
        ours: Mapping[str, str],
        admit: Callable[[str, Any], None] = lambda name, kind: None,
        reserved: Collection[str] | None = None,
    ) -> None:
        self.noun, self.group, self.admit = noun, group, admit
        self.entries: dict[str, Any] = dict(ours)
        self._yielding = set() if reserved is None else set(ours) - set(reserved)

    def add(self, name: str, kind: type | str) -> None:
        """Register a class. It may replace its namesake, as when a notebook's cell runs again."""
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
            raise TichujaxError(f"a {self.noun}'s name is one word, such as my_1, not {name!r}")
        if not (isinstance(kind, type) or (isinstance(kind, str) and _PATH.fullmatch(kind))):
            raise TichujaxError(
                f'register a {self.noun} as a class or "module:Class", not {kind!r}'
            )
        taken = kind if self._is_free(name) else self.entries[name]
        if path_of(taken) != path_of(kind) and self.get(name) is not _loaded(kind):
            raise TichujaxError(f"the name {name!r} is taken by the {self.noun} {path_of(taken)}")
        if isinstance(kind, type):
            self.admit(name, kind)
        self.entries[name] = kind

    def offer(self, name: str, kind: type) -> None:
        """Add a class under a further name, unless that one is taken."""
        if name not in self.entries or (self._is_free(name) and not _is_ours(kind)):
            self.entries[name] = kind

    def names(self) -> tuple[str, ...]:
        """Return all names, including those that installed packages offer."""
        return tuple(self.entries | self._installed())

    def get(self, name: str) -> Any:
        """Return the class of this name, and import it if need be."""
        kind = self.entries.get(name)
        if self._is_free(name) and not isinstance(kind, type):
            kind = self._installed().get(name, kind)
        if kind is None:
            raise TichujaxError(
                f"unknown {self.noun} {name!r}; choose from {', '.join(self.names())}, or "
                "register it first (on the command line, with --import MODULE)"
            )
        if isinstance(kind, str):
            self.admit(name, kind := _loaded(kind))
            self.entries[name] = kind
        return kind

    def name_of(self, kind: type) -> str | None:
        """Return the first name under which exactly this class is registered."""
        entries = self.entries | self._installed()
        return next((n for n, entry in entries.items() if path_of(entry) == path_of(kind)), None)

    def _installed(self) -> dict[str, str]:
        points = metadata.entry_points(group=self.group)
        return {point.name: point.value for point in points if self._is_free(point.name)}

    def _is_free(self, name: str) -> bool:
        return name not in self.entries or (name in self._yielding and _is_ours(self.entries[name]))


def _is_ours(kind: type | str) -> bool:
    return path_of(kind).startswith("tichujax.")


def path_of(kind: type | str) -> str:
    """Return "module:Class" for a class."""
    return kind if isinstance(kind, str) else f"{kind.__module__}:{kind.__qualname__}"


def import_outside(module: str) -> ModuleType:
    """Import a user's module, also from the current folder, as `python -m` would."""
    if not re.fullmatch(r"\w[\w.-]*", module):
        raise TichujaxError(f"name a module as Python imports it, such as my_games, not {module!r}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TichujaxError(f"cannot import {module}: {error}") from None


def _loaded(kind: type | str) -> Any:
    if not isinstance(kind, str):
        return kind
    module, _, name = kind.partition(":")
    if not hasattr(found := import_outside(module), name):
        raise TichujaxError(f"cannot load {kind}: {module} has no {name!r}")
    return getattr(found, name)
