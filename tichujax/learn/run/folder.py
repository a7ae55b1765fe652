"""A run's folder: its files, and saving to and restoring from them.

Of several processes that train as one, all may read the folder, and only the leader writes.
"""

import contextlib
import dataclasses
import json
import os
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tichujax import __version__, catalog
from tichujax.agents import files
from tichujax.agents.networks.contract import architecture_of
from tichujax.agents.policy import architecture_in, notes_on, write_weights
from tichujax.compute import hosts
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.learn.learner import POOL, Config, Learner, Metrics
from tichujax.learn.run import migrations, reporting
from tichujax.learn.run.memory import check_fits
from tichujax.learn.run.reporting import Log, draw_curve, draw_events, read_history
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import first_change

_VERSION = 2  # of the folder: config.json, metrics.jsonl and the checkpoint
_OF_POOL = r"(\d+|weights)\.safetensors|table\.(json|png)"


@dataclass
class Counters:
    """The counts of how far a run has come."""

    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0  # spent in the learner's iterations, after the first


class RunFolder:
    """The paths of a run's files, with the methods that read and write them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.json"
        self.metrics_file = path / "metrics.jsonl"
        self.checkpoint_file = path / "checkpoint.safetensors"
        self.weights_file = path / files.FILE_NAME
        self.curve_file = path / "curve.png"
        self.events_file = path / "events.png"
        self.board_folder = path / "tensorboard"

    @classmethod
    def latest(cls, kind: type[Config]) -> "RunFolder":
        """Return the run of this learner under `runs/` that was written to last."""
        learner = f'"learner": "{kind.name}"'.encode()
        folders.recover(*storage.RUNS.glob("*/"))
        configs = storage.RUNS.glob("*/config.json")
        runs = [cls(file.parent) for file in configs if learner in storage.start_of(file)]
        if not runs:
            raise TichujaxError(
                f"there is no {kind.name} run in runs/ to resume; name it with --out"
            )
        return max(runs, key=lambda run: max(file.lstat().st_mtime for file in run.files()))

    # Telling a run's files from the user's own

    def files(self) -> list[Path]:
        """Return the existing files that have the name of a run's file."""
        named = [*self.named_files(), *reporting.event_files(self.board_folder)]
        named += (x for x in self.path.glob(f"{POOL}/*") if re.fullmatch(_OF_POOL, x.name))
        return [file for file in named if os.path.lexists(file)]

    def named_files(self) -> list[Path]:
        results = self.weights_file, self.metrics_file, self.curve_file, self.events_file
        return [self.config_file, self.checkpoint_file, *results]

    def check_free(self, overwrite: bool) -> None:
        """Refuse a folder that a new run may not write into."""
        folders.recover(self.path)
        self.check_no_foreign_file()
        if self.files() and not overwrite:
            raise TichujaxError(
                f"{self.path} already holds a run: continue it with --resume, replace it with "
                "--overwrite, or choose another --out"
            )

    def check_no_foreign_file(self) -> None:
        """Refuse a folder in which a user's own file has the name of a run's file."""
        is_run = self._has_config() or storage.holds(self.checkpoint_file, "checkpoint")
        for file in self.files():
            if not (is_run and file.is_file() and self._could_be_own(file)):
                raise TichujaxError(
                    f"{file} is not a run's file, and a run would replace it: move it away, or "
                    "choose another --out"
                )

    def _has_config(self) -> bool:
        start = storage.start_of(self.config_file)
        return b'"format_version"' in start and bool(re.search(rb'"tichujax"\s*:\s*"', start))

    def _could_be_own(self, file: Path) -> bool:
        if not (start := storage.start_of(file).strip(b"\0 \r\n")):  # as after a power cut
            return True
        if file.parent == self.path / POOL:
            return storage.holds(file.with_name(files.FILE_NAME), POOL)
        if file == self.config_file:
            return self._has_config()
        if file == self.metrics_file:
            first_words = b'{"iteration": '
            return first_words.startswith(start) or b'"iteration"' in start
        return file.suffix != ".safetensors" or storage.holds(file, file.stem)

    # Settings

    def write_config(self, config: Config) -> None:
        header = {"format_version": _VERSION, "tichujax": __version__, "learner": config.name}
        if isinstance(config.game, Env):  # its id may also be that of a game it descends from
            header["game_class"] = type(config.game).__name__
        text = (json.dumps(header | config.settings(), indent=2) + "\n").encode()
        if storage.start_of(self.config_file) != text:
            storage.write_whole(self.config_file, text)

    def read_config(self, kind: type[Config] | None = None, game: Env | None = None) -> Config:
        """Return the run's config, which must be of `kind` if that is given.

        `game` is for a run on a game that is not registered.
        """
        folders.recover(self.path)
        if not self.config_file.is_file():
            raise TichujaxError(f"there is no run to resume in {self.path}")
        try:
            settings = dict(json.loads(self.config_file.read_bytes()))
            name = settings.pop("learner")
            if kind is None and name in catalog.LEARNERS:
                kind = pkgutil.resolve_name(catalog.LEARNERS[name][0])
            if kind is not None and kind.name == name:
                return kind(**self.settings_in(settings, self.config_file, kind, game))
            storage.check_version(self.config_file, settings["format_version"], _VERSION)
        except TichujaxError:
            raise
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise TichujaxError(
                f"{self.config_file} is damaged, or is not a run's: {error!r}"
            ) from None
        wanted = kind.name if kind else " or ".join(catalog.LEARNERS)
        raise TichujaxError(f"{self.path} holds a run of {name}, not of {wanted}")

    @staticmethod
    def settings_in(
        stored: dict[str, Any], file: Path, kind: type[Config], game: Env | None
    ) -> dict[str, Any]:
        """Return the fields of `kind` from a stored config, less the learner's name."""
        settings = {name: value for name, value in stored.items() if name != "tichujax"}
        storage.check_version(file, settings.pop("format_version"), _VERSION)
        if game_class := settings.pop("game_class", None):
            settings["game"] = _game(settings.get("game", ""), game_class, game, file.parent)
        return migrations.stored_config(kind, settings)

    # The checkpoint

    def write_checkpoint(self, carry: Any, counters: Counters, notes: dict[str, Any]) -> None:
        notes = notes | {"position": dataclasses.asdict(counters)}
        storage.save_arrays(self.checkpoint_file, "checkpoint", _VERSION, carry, notes)

    def read_checkpoint(self) -> tuple[dict[str, Any], Counters, dict[str, Any]]:
        """Return the carry's arrays by path, the counters and the notes, all migrated."""
        arrays, notes = storage.load_arrays(self.checkpoint_file, "checkpoint", _VERSION)
        arrays = migrations.checkpoint_arrays(arrays, notes["format_version"])
        return arrays, Counters(**notes["position"]), migrations.checkpoint_notes(notes)


def _game(full_id: str, game_class: str, given: Env | None, folder: Path) -> Env:
    """Return the game that was given as an object, if its id and class are as they were stored."""
    with contextlib.suppress(TichujaxError):
        env = inner_game(make(given or full_id))
        if (env.full_id, type(env).__name__) == (full_id, game_class):
            return env
    raise TichujaxError(
        f"{folder} was trained on {full_id}, of the class {game_class}: register that "
        "under this id, or resume from Python with game=..."
    )


class Start(NamedTuple):
    """The state from which a process starts or resumes a run."""

    carry: Any  # on the host
    counters: Counters
    history: list[Metrics]
    is_new: bool


def new_start(learner: Learner, folder: RunFolder) -> Start:
    """Return the start of a new run."""
    folder.check_no_foreign_file()
    check_fits(learner)
    carry = learner.start(learner.initial_network(), learner.architecture)
    return Start(hosts.gathered(carry), Counters(), [], is_new=True)


def restored_start(learner: Learner, folder: RunFolder) -> Start:
    """Return the start from the folder's checkpoint, which must belong to this config."""
    arrays, counters, notes = folder.read_checkpoint()
    folder.check_no_foreign_file()
    env, history = learner.env, read_history(folder.metrics_file, counters.iteration)
    if (found := notes["game_version"]) != env.version:
        raise TichujaxError(
            f"{folder.path} was trained on version {found} of {env.id}, "
            f"but this is version {env.version}"
        )
    stray = f"{folder.checkpoint_file} is another run's"
    if change := first_change(notes["settings"], learner.config.identity()):
        raise TichujaxError(f"{stray}: it was made with {change} as in config.json")
    if any(e["iteration"] == counters.iteration and e["steps"] != counters.steps for e in history):
        raise TichujaxError(f"{stray}: metrics.jsonl has other steps for its iteration")
    template = check_fits(learner, architecture_in(notes))
    carry = learner.restore(template, arrays, folder.checkpoint_file)
    return Start(carry, counters, history, is_new=False)


@dataclass
class Saver:
    """Writes a run's files in the leading process. Until the last save, a failure only warns."""

    learner: Learner
    folder: RunFolder
    log: Log
    warn: Callable[[str], None]

    def first_save(self, start: Start) -> None:
        """Make the first change to the folder. An old run is replaced whole or not at all."""
        folder = self.folder

        def replace() -> None:
            with folders.replacing(folder.path, folder.files()) as path:
                draft = RunFolder(path)
                draft.write_config(self.learner.config)
                self._write_checkpoint(draft, start.carry, start.counters)
                write_weights(draft.weights_file, self.learner.agent(start.carry))

        folder.check_no_foreign_file()
        folders.sweep(folder.path, (file.name for file in folder.named_files()))
        if start.is_new:
            folders.insist(replace, f"{folder.path} is left as it was")
        elif lost := start.counters.iteration - len(start.history):
            loss = f"{folder.metrics_file} has lost {lost:,} lines"
            self.warn(f"{loss}; the run goes on without them")
        self._attempt(self._write_log_and_config)

    def save(self, carry: Any, counters: Counters, is_last: bool) -> None:
        """Write the log, the checkpoint and the weights, and with the last save also the plots."""

        def write() -> None:
            try:
                self._write_log_and_config()
            finally:  # a failure to write the log or the config must not cost a checkpoint
                self._write_checkpoint(self.folder, carry, counters)
                write_weights(self.folder.weights_file, self.learner.agent(carry))
                self.learner.write_more(carry, self.folder.path)

        if is_last:
            advice = f"once that is mended, --resume {self.folder.path} goes on from the last save"
            folders.insist(write, advice)
            self._attempt(self._draw, "--resume draws the plots again")
        else:
            self._attempt(write)

    def _attempt(self, write: Callable[[], None], then: str = "the next save tries again") -> None:
        try:
            write()
        except OSError as error:
            self.warn(f"{storage.complaint(error)}; {then}")

    def _write_log_and_config(self) -> None:
        self.log.save()
        self.folder.write_config(self.learner.config)

    def _write_checkpoint(self, folder: RunFolder, carry: Any, counters: Counters) -> None:
        learner = self.learner
        notes = {"game_version": learner.env.version, "settings": learner.config.identity()}
        notes |= notes_on(architecture_of(learner.network(carry)))
        folder.write_checkpoint(carry, counters, notes)

    def _draw(self) -> None:
        history, learner = self.log.history, self.learner
        title = f"{learner.config.name} on {learner.env.full_id}"
        if history:
            draw_curve(self.folder.curve_file, history, title)
            if history[-1].get("events"):
                draw_events(self.folder.events_file, {title: history})
