"""A run's folder: its settings, metrics, weights, learning curve and checkpoint.

Of several processes that train as one, all may read it, and only the leader writes.
"""

import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tichujax import __version__
from tichujax.agents import files
from tichujax.compute import hosts
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.learn.learner import Config, Metrics
from tichujax.learn.run import board
from tichujax.support import storage
from tichujax.support.errors import TichujaxError

_VERSION = 1  # of the folder: config.json, metrics.jsonl and the checkpoint


@dataclass
class Position:
    """How far a run has come."""

    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0  # spent in the learner's iterations, after the first


class RunFolder:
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
    def claim_new(cls, config: Config) -> "RunFolder":
        game = config.settings()["game"]
        name = re.sub(r"\W+", "-", f"{config.name}-{game}")  # options bring ":" and "="
        own = storage.new_folder(name) if hosts.leads() else None
        return cls(Path(hosts.exchange(str(own))[0]))

    @classmethod
    def latest(cls, kind: type[Config]) -> "RunFolder":
        folders = [file.parent for file in storage.RUNS.glob("*/config.json")]
        for path in sorted(folders, key=lambda path: path.stat().st_mtime, reverse=True):
            if f'"learner": "{kind.name}"'.encode() in cls(path).config_file.read_bytes():
                return cls(path)
        raise TichujaxError(f"there is no {kind.name} run in runs/ to resume; name it with --out")

    @hosts.leader_only
    def check_free(self, overwrite: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise TichujaxError(f"{self.path} is a file, not a folder")
        if not overwrite and any(file.exists() for file in self._files()):
            raise TichujaxError(
                f"{self.path} already holds a run: continue it with --resume, replace it with "
                "--overwrite, or choose another --out"
            )

    @hosts.leader_only
    def clear(self) -> None:
        """Remove the run's own files and nothing else, the checkpoint first."""
        for file in self._files():
            file.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        results = [self.weights_file, self.metrics_file, self.curve_file, self.events_file]
        return [
            self.checkpoint_file,
            *results,
            *board.event_files(self.board_folder),
            self.config_file,
        ]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second run out. The system lifts the lock if this process is killed."""
        if not hosts.leads():
            yield
            return
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("a") as file:
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise TichujaxError(f"another process is training in {self.path}") from None
                except OSError:
                    pass  # a network drive may have no locks
            yield

    # Settings

    @hosts.leader_only
    def write_config(self, config: Config) -> None:
        header = {"format_version": _VERSION, "tichujax": __version__, "learner": config.name}
        if isinstance(config.game, Env):  # its id may also be that of a game it descends from
            header["game_class"] = type(config.game).__name__
        text = json.dumps(header | config.settings(), indent=2) + "\n"
        storage.write_whole(self.config_file, text.encode())

    def read_config(self, kinds: list[type[Config]], game: Env | None = None) -> Config:
        """`game` is for a run on a game that is not registered."""
        if not self.config_file.is_file():
            raise TichujaxError(f"there is no run to resume in {self.path}")
        try:
            settings = dict(json.loads(self.config_file.read_bytes()))
            storage.check_version(self.config_file, settings.pop("format_version"), _VERSION)
            name, _ = settings.pop("learner"), settings.pop("tichujax")
            if game_class := settings.pop("game_class", None):
                settings["game"] = self._game(settings["game"], game_class, game)
            for kind in kinds:
                if kind.name == name:
                    return kind(**settings)
        except TichujaxError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            raise TichujaxError(f"{self.config_file} is damaged: {error!r}") from None
        raise TichujaxError(f"{self.path} holds a run of {name}, not of {kinds[0].name}")

    def _game(self, full_id: str, game_class: str, given: Env | None) -> Env:
        with contextlib.suppress(TichujaxError):
            env = inner_game(make(given or full_id))
            if (env.full_id, type(env).__name__) == (full_id, game_class):
                return env
        raise TichujaxError(
            f"{self.path} was trained on {full_id}, of the class {game_class}: register that "
            "under this id, or resume from Python with game=..."
        )

    # Metrics

    @hosts.leader_only
    def append_metrics(self, metrics: Metrics) -> None:
        with self.metrics_file.open("a") as file:
            file.write(json.dumps(metrics) + "\n")

    def rewind_metrics(self, iterations: int) -> list[Metrics]:
        """Drop the lines written after the checkpoint, since they will be written again."""
        text = self.metrics_file.read_bytes() if self.metrics_file.exists() else b""
        lines = [line for line in text.splitlines() if line.strip()][:iterations]
        if len(lines) < iterations:
            raise TichujaxError(
                f"{self.metrics_file} has lost lines: {len(lines)} of {iterations} are left"
            )
        try:
            history = [dict(json.loads(line)) for line in lines]
        except (ValueError, TypeError) as error:
            raise TichujaxError(f"{self.metrics_file} is damaged: {error}") from None
        kept = b"".join(line + b"\n" for line in lines)
        hosts.leader_only(storage.write_whole)(self.metrics_file, kept)
        return history

    # The checkpoint

    @hosts.leader_only
    def write_checkpoint(self, carry: Any, position: Position, notes: dict[str, Any]) -> None:
        notes = notes | {"position": dataclasses.asdict(position)}
        storage.save_arrays(self.checkpoint_file, "checkpoint", _VERSION, carry, notes)

    def steps_done(self) -> int:
        return self.read_checkpoint()[1].steps if self.checkpoint_file.exists() else 0

    def read_checkpoint(self) -> tuple[dict[str, Any], Position, dict[str, Any]]:
        arrays, notes = storage.load_arrays(self.checkpoint_file, "checkpoint", _VERSION)
        return arrays, Position(**notes["position"]), notes
