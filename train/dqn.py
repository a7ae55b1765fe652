"""Train an agent by self-play with Double DQN. `python train/dqn.py --help` lists the flags.

The algorithm is in tichujax/learn/dqn.py, which reads from top to bottom:
the config, the rollout, the targets, the loss and the update.
"""

from tichujax.cli.train import run_script
from tichujax.learn.dqn import DQNConfig

if __name__ == "__main__":
    run_script(DQNConfig)  # `tichujax.learn.train`, with the config's fields as flags
