"""Run the Wizard paper's experiment. See `python train/wizard_paper.py --help`."""

import sys

from tichujax.cli import main

if __name__ == "__main__":
    main(["wizard-paper", *sys.argv[1:]])
