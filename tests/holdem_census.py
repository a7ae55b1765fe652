"""Ranks all 133,784,560 hands of seven cards, and times the evaluator beside eval7's.

python -m tests.holdem_census
"""

import math
import time
from itertools import combinations

import numpy as np

from tichujax.games.holdem import hand_strength
from tichujax.games.holdem.cards import NAMES, Category, category_of

BATCH = 2**16


def every_hand():
    """In batches of int8[up to BATCH, 7]: two low cards, and each choice of five above them."""
    fives = np.fromiter(combinations(range(52), 5), (np.int8, 5))
    batch = np.zeros((BATCH, 7), np.int8)
    for low, high in combinations(range(47), 2):
        batch[:, :2] = low, high
        for first in range(len(fives) - math.comb(51 - high, 5), len(fives), BATCH):
            part = fives[first : first + BATCH]
            batch[: len(part), 2:] = part
            yield batch, len(part)


def census():
    """How many hands have each category, from a high card up."""
    counts = np.zeros(len(Category), np.int64)
    for batch, count in every_hand():
        categories = category_of(np.asarray(hand_strength(batch))[:count])
        counts += np.bincount(categories, minlength=len(Category))
    return counts.tolist()


def hands_a_cpu_second(rank, count, repeats):
    rank()
    began = time.process_time()
    for _ in range(repeats):
        rank()
    return count * repeats / (time.process_time() - began)


def main():
    import eval7

    for category, count in zip(Category, census(), strict=True):
        print(f"{count:>12,}  {category.name.lower().replace('_', ' ')}")
    hands = np.random.default_rng(0).random((BATCH, 52)).argsort()[:, :7].astype(np.int8)
    deck = [eval7.Card(name) for name in NAMES]
    listed = [[deck[card] for card in hand] for hand in hands.tolist()]
    ours = hands_a_cpu_second(lambda: hand_strength(hands).block_until_ready(), BATCH, 500)
    theirs = hands_a_cpu_second(lambda: list(map(eval7.evaluate, listed)), BATCH, 5)
    print(f"{ours:,.0f} hands a CPU-second; eval7 {theirs:,.0f}; {ours / theirs:.0f} times as many")


if __name__ == "__main__":
    main()
