"""What the run loop asks of a learner, and the settings that all learners share."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from tichujax.agents.loading import weights_of
from tichujax.agents.networks.default import PolicyNetwork, widened
from tichujax.agents.policy import NetworkAgent
from tichujax.agents.weights import read_weights
from tichujax.compute.devices import Devices
from tichujax.core import make
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Settings, check_seed, flag

Metrics = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Config(Settings, ABC):
    name: ClassVar[str]
    preparation: ClassVar[str] = ""  # what to show if making the learner takes a while
    length_setting: ClassVar[str]  # the one setting that a resumed run may change

    game: str = "tichu"
    """The game's id and options, such as wizard:players=5,round=3."""
    seed: int = 0
    """The same seed and settings give the same run on the same machine."""
    hidden: tuple[int, ...] = (256, 128)
    """The widths of the policy's hidden layers. With --init, that network's are used."""
    init: str | None = None
    """A run's folder, a weights file or "pretrained", to start from."""
    widen: int = 1
    """Make the hidden layers of --init this many times as wide. It plays as before."""
    evals: int = 10
    """How often in the run to play the rule agent. It is only measured against, never learned."""
    eval_deals: int = 512
    """How many duplicate deals each of those measurements plays."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _plain(getattr(self, field.name)))
        make(self.game)
        check_seed(self.seed)
        self.require("hidden", "widen", "eval_deals", at_least=1)
        self.require("evals", at_least=0)
        if self.widen > 1 and self.init is None:
            raise TichujaxError("--widen grows the network from --init, so it needs --init")

    @abstractmethod
    def learner(self) -> "Learner":
        """The learner with these settings."""


def _plain(value: Any) -> Any:
    """A setting as JSON would give it back, but with tuples for lists."""
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_plain, value))
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value


def check_unchanged(saved: Config, asked: Config, folder: Path) -> None:
    """A run goes on with the settings that it was started with, its length aside."""
    for name, value in dataclasses.asdict(saved).items():
        if getattr(asked, name) != value and name != saved.length_setting:
            raise TichujaxError(
                f"{folder} was started with {flag(name)} {value}, not {getattr(asked, name)}; "
                f"only {flag(saved.length_setting)} can change when a run goes on"
            )


C = TypeVar("C", bound=Config)


class Learner(ABC, Generic[C]):
    """An algorithm. All that it learns or remembers is in its *carry*, a pytree of arrays."""

    total_steps: int
    devices: Devices
    fingerprint = np.uint32(0)  # of the data that it learns from, if there is any

    def __init__(self, config: C) -> None:
        self.config = config
        self.env = make(config.game)

    def initial_network(self) -> PolicyNetwork | None:
        """The network that `--init` names."""
        if self.config.init is None:
            return None
        init, widen = self.config.init, self.config.widen
        network = read_weights(weights_of(init, self.env), self.env).network
        return network if widen == 1 else widened(network, self.env, widen, self.config.seed)

    @abstractmethod
    def start(self, network: PolicyNetwork | None, hidden: tuple[int, ...]) -> Any:
        """The first carry, from `network` if there is one."""

    @abstractmethod
    def iterate(self, carry: Any, iteration: int, progress: float) -> tuple[Any, Metrics]:
        """A second or so of compiled work. `progress` runs from 0 to 1.

        Chance comes from the seed and `iteration` alone. The metrics include "steps".
        """

    @abstractmethod
    def network(self, carry: Any) -> PolicyNetwork:
        """The policy."""

    def agent(self, carry: Any) -> NetworkAgent:
        """What is measured and saved."""
        return NetworkAgent(self.network(carry), self.env)

    def examine(self, carry: Any) -> Metrics:
        """Slower measurements, taken at each evaluation."""
        return {}

    def remarks(self, last: Metrics | None) -> list[str]:
        """Lines for the user: before the run, or after it, given its last metrics."""
        return []
