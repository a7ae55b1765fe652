"""What the papers' commands have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from tichujax.arena.duplicate import check_seed
from tichujax.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PaperConfig(Settings, ABC):
    out: str | None = None
    """The folder for the results and the agents; by default a new one under runs/."""
    overwrite: bool = False
    """Replace results that are already in --out."""
    ppo: str = "pretrained"
    """The agent to compare with: a PPO run's folder, or any other agent."""
    seed: int = 0
    """For training and for the deals."""

    def __post_init__(self) -> None:
        check_seed(self.seed)

    @abstractmethod
    def run(self, say: Callable[[str], None]) -> str:
        """Write the results, and return their tables. `say` is told of each stage."""
