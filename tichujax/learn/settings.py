"""The settings that the self-play learners share."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from tichujax.agents.base import Agent, history_needed
from tichujax.agents.networks.registry import DEFAULT
from tichujax.agents.shipped import pinned
from tichujax.core import make
from tichujax.learn.learner import Config
from tichujax.learn.own_code import OWN, written
from tichujax.learn.parts.frozen import frozen_agent
from tichujax.learn.parts.rewards import Reward
from tichujax.support.errors import TichujaxError
from tichujax.support.settings import flag

_AGENTS = "opponent", "partner"


@dataclass(frozen=True, kw_only=True)
class SelfPlayConfig(Config):
    length_setting = "total_steps"

    total_steps: int = 20_000_000
    """How many environment steps to train for, forced moves included."""
    num_envs: int = 4096
    """How many games are played side by side."""
    rollout_length: int = 8
    """Decisions in each game between updates."""
    minibatch_size: int = 2048
    """Decisions in each gradient step."""
    learning_rate: float = 0.02
    """Muon's rate for the hidden layers at the start; the other weights get a fifth of it."""
    critic_hidden: tuple[int, ...] = (128, 128)
    """The widths of the hidden layers of the critic, which sees all hands."""
    older_opponents: float = 0.0
    """The share of games against a random older policy. The thesis uses 0.2."""
    kl: float = 0.0
    """How hard the policy is pulled toward the one from --init."""
    opponent: str | Agent | None = None
    """An agent to train against, named as for eval. It does not learn."""
    partner: str | Agent | None = None
    """An agent for the other seats of the learner's team. It does not learn."""
    frozen_share: float = 1.0
    """The share of games with --opponent and --partner, of those without an older opponent."""
    win_match: bool = False
    """In a game of several rounds, play for the chance of winning it, not for points."""
    reward: str | Reward | None = None
    """MODULE:NAME of a function (env, before, action, after) that gives each seat's reward."""
    discount: float = 1.0
    """What a reward counts for with each decision, by any seat, that comes before it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("total_steps", "num_envs", "rollout_length", "minibatch_size", at_least=1)
        self.require("critic_hidden", at_least=1)
        self.require("learning_rate", "kl", at_least=0)
        self.require("older_opponents", "frozen_share", "discount", at_least=0, at_most=1)
        for name in _AGENTS:  # so that a run keeps its "pretrained" when a newer one ships
            if isinstance(given := getattr(self, name), str):
                first, plus, rest = given.partition("+")
                object.__setattr__(self, name, pinned(first, make(self.game)) + plus + rest)
        if self.kl and self.init is None:
            raise TichujaxError("--kl pulls toward the policy from --init, so it needs --init")
        if self.frozen_share < 1 and self.opponent is None and self.partner is None:
            raise TichujaxError("--frozen-share needs --opponent or --partner")
        if self.win_match and self.reward is not None:
            raise TichujaxError("--win-match and --reward both say what to play for: choose one")
        if self.num_envs * self.rollout_length > 2**25:
            raise TichujaxError(
                f"--num-envs times --rollout-length must be at most {2**25:,}: "
                "a rollout takes about 3 kB a decision"
            )

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        return settings | {name: written(settings[name]) for name in OWN}

    def settled(self) -> Self:
        """Also with the history that frozen agents need, and the score in view for `win_match`."""
        config = super().settled()
        is_blind = self.network is None and config.network == DEFAULT
        if self.win_match and is_blind and make(self.game).supplies("standing_view"):
            return dataclasses.replace(self, network="tactical").settled()
        history = config.history
        for name in _AGENTS:
            given = getattr(self, name)
            needed = 0 if given is None else history_needed(frozen_agent(given, make(self.game)))
            if 0 < config.history < needed:
                raise TichujaxError(f"{flag(name)} needs --history {needed}, not {config.history}")
            history = max(history, needed)
        return dataclasses.replace(config, history=history)
