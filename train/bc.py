"""Clone the play in logs and records, or an agent's. `python train/bc.py --help` lists the flags.

The algorithm is in tichujax/learn/bc.py, which reads from top to bottom:
the config, the loss and the update.
"""

from tichujax.cli.train import run_script
from tichujax.learn.bc import BCConfig

if __name__ == "__main__":
    run_script(BCConfig)  # `tichujax.learn.train`, with the config's fields as flags
