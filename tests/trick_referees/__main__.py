"""Compare an engine with its referee, and print what the games covered."""

import argparse
import itertools
from collections import Counter

import tichujax

from .compare import compare, play


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.trick_referees", description=__doc__)
    parser.add_argument("--game", default="doppelkopf", help="such as wizard:players=5")
    parser.add_argument("--rounds", type=int, default=1000, help="at least this many")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    env, seen, seeds = tichujax.make(args.game), Counter(), itertools.count(args.seed)
    while seen["rounds"] < args.rounds:
        seen += compare(env, play(env, next(seeds)))
    rounds, steps = seen.pop("rounds", 0), seen.pop("steps", 0)
    for event in sorted(seen):
        print(f"{seen[event]:>12,}  {event}")
    print(f"{env.full_id}: agreed on {rounds:,} rounds, {steps:,} steps")


main()
