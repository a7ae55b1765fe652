"""Train an agent by neural fictitious self-play. `python train/nfsp.py --help` lists the flags.

The algorithm is in tichujax/learn/nfsp.py, which reads from top to bottom:
the config, the reservoir, the rollout and the update.
"""

from tichujax.cli.train import run_script
from tichujax.learn.nfsp import NFSPConfig

if __name__ == "__main__":
    run_script(NFSPConfig)  # `tichujax.learn.train`, with the config's fields as flags
