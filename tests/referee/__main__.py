"""Compare the engine with the referee, and print what the games covered."""

import argparse
import gc
import sys
import time

from . import variants
from .compare import GAMES, Disagreement, compare


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.referee", description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000, help="at least this many")
    parser.add_argument("--game", choices=[*GAMES, *variants.GAMES], default="tichu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rule-agent", action="store_true", help="check its choices too")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    gc.set_threshold(100_000)  # the games make many short-lived lists, and no cycles
    start = time.process_time()
    try:
        check = variants.compare if args.game in variants.GAMES else compare
        seen = check(args.game, args.rounds, args.seed, args.rule_agent, batch=512)
    except Disagreement as error:
        sys.exit(str(error))
    seconds = time.process_time() - start
    rounds, steps = seen.pop("rounds"), seen.pop("decisions")
    for event in sorted(seen, key=str.lower):
        print(f"{seen[event]:>12,}  {event}")
    print(
        f"{args.game}: agreed on {rounds:,} rounds, {steps:,} steps, in {seconds:.0f} CPU-seconds"
    )


main()
