"""The settings that the self-play learners share."""

import dataclasses
import math
import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from tichujax.agents.base import Agent, Objective, history_needed
from tichujax.agents.loading import frozen_agent, members_in, pinned, pool_name
from tichujax.agents.networks.critic import Critic
from tichujax.agents.networks.precision import fastest_precision
from tichujax.agents.networks.registry import DEFAULT, look_up
from tichujax.agents.pool import Pool
from tichujax.compute.ops import on_cpu
from tichujax.compute.resources import accelerator_scale
from tichujax.core import Env, make
from tichujax.learn.learner import Config
from tichujax.learn.own_code import OBJECT_SETTINGS, Reward, stored_name
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import Default, flag

_AGENTS = "opponent", "partner"
_RECURRENT_FACTOR = 8


@dataclass(frozen=True, kw_only=True)
class SelfPlayConfig(Config):
    length_setting = "total_steps"
    scales_with_device: ClassVar[bool] = False
    critic_adam_share: ClassVar[float] = 1  # Adam's learning rate in the critic, over the policy's
    has_own_pool: ClassVar[bool] = False

    total_steps: int = Default(20_000_000)
    """How many environment steps to train for, forced moves included."""
    num_envs: int = Default(4096)
    """How many games are played side by side. On an accelerator, PPO, DQN and DMC multiply the
    defaults of this, --minibatch-size and --total-steps by a factor that suits it."""
    rollout_length: int = Default(8)
    """How many decisions each game plays between updates. A recurrent network's gradients reach
    back this far, so its default is eight times this, with an eighth of --num-envs."""
    minibatch_size: int = Default(2048)
    """How many decisions each gradient step uses."""
    learning_rate: float = 0.02
    """Muon's learning rate for the hidden layers. Adam's, for the other weights, is a fifth."""
    weight_decay: float = 0.0
    """The decoupled weight decay of the hidden layers, as a multiple of the learning rate."""
    averaging: float = 0.0
    """The saved agent is a moving average of the weights over about this share of the updates so
    far. With 0 it has the latest weights."""
    precision: str = "auto"
    """The precision of the hidden layers' products in training: float32, or bfloat16 with float32
    accumulation. By default it is the faster one on this hardware."""
    critic_hidden: tuple[int, ...] = (128, 128)
    """The widths of the hidden layers of the critic, which sees all hands. With --init, the saved
    critic is kept, unless you give widths that are neither its own nor these."""
    older_opponents: float = 0.0
    """The share of games against an earlier policy of this run, drawn uniformly."""
    kl: float = 0.0
    """The coefficient of a KL penalty toward the policy from --init."""
    opponent: str | Agent | None = None
    """A frozen agent to train against, named as for `tichujax eval`. It may be a pool, such as
    "rule | 3*runs/a", or in Python a list or a dict of weights."""
    partner: str | Agent | None = None
    """A frozen agent for the other seats of the learner's team."""
    frozen_share: float = 1.0
    """The share of games in which --opponent and --partner sit, among those that have no older
    opponent."""
    win_match: bool = False
    """In a game of several rounds, reward the chance of winning the match instead of points."""
    reward: str | Reward | None = None
    """Your own reward, as MODULE:NAME of a function (env, before, action, after) that returns a
    number for each seat."""
    discount: float = 1.0
    """The discount factor γ. It applies at each decision of any seat, but not at forced moves."""

    def __post_init__(self) -> None:
        for name in _AGENTS:
            if isinstance(given := getattr(self, name), list | dict) and given:
                object.__setattr__(self, name, _pool(given, make(self.game)))
        super().__post_init__()
        self.require("total_steps", "num_envs", "rollout_length", "minibatch_size", at_least=1)
        self.require("critic_hidden", at_least=1)
        self.require("learning_rate", "weight_decay", "kl", at_least=0)
        self.require("older_opponents", "frozen_share", "discount", at_least=0, at_most=1)
        self.require("averaging", at_least=0, at_most=1)
        if self.precision not in ("auto", "float32", "bfloat16"):
            raise TichujaxError(
                f"--precision must be auto, float32 or bfloat16, not {self.precision!r}"
            )
        for name in _AGENTS:  # so that a run keeps its "pretrained" when a newer one ships
            if isinstance(given := getattr(self, name), str):
                object.__setattr__(self, name, all_pinned(given, make(self.game)))
        if self.kl and self.init is None:
            raise TichujaxError("--kl pulls toward the policy from --init, so it needs --init")
        if self.is_recurrent:
            self._fit_recurrent()
        if self.frozen_share < 1 and not (self.opponent or self.partner or self.has_own_pool):
            raise TichujaxError("--frozen-share needs --opponent or --partner")
        if self.win_match and self.reward is not None:
            raise TichujaxError("--win-match and --reward both say what to play for: choose one")
        if self.num_envs * self.rollout_length > 2**25:
            raise TichujaxError(
                f"--num-envs times --rollout-length must be at most {2**25:,}: "
                "a rollout takes about 3 kB a decision"
            )

    def _fit_recurrent(self) -> None:
        """Refuse what would need a second network's memory, and lengthen the default rollout."""
        for name in ("older_opponents", "kl", "magnet"):
            if getattr(self, name, 0):
                raise TichujaxError(
                    f"{flag(name)} keeps no memory for the earlier policy that it needs, so it "
                    f"cannot train the recurrent network {self.network}"
                )
        if isinstance(self.rollout_length, Default):
            object.__setattr__(self, "rollout_length", self.rollout_length * _RECURRENT_FACTOR)
            if isinstance(self.num_envs, Default):
                object.__setattr__(self, "num_envs", Default(self.num_envs // _RECURRENT_FACTOR))

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        return settings | {name: stored_name(settings[name]) for name in OBJECT_SETTINGS}

    def settled(self) -> Self:
        """Also fill in what frozen agents, `win_match` and the critic from `init` need."""
        config = super().settled()
        ignores_score = self.network is None and config.network == DEFAULT
        if self.win_match and ignores_score and make(self.game).supplies("standing_view"):
            return dataclasses.replace(self, network="tactical").settled()
        history = config.history
        for name in _AGENTS:
            given = getattr(self, name)
            needed = 0 if given is None else history_needed(frozen_agent(given, make(self.game)))
            if 0 < config.history < needed:
                raise TichujaxError(f"{flag(name)} needs --history {needed}, not {config.history}")
            history = max(history, needed)
        precision = fastest_precision() if self.precision == "auto" else self.precision
        saved, widths = config.initial_critic(), self.critic_hidden
        if saved is not None and widths == type(self).critic_hidden:
            widths = saved.widths
        return dataclasses.replace(
            config, history=history, critic_hidden=widths, precision=precision
        )

    def sized(self) -> Self:
        """Multiply the sizes that were left at their defaults by a factor that suits the devices.

        An update on an accelerator costs about the same however small it is. The run keeps its
        number of gradient steps, so a size that is given decides the factor for the others.
        """
        if not self.scales_with_device or on_cpu():
            return self
        sizes = {
            name: getattr(self, name) for name in ("num_envs", "minibatch_size", "total_steps")
        }
        most = accelerator_scale()
        given = (
            x // getattr(type(self), name)
            for name, x in sizes.items()
            if not isinstance(x, Default)
        )
        factor = 2 ** int(math.log2(max(min([most, *given]), 1)))
        scaled: dict[str, Any] = {
            name: factor * x for name, x in sizes.items() if isinstance(x, Default)
        }
        return dataclasses.replace(self, **scaled)

    def initial_critic(self) -> Critic | None:
        """Return the critic from `init`, if it is of this run's class and estimates its return.

        Another game of the family, or `win_match`, pays about the same points, so those count as
        the same return. Another reward or discount does not.
        """
        if (agent := self.initial_agent()) is None:
            return None
        network = look_up(self.network, self.hidden)[0] if self.network else agent.network
        same_class = type(agent.critic) is getattr(network, "critic_class", Critic)
        return agent.critic if same_class and agent.objective == self.critic_objective else None

    @property
    def critic_objective(self) -> Objective:
        """The return that this run's critic learns to predict."""
        return Objective(stored_name(self.reward), float(self.discount))


def _pool(members: list[Any] | dict[Any, float], env: Env) -> str | Pool:
    """Return a pool's name if its members have names, since a run can store and resume that."""
    if len(members) < 2 or not all(isinstance(x, str | os.PathLike) for x in members):
        return Pool(members, env)
    return pool_name((members[x] if isinstance(members, dict) else 1, x) for x in members)


def all_pinned(name: str, env: Env) -> str:
    """Give its version to each shipped agent in a name, which may be a pool's or have a suffix."""
    parts = ((weight, *member.partition("+")) for weight, member in members_in(name))
    return pool_name((w, pinned(first, env) + plus + rest) for w, first, plus, rest in parts)
