"""Files of an agent's arrays, which name the game that they are for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tichujax.core import Env
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

FILE_NAME = "weights.safetensors"  # in a run's folder


def file_at(path: Path) -> Path:
    """Return the path if it is a file, or else the weights file in that run's folder."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise TichujaxError(f"there are no weights at {file}")
    return file


def destination(path: str | os.PathLike[str], kind: str) -> Path:
    """Return the file for saving this kind of agent, or refuse if other data would be lost."""
    file = storage.expanded(path)
    if file.is_dir():
        raise TichujaxError(f"{file} is a folder; name a file, such as agent.safetensors")
    if not storage.may_replace(file, kind):
        raise TichujaxError(f"{file} exists and holds no {kind}: remove it, or choose another name")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def write_for_game(
    path: Path, kind: str, version: int, env: Env, tree: object, notes: Mapping[str, Any]
) -> None:
    """Save a pytree's arrays with `notes`, and with the game's id, family and version."""
    game = {"game": env.full_id, "family": env.family, "game_version": env.version}
    storage.save_arrays(path, kind, version, tree, {**game, **notes})


def read_for_game(
    path: Path, kind: str, version: int, env: Env
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return a file's arrays by name and its notes, or refuse if it is not for `env`."""
    arrays, notes = storage.load_arrays(path, kind, version)
    if notes["family"] != env.family:
        raise TichujaxError(f"{path} holds weights for {notes['game']}, not for {env.full_id}")
    if notes["game_version"] != env.version:
        raise TichujaxError(
            f"{path} holds weights for version {notes['game_version']} of {notes['game']}, "
            f"but this is version {env.version}"
        )
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise TichujaxError(f"{path} holds weights that are not finite")
    return arrays, notes
