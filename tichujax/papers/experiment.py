"""What the papers' experiments have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from tichujax.papers.progress import Progress
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Settings, check_seed

MOST = 1_000_000  # of any count


class Results(NamedTuple):
    tables: str
    save: Callable[[Path], None]  # writes the experiment's `files` into a folder


@dataclass(frozen=True, kw_only=True)
class Resumable(Settings, ABC):
    files: ClassVar[tuple[str, ...]]

    out: str | None = None
    """The folder for the results and the agents; by default a new one under runs/."""
    resume: bool = False
    """Go on with the experiment in --out, or else the latest under runs/, with its own settings."""
    overwrite: bool = False
    """Replace results that are already in --out."""
    seed: int = 0
    """For training and for the deals."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seed(self.seed)
        if self.resume and self.overwrite:
            raise TichujaxError("--resume keeps results and --overwrite replaces them: choose one")

    def settings(self) -> dict[str, Any]:
        """Those that the results depend on."""
        return {k: v for k, v in asdict(self).items() if k not in ("out", "resume", "overwrite")}

    @abstractmethod
    def run(self, say: Callable[[str], None], progress: Progress) -> Results:
        """`say` is told of each stage, and those that `progress` has are not done again."""


@dataclass(frozen=True, kw_only=True)
class Experiment(Resumable):
    """One that sets a paper's agents beside ours."""

    ppo: str = "pretrained"
    """The agent to compare with: a PPO run's folder, or any other agent."""

    @property
    def ppo_name(self) -> str:
        return "PPO" if self.ppo == "pretrained" else self.ppo
