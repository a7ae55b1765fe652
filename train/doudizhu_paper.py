"""Run the comparison of DouZero and DeltaDou. See `python train/doudizhu_paper.py --help`."""

import sys

from tichujax.cli import main

if __name__ == "__main__":
    main(["doudizhu-paper", *sys.argv[1:]])
