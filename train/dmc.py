"""Train an agent by self-play with Deep Monte Carlo. `python train/dmc.py --help` lists the flags.

The algorithm is in tichujax/learn/dmc.py, which reads from top to bottom:
the config, the returns, the loss and the update.
"""

from tichujax.cli.train import run_script
from tichujax.learn.dmc import DMCConfig

if __name__ == "__main__":
    run_script(DMCConfig)  # `tichujax.learn.train`, with the config's fields as flags
