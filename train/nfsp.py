"""Train an agent by self-play with NFSP. See `python train/nfsp.py --help`."""

import sys

from tichujax.cli import main

if __name__ == "__main__":
    main(["train", "nfsp", *sys.argv[1:]])
