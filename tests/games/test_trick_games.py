"""Wizard and Doppelkopf against their referees, and the resampling that they share."""

import itertools
from collections import Counter
from functools import cache

import jax
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.playing import BATCH, take
from tests.trick_referees import compare
from tests.trick_referees.doppelkopf import DECK, SOLOS
from tichujax.games import bits
from tichujax.games.tricks.resample import Unseen, redeal

GAMES = ["wizard", "doppelkopf", pytest.param("doppelkopf_simple", marks=pytest.mark.slow)]
COVERED = {
    "wizard": ["trump named", "wizard after a led jester", "two wizards", "exact_bid"],
    "doppelkopf": [
        *SOLOS,
        *("late answer", "both fail", "silent_wedding", "solo before a wedding"),
        *("wedding of 2 after trick 2", "fox", "trick of 40", "last trick with CJ"),
    ],
    "doppelkopf_simple": ["re", "kontra", "fox"],
}


@cache
def played(game, seed=0):
    return compare.play(tichujax.make(game), seed)


@pytest.mark.parametrize("game", GAMES)
def test_the_referee_agrees_on_turns_moves_scores_events_and_the_rule_agent(game):
    env, seeds = tichujax.make(game), range(3 if game == "doppelkopf" else 1)
    games = 24 if game == "wizard" else BATCH
    seen = sum((compare.compare(env, played(game, seed), games) for seed in seeds), Counter())
    assert [case for case in COVERED[game] if not seen[case]] == []


@pytest.mark.parametrize("game", GAMES)
def test_all_that_was_played_is_legal_with_the_resampled_hands_too(game):
    env, steps, chance = tichujax.make(game), played(game), np.random.default_rng(0)
    rows = chance.permutation(np.argwhere(~steps.state.terminated))[: 6 * BATCH]
    states, seats = take(steps.state, tuple(rows.T)), chance.integers(4, size=len(rows))
    resampled = playing.resample(env, states, seats)
    assert playing.differing(resampled.hands, states.hands).mean() > 0.9

    for row, (time, number) in enumerate(rows):
        start = np.flatnonzero(steps.rewards[:time, number].any(1)).max(initial=-1) + 1
        moves = [env.action_names[action] for action in steps.action[start:time, number]]
        true, turned = compare.dealt(env, steps.deal[start, number])
        hands = [
            [env.deck.names[card] for pile in piles for card in env.deck.listed(pile)]
            for piles in zip(resampled.hands[row], resampled.played[row], strict=True)
        ]
        assert sorted(hands[seats[row]]) == sorted(true[seats[row]])
        assert list(map(len, hands)) == list(map(len, true))
        copies = Counter(itertools.chain(*hands, [turned] if turned else []))
        if game == "wizard":
            assert all(
                n <= (4 if card in ("Wizard", "Jester") else 1) for card, n in copies.items()
            )
        else:
            assert copies == Counter(DECK)

        real, other = (compare.referee_for(env, dealt, turned) for dealt in (true, hands))
        for move in moves:
            assert move in other.legal()
            assert other.turn == real.turn
            real.move(move)
            other.move(move)
        assert getattr(other, "shown", None) == getattr(real, "shown", None)


@pytest.mark.parametrize(
    ("allowed", "room", "most_off"),
    [
        ([[1, 1, 1]] * 3, [2, 3, 3], None),
        ([[0, 1, 1], [1, 1, 0], [1, 0, 0]], [2, 3, 3], None),  # dealing blindly gets stuck here
        ([[0, 1, 1], [1, 0, 1], [1, 1, 0]], [3, 3, 2], 0.1),
        ([[1, 1, 1], [1, 1, 1], [0, 1, 1]], [3, 2, 3], 0.1),
    ],
)
def test_every_deal_that_fits_the_voids_comes_about_equally_often(allowed, room, most_off):
    suit_of = [0, 0, 0, 1, 1, 1, 2, 2]
    possible = [
        holders
        for holders in itertools.product(range(3), repeat=8)
        if [holders.count(h) for h in range(3)] == room
        and all(allowed[suit][holder] for suit, holder in zip(suit_of, holders, strict=True))
    ]
    suits = np.array([bits.pack(np.flatnonzero(np.equal(suit_of, s)).tolist()) for s in range(3)])
    piles = np.asarray(_redeal(Unseen(suits, np.array(allowed, bool), np.array(room, np.int32))))
    drawn = Counter(map(tuple, (piles[:, :, :1] >> np.arange(8) & 1).argmax(1).tolist()))
    assert set(drawn) == set(possible)
    counts = np.array([drawn[holders] for holders in possible])
    if most_off is None:
        assert playing.is_even(counts)
    else:
        assert np.abs(counts / counts.sum() - 1 / len(counts)).sum() / 2 < most_off


@jax.jit
def _redeal(unseen):
    return jax.vmap(lambda key: redeal(key, unseen, 9))(jax.random.split(jax.random.key(0), 30_000))
