"""Learners, and the one run loop that they share."""

from tichujax.learn.bc import BCConfig
from tichujax.learn.dmc import DMCConfig
from tichujax.learn.dqn import DQNConfig
from tichujax.learn.ppo import PPOConfig
from tichujax.learn.run import resume, train
from tichujax.learn.run.loop import Run
from tichujax.learn.seeds import make_train

__all__ = [
    "BCConfig",
    "DMCConfig",
    "DQNConfig",
    "PPOConfig",
    "Run",
    "make_train",
    "resume",
    "train",
]
