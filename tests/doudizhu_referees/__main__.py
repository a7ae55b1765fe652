"""Compare the engine with a referee and print what the deals covered; or play the real rule bot."""

import argparse
import itertools
from collections import Counter

import numpy as np

from .bot import points_against_the_bot
from .compare import BATCH, compare
from .leads import most_leads
from .programs import DouZero, OpenSpiel, RLCard

REFEREES = {"rlcard": RLCard, "douzero": DouZero, "openspiel": OpenSpiel}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.doudizhu_referees", description=__doc__)
    parser.add_argument("against", choices=[*REFEREES, "bot", "leads"])
    parser.add_argument("--turns", type=int, default=100_000, help="at least this many")
    parser.add_argument("--deals", type=int, default=1000, help="against the bot, each both ways")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    seen, seeds = Counter(), itertools.count(args.seed)
    if args.against == "leads":
        print("of {:,} hands of twenty cards, {} has the most leads: {}".format(*most_leads()))
        return
    if args.against == "bot":
        batches = range(-(-args.deals // BATCH))
        points = np.concatenate([points_against_the_bot(next(seeds)) for _ in batches])
        for name, by_deal in (("WP", (points > 0).mean(1)), ("ADP", points.mean(1))):
            margin = 1.96 * by_deal.std(ddof=1) / len(points) ** 0.5
            print(f"{name} {by_deal.mean():.3f} ± {margin:.3f} over {len(points):,} deals")
        return
    while seen["turns"] < args.turns:
        seen += compare(REFEREES[args.against], next(seeds))[0]
    deals, turns = seen.pop("deals", 0), seen.pop("turns", 0)
    for event in sorted(seen):
        print(f"{seen[event]:>12,}  {event}")
    print(f"{args.against}: agreed on {deals:,} deals, {turns:,} turns")


main()
