"""Reading a learner's settings from a TOML file, or from JSON such as a run's config.json."""

import dataclasses
import difflib
import json
import os
import reprlib
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from tichujax import catalog
from tichujax.core import Env
from tichujax.learn.learner import Config
from tichujax.learn.own_code import check_asked
from tichujax.learn.run import migrations
from tichujax.learn.run.folder import RunFolder
from tichujax.records.decoding import lines_of
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import checked

C = TypeVar("C", bound=Config)

_MOST_BYTES = 2**20


def load_config(kind: type[C], path: str | os.PathLike[str], **changes: Any) -> C:
    """Return a `kind`, such as `PPOConfig`, from a file or a run's folder.

    The keywords in `changes` override the file.
    """
    settings = read_settings(kind, path, changes.get("game"))
    check_asked(settings, path, given=changes)
    return kind(**settings | changes)


def recipes() -> dict[str, Path]:
    """Return the files of settings that ship with the package, by name."""
    return {file.stem: file for file in sorted(catalog.GAMES_FOLDER.glob("*/recipes/*.toml"))}


def read_settings(
    kind: type[Config], path: str | os.PathLike[str], game: str | Env | None = None
) -> dict[str, Any]:
    """Return the file's settings, each with its field's type. `game` overrides the file's game."""
    file = storage.expanded(path)
    if not file.exists():
        file = recipes().get(os.fspath(path), file)
    file = RunFolder(file).config_file if file.is_dir() and os.fspath(path) else file
    found = _parsed(file)
    if (learner := found.pop("learner", kind.name)) != kind.name:
        raise TichujaxError(f"{file} is for {reprlib.repr(learner)}, not for {kind.name}")
    if "format_version" in found:
        if game is not None:
            found.pop("game_class", None)
        try:
            found = RunFolder.settings_in(found, file, kind, None)
        except (ValueError, OverflowError) as error:  # a count that is not finite
            raise TichujaxError(f"{file}: {error}") from None

    fields, settings = {field.name: field for field in dataclasses.fields(kind)}, {}
    for key, value in migrations.run_settings(found).items():
        name = key.strip().lstrip("-").replace("-", "_")
        if name not in fields:
            raise TichujaxError(f"{file}: {_unknown(kind, name, value)}")
        if name in settings:
            raise TichujaxError(f"{file} sets {name} twice")
        try:
            settings[name] = checked(fields[name], value)
        except TichujaxError as error:
            raise TichujaxError(f"{file}: {error}") from None
    return settings


def _parsed(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise TichujaxError(
            f"there is no file of settings at {file}; the recipes are {', '.join(recipes())}"
        )
    if file.stat().st_size > _MOST_BYTES:
        raise TichujaxError(f"{file} is over 1 MB, and so no file of settings")
    form = "text"
    try:
        with file.open("rb") as stream:
            text = "\n".join(line for _, line in lines_of(stream))
        form = "JSON" if text.lstrip().startswith("{") else "TOML"
        if form == "TOML":
            return tomllib.loads(text)
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (TichujaxError, ValueError, RecursionError) as error:
        raise TichujaxError(f"{file} cannot be read as {form}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"it sets {twice[0]} twice")
    return dict(pairs)


def _unknown(kind: type[Config], name: str, value: object) -> str:
    """Return the error message for a key that is not a setting."""
    if isinstance(value, dict):
        return f"settings stand at the top, not in a table such as [{name}]"
    problem = f"{kind.name} has no setting {reprlib.repr(name)}"
    if name in ("out", "resume", "overwrite", "tensorboard", "import"):
        return f"{problem}; give --{name} on the command line"
    names = [field.name for field in dataclasses.fields(kind)]
    close = difflib.get_close_matches(name.lower(), names, 1)
    return problem + (f"; did you mean {close[0]}?" if close else "")
