"""What the run loop asks of a learner, and the settings that all learners share."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from tichujax import catalog
from tichujax.agents.base import Agent
from tichujax.agents.flax import nnx
from tichujax.agents.loading import load_agent, weights_of
from tichujax.agents.networks.contract import Architecture, Network, architecture_of
from tichujax.agents.networks.registry import default_network, look_up, name_of
from tichujax.agents.policy import NetworkAgent, check_savable, read_weights
from tichujax.compute.devices import Devices
from tichujax.core import Env, make
from tichujax.core.history import LONGEST, history_of, inner_game, with_history
from tichujax.learn.evaluation import Pairing
from tichujax.learn.own_code import written
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Settings, check_seed, first_change, flag

Metrics = dict[str, Any]


def evaluation_opponent(history: list[Metrics]) -> str:
    """The agent that a run is measured against. Its scores are the metrics "vs_NAME"."""
    names = (name for entry in history for name in ("opponent", "random") if f"vs_{name}" in entry)
    return next(names, "rule")


@dataclass(frozen=True, kw_only=True)
class Config(Settings, ABC):
    name: ClassVar[str]
    preparation: ClassVar[str] = ""  # what to show if making the learner takes a while
    length_setting: ClassVar[str]  # the one setting that a resumed run may change
    incidental: ClassVar[tuple[str, ...]] = ("evals", "eval_deals")  # no checkpoint depends on them

    game: str | Env = catalog.DEFAULT_GAME
    """The game's id and options, such as wizard:players=5,round=3."""
    seed: int = 0
    """The same seed and settings give the same run on the same machine."""
    hidden: tuple[int, ...] = (256, 128)
    """The widths of the policy's hidden layers. With --init, that network's are used."""
    init: str | Agent | None = None
    """A run's folder, a weights file or "pretrained" to start from; in Python also an agent."""
    widen: int = 1
    """Make the hidden layers of --init this many times as wide. It plays as before."""
    network: str | None = None
    """The policy's network, if not the game's usual one: mlp, gru:width=32, or your own."""
    history: int = 0
    """How many of the latest moves the network can be shown."""
    evals: int = 10
    """How often in the run to measure against the rule agent, or without one against random."""
    eval_deals: int = 512
    """How many duplicate deals each of those measurements plays."""

    def __post_init__(self) -> None:
        if isinstance(self.network, type):
            object.__setattr__(self, "network", name_of(self.network))
        super().__post_init__()
        if history := history_of(make(self.game)):
            if self.history not in (0, history):
                raise TichujaxError(f"the game has a history of {history}, not {self.history}")
            object.__setattr__(self, "history", history)
            object.__setattr__(self, "game", inner_game(make(self.game)))
        if self.network is not None:
            look_up(self.network, self.hidden)
        self.require("history", at_least=0, at_most=LONGEST)
        check_seed(self.seed)
        self.require("hidden", "widen", "eval_deals", at_least=1)
        self.require("evals", at_least=0)
        if self.widen > 1 and self.init is None:
            raise TichujaxError("--widen grows the network from --init, so it needs --init")

    def settings(self) -> dict[str, Any]:
        """The fields as JSON holds them."""
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        settings["init"] = written(self.init)
        return settings | ({"game": self.game.full_id} if isinstance(self.game, Env) else {})

    def mark(self) -> dict[str, Any]:
        """What tells this run's checkpoints from another's."""
        unbound = self.length_setting, *self.incidental
        return {name: value for name, value in self.settings().items() if name not in unbound}

    def settled(self) -> Self:
        """With the network and the history of `init`, or else the game's usual network."""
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
                    f"{written(self.init)} has {flag(name)} {found[name]}, "
                    f"not {getattr(self, name)}"
                )
        history = found["history"] or self.history
        return dataclasses.replace(self, network=found["network"], history=history)

    def initial_agent(self) -> NetworkAgent | None:
        """Return the agent that `init` is or names."""
        init, env = self.init, make(self.game)
        if init is None:
            return None
        if isinstance(init, str):
            return read_weights(weights_of(init, env), env)
        if not isinstance(init, NetworkAgent):
            raise TichujaxError(f"init needs an agent that is a network, not {written(init)}")
        if (init.env.family, init.env.version) != (env.family, env.version):
            raise TichujaxError(f"the agent in init plays {init.env.full_id}, not {env.full_id}")
        return init

    @abstractmethod
    def learner(self) -> "Learner":
        """The learner with these settings."""


def _grows_from(kind: type, network: Network) -> bool:
    """Whether this class extends the network's, and can take over its weights."""
    return hasattr(kind, "inherit") and type(network) in kind.__mro__[1:]


def check_unchanged(saved: Config, asked: Config, folder: Path) -> None:
    """A run goes on with the settings that it was started with, its length aside."""
    settings = saved.settings()
    del settings[saved.length_setting]
    if change := first_change(settings, asked.settings()):
        raise TichujaxError(
            f"{folder} was started with {change}; "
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
        self.env = with_history(make(config.game), config.history)

    def initial_network(self) -> Network | None:
        """The network that `--init` names."""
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
        """Of a new network."""
        return Architecture(self.config.network or default_network(self.env), self.config.hidden)

    @abstractmethod
    def start(self, network: Network | None, architecture: Architecture) -> Any:
        """The first carry, from `network` if there is one."""

    @abstractmethod
    def iterate(self, carry: Any, iteration: int, progress: float) -> tuple[Any, Metrics]:
        """A second or so of compiled work. `progress` runs from 0 to 1.

        Chance comes from the seed and `iteration` alone. The metrics include "steps".
        """

    @abstractmethod
    def network(self, carry: Any) -> Network:
        """The policy."""

    def agent(self, carry: Any) -> NetworkAgent:
        """What is measured and saved."""
        return NetworkAgent(self.network(carry), self.env)

    def pairing(self, carry: Any) -> Pairing:
        """Who plays whom when the run is measured."""
        name = "rule" if self.env.supplies("rule_action") else "random"
        return Pairing(name, self.agent(carry), load_agent(name, self.env))

    def examine(self, carry: Any) -> Metrics:
        """Slower measurements, taken at each evaluation."""
        return {}

    def remarks(self, last: Metrics | None) -> list[str]:
        """Lines for the user: before the run, or after it, given its last metrics."""
        return []
