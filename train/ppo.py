"""Train an agent by self-play with PPO. `python train/ppo.py --help` lists the flags.

The algorithm is in tichujax/learn/ppo.py, which reads from top to bottom:
the config, the rollout, GAE, the loss and the update.
"""

from tichujax.cli.train import run_script
from tichujax.learn.ppo import PPOConfig

if __name__ == "__main__":
    run_script(PPOConfig)  # `tichujax.learn.train`, with the config's fields as flags
