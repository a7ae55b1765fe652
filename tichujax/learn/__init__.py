"""The learners, and the run loop that they share.

Each algorithm is one file that reads from top to bottom: `ppo.py`, `dqn.py`, `dmc.py`, `nfsp.py`
and `bc.py`. `run/loop.py` has `train` and `resume`.
"""

from tichujax.learn.bc import BCConfig
from tichujax.learn.distill import DistillConfig
from tichujax.learn.dmc import DMCConfig
from tichujax.learn.dqn import DQNConfig
from tichujax.learn.league import LeagueConfig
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
    "DistillConfig",
    "LeagueConfig",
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
