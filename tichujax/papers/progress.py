"""An experiment's intermediate results, kept in a file so that it can resume after a stop."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError

T = TypeVar("T")

FILE_NAME = "progress.safetensors"
_VERSION = 1


class Progress:
    """The state of an experiment's stages. Each is a pytree of arrays, saved after every step."""

    def __init__(
        self, folder: Path, name: str, settings: dict[str, Any], say: Callable[[str], None]
    ) -> None:
        self.file, self.format, self.say = folder / FILE_NAME, _format(name), say
        self.settings = settings
        self.arrays: dict[str, np.ndarray] = {}
        self.steps: dict[str, int] = {}  # how many steps of each stage are done
        self.finished = self.on_disk = False

    @classmethod
    def read(cls, folder: Path, name: str, say: Callable[[str], None]) -> "Progress":
        """Return the progress that the command `name` has saved in this folder."""
        if not (file := folder / FILE_NAME).is_file():
            raise TichujaxError(f"there is no {name} experiment to resume in {folder}")
        arrays, notes = storage.load_arrays(file, _format(name), _VERSION)
        progress = cls(folder, name, notes["settings"], say)
        progress.arrays, progress.steps = arrays, notes["steps"]
        progress.finished, progress.on_disk = notes["finished"], True
        return progress

    def repeat(self, stage: str, start: T, steps: int, step: Callable[[int, T], T]) -> T:
        """Apply `step(number, value)` to `start` for each number from 1 to `steps`.

        Steps that were saved earlier are skipped. A step may change the shapes of the value's
        arrays, but not its structure.
        """
        names = list(storage.named_leaves({stage: start}))

        def kept() -> T:
            if stage not in self.steps:
                return start
            return jax.tree.unflatten(jax.tree.structure(start), map(self.arrays.get, names))

        for number in range(self.steps.get(stage, 0) + 1, steps + 1):
            leaves = jax.tree.leaves(step(number, kept()))
            self.arrays.update(zip(names, map(np.asarray, leaves), strict=True))
            self.steps[stage] = number
            try:
                self._write(self.file, self.arrays, finished=False)
                self.on_disk = True
            except OSError as error:
                self.say(f"warning: {storage.complaint(error)}; the next save tries again")
        return kept()

    def once(self, stage: str, like: T, work: Callable[[], T]) -> T:
        """Return the saved result of `work`, or compute it. It has the structure of `like`."""
        return self.repeat(stage, like, 1, lambda *_: work())

    def write_finished(self, folder: Path) -> None:
        """Mark the experiment as finished in `folder`, and keep only its settings."""
        self._write(folder / FILE_NAME, {}, finished=True)

    def _write(self, file: Path, arrays: dict[str, np.ndarray], finished: bool) -> None:
        notes = {"settings": self.settings, "steps": self.steps, "finished": finished}
        storage.save_arrays(file, self.format, _VERSION, arrays, notes)


def has_progress(folder: Path, name: str) -> bool:
    """Return whether the folder holds a progress file of the command `name`."""
    return storage.holds(folder / FILE_NAME, _format(name))


def latest(name: str) -> Path:
    """Return the folder under runs/ in which the command `name` has saved most recently."""
    folders.recover(*storage.RUNS.glob("*/"))
    found = [f for f in storage.RUNS.glob(f"*/{FILE_NAME}") if has_progress(f.parent, name)]
    if not found:
        raise TichujaxError(f"there is no {name} experiment in runs/ to resume; name it with --out")
    return max(found, key=lambda file: file.stat().st_mtime).parent


def _format(name: str) -> str:
    return f"{name} progress"
