"""The engine agrees with the referee at every step of a seeded sample of games."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests.referee.combinations import KINDS, forms, legal_plays
from tests.referee.compare import BATCH, Disagreement, breaks_bomb_needlessly, compare
from tests.referee.deals import crowded_hand
from tichujax.games.tichu import card_names, parse_cards

EVERY_GAME = {
    *["dog", "single", "pair", "trio", "full house", "straight", "steps", "four of a kind"],
    *[f"{kind} with Phoenix" for kind in KINDS if kind != "dog"],
    *["single with Mah Jong", "straight with Mah Jong", "Dog to a partner who is out"],
    *["Dragon gift", "Dragon bombed", "Dragon ends the round", "Dragon ends a double victory"],
    *["Dog ends the round", "Mahjong ends the round", "double victory", "cards counted"],
    *["tichu", "grand tichu", "call won", "call lost", "four of a kind on four of a kind"],
    *["wish forces a lead", "wish forces a follower", "wish forces a bomb"],
    *["wish forces the Phoenix", "bomb instead of the wish"],
}
FULL_RULES_ONLY = {
    *["one-suit bomb", "one-suit bomb on four of a kind", "one-suit bomb on one-suit bomb"],
    *["bomb out of turn", "bomb declined", "bomb after the last pass", "bomb on own play"],
    *["several seats may bomb", "wish met out of turn", "play beside a one-suit bomb"],
}


def test_engine_agrees_on_tichu():
    seen = compare("tichu", rounds=600, seed=0)
    assert (EVERY_GAME | FULL_RULES_ONLY) - set(seen) == set()


@pytest.mark.slow
def test_engine_agrees_on_tichu_simple():
    seen = compare("tichu_simple", rounds=500, seed=0)
    assert EVERY_GAME - set(seen) == set()
    assert FULL_RULES_ONLY & set(seen) == set()


@pytest.mark.slow
@pytest.mark.optimised  # a match has thousands of steps
def test_engine_agrees_on_tichu_match():
    seen = compare("tichu_match", rounds=200, seed=0)
    assert {"match won", "match out of rounds"} <= set(seen)


@pytest.mark.parametrize(
    ("name", "other_rule", "complaint"),
    [
        ("points", len, "rewards"),
        ("laid_on", lambda table, play: play, "legal actions"),
        ("bombs", lambda hand, suit_bombs: [], "current player"),
        ("forms", lambda cards, play, suit_bombs: len(cards) < 5, "cannot be done with"),
    ],
)
def test_comparison_notices_a_changed_rule(monkeypatch, name, other_rule, complaint):
    monkeypatch.setattr(f"tests.referee.round.{name}", other_rule)
    with pytest.raises(Disagreement, match=complaint):
        compare("tichu", rounds=BATCH, seed=0)


def test_suits_form_the_play_and_keep_a_one_suit_bomb_if_any_choice_can():
    env, rng = tichujax.make("tichu"), random.Random(0)
    hands = [crowded_hand(rng) for _ in range(500)]
    leads = [(hand, play) for hand in hands for play in legal_plays(hand, None, suit_bombs=True)]

    def cards_of(hand, action):
        hands = jnp.zeros((4, 2), hand.dtype).at[0].set(hand)
        return env.cards_of(env.reset_after_exchange(hands, leader=0), action)

    chosen = jax.jit(jax.vmap(cards_of))(
        np.array([parse_cards(hand) for hand, _ in leads]),
        np.array([env.parse_action(play.name) for _, play in leads]),
    )
    faults = []
    for (hand, play), bits in zip(leads, np.asarray(chosen), strict=True):
        cards = frozenset(card_names(bits))
        fits = cards <= hand and forms(cards, play, suit_bombs=True)
        if not fits or breaks_bomb_needlessly(hand, cards, play):
            faults.append(f"{play.name} as {sorted(cards)} from {sorted(hand)}")
    assert not faults, f"{len(faults)} of {len(leads)} leads:\n" + "\n".join(faults[:10])
