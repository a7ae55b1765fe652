"""Every hand of twenty cards, to show that the list of legal actions is wide enough."""

import jax
import numpy as np

import tichujax
from tichujax.games.doudizhu import cards

_LOW, _BATCH = 7, 2**13  # a hand is joined from one of the low ranks and one of the others


def _halves(ranks):
    counts = np.indices(np.where(ranks, cards.COPIES + 1, 1), np.int8).reshape(len(ranks), -1).T
    return cards.from_counts(counts), counts.sum(1)


def most_leads():
    """How many hands there are, the one with the most leads, and how many it has."""
    env = tichujax.make("doudizhu_simple")
    first, is_low = env.reset(jax.random.key(0)), np.arange(cards.NUM_RANKS) < _LOW

    @jax.jit
    @jax.vmap
    def leads(hand):
        return env.legal_set(first.replace(hands=first.hands.at[0].set(hand))).count

    (low, low_sizes), (high, high_sizes) = _halves(is_low), _halves(~is_low)
    total, best = 0, (0, "")
    for size in range(21):
        hands = (low[low_sizes == size, None] | high[high_sizes == 20 - size]).reshape(-1, 4)
        total += len(hands)
        for start in range(0, len(hands), _BATCH):
            batch = np.resize(hands[start : start + _BATCH], (_BATCH, 4))
            counts = np.asarray(leads(batch))
            if counts.max() > best[0]:
                best = int(counts.max()), cards.spelled(batch[counts.argmax()])
    return total, best[1], best[0]
