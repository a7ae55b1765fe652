"""Learners, and the one run loop that they share."""

from tichujax.learn.bc import BCConfig
from tichujax.learn.dmc import DMCConfig
from tichujax.learn.dqn import DQNConfig
from tichujax.learn.nfsp import NFSPConfig
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.response import exploit
from tichujax.learn.run.config_file import load_config
from tichujax.learn.run.loop import Run, resume, train
from tichujax.learn.seeds import make_train
from tichujax.learn.transitions import (
    Transitions,
    collect_transitions,
    load_transitions,
    save_transitions,
)

__all__ = [
    "BCConfig",
    "DMCConfig",
    "DQNConfig",
    "NFSPConfig",
    "PPOConfig",
    "Run",
    "Transitions",
    "collect_transitions",
    "exploit",
    "load_config",
    "load_transitions",
    "make_train",
    "resume",
    "save_transitions",
    "train",
]
