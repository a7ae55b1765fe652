"""The interface between an algorithm and the run loop, and the settings of every learner."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from tichujax import catalog
from tichujax.agents.base import Agent
from tichujax.agents.flax import nnx
from tichujax.agents.loading import load_agent
from tichujax.agents.memory import has_memory
from tichujax.agents.networks.contract import Architecture, Network, architecture_of
from tichujax.agents.networks.registry import default_network, look_up, name_of
from tichujax.agents.policy import NetworkAgent, check_savable
from tichujax.compute.devices import Devices
from tichujax.core import Env, make
from tichujax.core.history import LONGEST, history_of, inner_game, with_history
from tichujax.learn.evaluation import Pairing
from tichujax.learn.own_code import stored_name
from tichujax.learn.transfer import Transfer, transfer
from tichujax.support import storage
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Default, Settings, check_seed, first_change, flag

Metrics = dict[str, Any]

POOL = "pool"  # the folder in a league's run that has its members, and the format of their weights


def evaluation_opponent(history: list[Metrics]) -> str:
    """Return the name of the agent that a run is evaluated against, as in the metric "vs_NAME"."""
    names = (name for entry in history for name in ("opponent", "random") if f"vs_{name}" in entry)
    return next(names, "rule")


@dataclass(frozen=True, kw_only=True)
class Config(Settings, ABC):
    """The settings that all learners share. Each field is also a command-line flag."""

    name: ClassVar[str]
    preparation: ClassVar[str] = ""  # a message to show if making the learner takes a while
    takes_recurrent: ClassVar[bool] = False  # whether it can train a network with memory
    length_setting: ClassVar[str]  # the one setting that a resumed run may change
    incidental: ClassVar[tuple[str, ...]] = ("evals", "eval_deals")  # no checkpoint depends on them

    game: str | Env = catalog.DEFAULT_GAME
    """The game's id and options, such as wizard:players=5,round=3."""
    seed: int = 0
    """The random seed. The same seed and settings give the same run on the same machine."""
    hidden: tuple[int, ...] = (256, 128)
    """The widths of the policy's hidden layers. With --init, that network keeps its own."""
    init: str | Agent | None = None
    """The weights to start from: a run's folder, a weights file or "pretrained". In Python it may
    also be an agent. Of another game's, such as pretrained-small@tichu, what fits is copied."""
    widen: int = 1
    """Make the hidden layers of --init this many times as wide, without changing its play."""
    network: str | None = None
    """The policy's network, such as mlp, lstm:width=32 or your own. By default the game's own."""
    history: int = 0
    """How many of the latest moves the network can see."""
    evals: int = 10
    """How many times during the run the agent is evaluated against the rule agent, or against the
    random agent in a game that has none."""
    eval_deals: int = 512
    """How many deals each evaluation plays. Each is replayed with the seats exchanged."""

    def __post_init__(self) -> None:
        if isinstance(self.network, type):
            object.__setattr__(self, "network", name_of(self.network))
        super().__post_init__()
        if history := history_of(make(self.game)):
            if self.history not in (0, history):
                raise TichujaxError(f"the game has a history of {history}, not {self.history}")
            object.__setattr__(self, "history", history)
            object.__setattr__(self, "game", inner_game(make(self.game)))
        if self.is_recurrent and not self.takes_recurrent:
            raise TichujaxError(
                f"the network {self.network} is recurrent, so only PPO can train it"
            )
        self.require("history", at_least=0, at_most=LONGEST)
        check_seed(self.seed)
        self.require("hidden", "widen", "eval_deals", at_least=1)
        self.require("evals", at_least=0)
        if self.widen > 1 and self.init is None:
            raise TichujaxError("--widen grows the network from --init, so it needs --init")

    @property
    def is_recurrent(self) -> bool:
        """Whether the network that `network` names has memory. An unknown name is refused."""
        return self.network is not None and has_memory(look_up(self.network, self.hidden)[0])

    def settings(self) -> dict[str, Any]:
        """Return the fields as JSON stores them, with names in place of objects."""
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        settings["init"] = stored_name(self.init)
        return settings | ({"game": self.game.full_id} if isinstance(self.game, Env) else {})

    def identity(self) -> dict[str, Any]:
        """Return the settings that a checkpoint must share with the run that resumes it."""
        free = self.length_setting, *self.incidental
        return {name: value for name, value in self.settings().items() if name not in free}

    def settled(self) -> Self:
        """Return the config with the network and history filled in, from `init` or the game."""
        if (agent := self.initial_agent()) is None:
            return dataclasses.replace(
                self, network=self.network or default_network(make(self.game))
            )
        if not isinstance(self.init, str):
            check_savable(agent)
        found: dict[str, Any]
        found = {"network": architecture_of(agent.network).name, "history": history_of(agent.env)}
        if self.network and _grows_from(look_up(self.network, self.hidden)[0], agent.network):
            found["network"] = self.network
        for name, unset in (("network", None), ("history", 0)):
            if getattr(self, name) not in (unset, found[name]) and found[name]:
                raise TichujaxError(
                    f"{stored_name(self.init)} has {flag(name)} {found[name]}, "
                    f"not {getattr(self, name)}"
                )
        history = found["history"] or self.history
        return dataclasses.replace(self, network=found["network"], history=history)

    def sized(self) -> Self:
        """Return the config with the sizes that the user has not set chosen for the devices."""
        return self

    def initial_agent(self) -> NetworkAgent | None:
        """Return the agent that `init` is or names, fitted to this game."""
        return None if self.init is None else self.transfer().agent

    def transfer(self) -> Transfer:
        if not isinstance(self.init, str | NetworkAgent):
            name = stored_name(self.init)
            raise TichujaxError(f"init needs an agent that is a network, not {name}")
        return transfer(self.init, make(self.game), self.seed, self.network)

    @abstractmethod
    def learner(self) -> "Learner":
        """Return the learner that has these settings."""


def _grows_from(kind: type, network: Network) -> bool:
    """Tell whether `kind` extends the network's class, and can take over its weights."""
    same_trunk = getattr(kind, "trunk_class", None) is getattr(network, "trunk_class", None)
    return hasattr(kind, "inherit") and same_trunk and type(network) in kind.__mro__[1:]


def check_unchanged(
    saved: Config, asked: Config, folder: Path, *, defaults_yield: bool = False
) -> None:
    """Refuse to resume a run with other settings than it started with, apart from its length.

    With `defaults_yield`, a setting that `asked` leaves at its default takes the run's own value,
    which another device or an earlier version may have chosen.
    """
    settings = saved.settings()
    if defaults_yield:
        for name in {"num_envs", "minibatch_size"} & settings.keys():
            if isinstance(getattr(asked, name), Default):
                del settings[name]
        for name in {"weight_decay", "averaging", "precision"} & settings.keys():
            del settings[name]
    del settings[saved.length_setting]
    if change := first_change(settings, asked.settings()):
        raise TichujaxError(
            f"{folder} was started with {change}; "
            f"only {flag(saved.length_setting)} can change when a run goes on"
        )


C = TypeVar("C", bound=Config)


class Learner(ABC, Generic[C]):
    """An algorithm, as the run loop sees it.

    All that it learns or remembers is in its *carry*, a pytree of arrays that a checkpoint stores.
    """

    total_steps: int
    devices: Devices
    fingerprint = np.uint32(0)  # a checksum of the data that it learns from, if there is any

    def __init__(self, config: C) -> None:
        self.config = config
        self.env = with_history(make(config.game), config.history)

    def initial_network(self) -> Network | None:
        """Return the network from `init`, grown as `widen` and `network` ask, or else None."""
        if (agent := self.config.initial_agent()) is None:
            return None
        network, widen = agent.network, self.config.widen
        narrow = architecture_of(network)
        name = self.config.network or narrow.name
        if widen == 1 and name == narrow.name:
            return network
        if not hasattr(network, "inherit"):
            raise TichujaxError(f"--widen cannot grow the network {narrow.name}")
        wide = Architecture(name, tuple(widen * width for width in narrow.hidden))
        return wide.build(self.env, nnx.Rngs(self.config.seed)).inherit(network)

    @property
    def architecture(self) -> Architecture:
        """Return the name and layer widths for a network trained from scratch."""
        return Architecture(self.config.network or default_network(self.env), self.config.hidden)

    @abstractmethod
    def start(self, network: Network | None, architecture: Architecture) -> Any:
        """Return the first carry, with `network` as its policy, or else with a new one."""

    @abstractmethod
    def iterate(self, carry: Any, iteration: int, progress: float) -> tuple[Any, Metrics]:
        """Train for about a second, and return the new carry and metrics that include "steps".

        `progress` runs from 0 to 1. All randomness must derive from the seed, the carry and
        `iteration`, so that a resumed run repeats an unbroken one.
        """

    @abstractmethod
    def network(self, carry: Any) -> Network:
        """Return the policy network in the carry."""

    def agent(self, carry: Any) -> NetworkAgent:
        """Return the agent that is evaluated and saved."""
        return NetworkAgent(self.network(carry), self.env)

    def pairing(self, carry: Any) -> Pairing:
        """Return the two sides of an evaluation."""
        name = "rule" if self.env.supplies("rule_action") else "random"
        return Pairing(name, self.agent(carry), load_agent(name, self.env))

    def validation_metrics(self, carry: Any) -> Metrics:
        """Return slower metrics, which are computed at each evaluation and at the end."""
        return {}

    def restore(self, template: Any, arrays: dict[str, np.ndarray], file: Path) -> Any:
        """Return the carry that a checkpoint's arrays make, which has the template's shapes."""
        return storage.restore(template, arrays, file)

    def write_more(self, carry: Any, folder: Path) -> None:
        """Write what a run saves besides its checkpoint and its weights."""

    def sizes(self) -> str:
        """Return the sizes that may have been chosen for the user, for a run's first line."""
        return ""

    def opening_lines(self) -> list[str]:
        """Return what to tell the user before the run."""
        return []

    def closing_lines(self, metrics: Metrics) -> list[str]:
        """Return what to tell the user after the run, given its last metrics."""
        return []
