"""Run the Doppelkopf paper's experiment. See `python train/doppelkopf_paper.py --help`."""

import sys

from tichujax.cli import main

if __name__ == "__main__":
    main(["doppelkopf-paper", *sys.argv[1:]])
