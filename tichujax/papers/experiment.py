"""What the papers' experiments share: their flags, their training runs, and the final save."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from tichujax.learn.learner import Config, check_unchanged
from tichujax.learn.run.folder import RunFolder
from tichujax.learn.run.loop import Run, resume, train
from tichujax.papers.progress import Progress
from tichujax.support import folders, storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Settings, check_seed

MOST = 1_000_000  # This is the upper limit of the flags that count something.
TABLES = "tables.md"


class Results(NamedTuple):
    """An experiment's results are its tables in Markdown, and a way to write its other files."""

    tables: str
    save: Callable[[Path], None]  # writes the experiment's `files` into a folder


@dataclass(frozen=True, kw_only=True)
class Resumable(Settings, ABC):
    """An experiment whose fields are its command's flags, and which can resume after a stop."""

    files: ClassVar[tuple[str, ...]]  # the names that its results take, besides the tables

    out: str | None = None
    """The folder for the results and the agents. The default is a new one under runs/."""
    resume: bool = False
    """Continue the experiment in --out, or else the latest in runs/, with its stored settings."""
    overwrite: bool = False
    """Replace results that are already in --out."""
    seed: int = 0
    """The seed of training and of the deals."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seed(self.seed)
        if self.resume and self.overwrite:
            raise TichujaxError("--resume keeps results and --overwrite replaces them: choose one")

    def settings(self) -> dict[str, Any]:
        """Return the settings that the results depend on, which cannot change on resuming."""
        return {k: v for k, v in asdict(self).items() if k not in ("out", "resume", "overwrite")}

    @abstractmethod
    def run(self, progress: Progress) -> Results:
        """Run the stages that `progress` does not have yet, and announce each by its `say`."""


@dataclass(frozen=True, kw_only=True)
class Experiment(Resumable):
    """An experiment that compares a paper's agents with one of ours."""

    ppo: str = "pretrained"
    """The agent to compare with: a PPO run's folder, or any other agent's name."""

    @property
    def ppo_name(self) -> str:
        return "PPO" if self.ppo == "pretrained" else self.ppo


def train_or_resume(config: Config, path: Path) -> Run:
    """Train to the end in this folder, and continue the run that is already there, if any."""
    folders.recover(path)
    folder = RunFolder(path)
    if not folder.config_file.exists():
        return train(config, path)
    saved = folder.read_config(type(config))
    # The whole folder may have been moved, and with it the run that this one started from.
    asked = replace(config, init=saved.init, network=config.network or saved.network)
    check_unchanged(saved, asked, path, defaults_yield=True)
    return resume(path, **{config.length_setting: getattr(config, config.length_setting)})


def refuse_to_replace(foreign: Iterable[Path], owner: str) -> None:
    """Raise if there are `foreign` files, which have the names of results but another origin."""
    for file in foreign:
        raise TichujaxError(
            f"{file} is not from {owner}, which would replace it: move it away, or choose "
            "another --out"
        )


def save_results(out: Path, results: Results, advice: str) -> None:
    """Write all of the results' files or none. If that keeps failing, the error gives `advice`."""

    def save() -> None:
        with folders.replacing(out) as draft:
            storage.write_whole(draft / TABLES, results.tables.encode())
            results.save(draft)

    folders.insist(save, f"once that is mended, {advice}")
