"""DouDizhu against three other programs, its rulings by name, and its default network."""

from collections import Counter

import jax
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.doudizhu_referees import programs
from tests.doudizhu_referees.compare import BATCH, choices, compare, started, stepped
from tichujax import TichujaxError
from tichujax.agents.flax import nnx
from tichujax.agents.networks.contract import Architecture, policy_of, views_of
from tichujax.core.dialogue import Move
from tichujax.games.doudizhu.actions import PASS, SHAPES, plays

FULL, SIMPLE = tichujax.make("doudizhu"), tichujax.make("doudizhu_simple")
KINDS = {
    "solo": 15,
    "pair": 13,
    "trio": 13,
    "trio with a solo": 182,
    "trio with a pair": 156,
    "chain": 36,
    "chain of pairs": 52,
    "chain of trios": 45,
    "plane with solos": 21_822,
    "plane with pairs": 2_939,
    "four with two solos": 1_326,
    "four with two pairs": 858,
    "bomb": 13,
    "rocket": 1,
    "pass": 1,
}
HANDS = ["33334445556789TJQ", "456677889TTJJQQKA", "6789TJQKKKAAA2222"]
AUCTION = {"hands": HANDS, "kitty": "9BR", "opener": 0}


def after(moves, env=FULL, deal=AUCTION):
    """The state and its legal moves by name, from the referees' compiled programs."""
    states = started(env, [deal] * BATCH)
    for move in moves.split(",") if moves else ():
        actions = np.full(BATCH, env.parse_action(move), np.int32)
        states = jax.device_get(stepped(env, states, actions)[0])
    listed = np.asarray(choices(env, states)[0][0])
    return playing.take(states, 0), [env.action_names[action] for action in listed[listed >= 0]]


def test_the_actions_are_rlcards():
    assert Counter(SHAPES[shape].kind for shape in plays().shape[: PASS + 1]) == KINDS
    assert FULL.action_names == (*SIMPLE.action_names, "bid 1", "bid 2", "bid 3")
    theirs = pytest.importorskip("rlcard.games.doudizhu.utils").ACTION_2_ID
    assert sorted(SIMPLE.action_names) == sorted(theirs)


@pytest.mark.parametrize(
    ("module", "referee", "covered"),
    [
        ("rlcard", programs.RLCard, ["plane with solos", "four with two pairs", "bomb"]),
        ("douzero", programs.DouZero, ["bomb", "rocket"]),
        ("pyspiel", programs.OpenSpiel, ["bid", "spring", "bomb"]),
    ],
    ids=["rlcard", "douzero", "openspiel"],
)
def test_a_referee_agrees(module, referee, covered):
    pytest.importorskip(module)
    seen, _ = compare(referee, seed=0)
    assert [case for case in covered if not seen[case]] == []


def test_the_rule_agent_makes_the_real_bots_moves_but_for_chance():
    pytest.importorskip("douzero")
    same = []

    def choose(rng, number, table, moves, rule):
        bomb_or_pass = all(
            len(set(move)) == 1 == len(move) - 3 or move in ("BR", "pass") for move in moves
        )
        if not bomb_or_pass:
            same.append(table.bots_move() == rule)
        return rule if rule in moves else rng.choice(moves)

    compare(programs.DouZero, 1, choose)
    assert len(same) > 1000
    assert np.mean(same) > 0.99


@pytest.mark.parametrize("cards", ["333BR4", "333444BR", "3333BR", "JQKA2", "AAA222", "33334444"])
def test_these_cards_are_no_combination(cards):
    with pytest.raises(TichujaxError, match="no combination"):
        SIMPLE.parse_action(cards)


def test_cards_are_read_as_people_type_them():
    typed = "4 4 3 3 3", "r,b", "10 j q k a", " Pass "
    assert [SIMPLE.action_name(SIMPLE.parse_action(text)) for text in typed] == [
        *("33344", "BR", "TJQKA", "pass")
    ]


def test_a_person_reads_10_as_on_the_card():
    dialogue = FULL.notation.dialogue(["Ann", "Bob", "Cy"])
    state = jax.device_get(after("bid 3,6789T")[0])
    tens = FULL.parse_action("TT")
    assert dialogue.ask(state) == "Beat 6 7 8 9 10, or pass"
    assert dialogue.label(state, tens) == "10 10"
    assert dialogue.read(state, "10 10") == [Move(tens)]
    assert dialogue.refuse(state, Move(tens)).startswith("6 7 8 9 10 is beaten only")
    with pytest.raises(TichujaxError, match="'3 10' is no combination"):
        dialogue.read(state, "3T")


def test_who_has_passed_may_bid_later_and_two_passes_end_the_auction():
    assert after("pass,bid 1,pass")[1] == ["pass", "bid 2", "bid 3"]
    state, moves = after("pass,bid 1,pass,bid 2,pass,pass")
    assert (state.landlord, state.current_player, state.bid) == (0, 0, 2)
    assert "BR" in moves  # from the kitty
    assert "pass" not in moves


def test_three_passes_end_the_deal_for_nothing():
    state, _ = after("pass,pass,pass")
    assert (state.terminated, state.illegal, state.rewards.any()) == (True, False, False)


def test_a_bomb_beats_all_but_a_higher_one_and_a_pass_does_not_bar_playing_later():
    assert after("bid 3,3333,pass")[1] == ["2222", "pass"]
    assert after("bid 3,3333,pass,2222,BR")[1] == ["pass"]
    assert "A" in after("bid 3,6,pass,7,8")[1]


def test_bombs_and_a_spring_double_the_bid_and_four_with_kickers_does_not():
    def paid(*leads):
        return after("bid 3," + ",pass,pass,".join(leads))[0].rewards.tolist()

    assert paid("3333", "BR", "444555", "6789TJQ", "9") == [48, -24, -24]
    assert paid("33339B", "R", "444555", "6789TJQ") == [12, -6, -6]


def test_the_papers_game_has_no_spring():
    deal = {"hands": [HANDS[0] + "9BR", *HANDS[1:]]}
    moves = ",pass,pass,".join(["3333", "B", "R", "444555", "6789TJQ", "9"])
    assert after(moves, SIMPLE, deal)[0].rewards.tolist() == [4, -2, -2]


def test_the_hand_is_fifteen_counts():
    state = started(FULL, [AUCTION] * BATCH)
    hand = FULL.split_observation(playing.observe(FULL, state, state.current_player))["hand"][0]
    assert hand.tolist() == [4, 3, 3, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]


@pytest.mark.slow
def test_the_network_scores_just_the_masks_actions_and_sees_no_hidden_card():
    @playing.quick_jit
    def options(states):
        network = Architecture("doudizhu:width=4", (8,)).build(FULL, nnx.Rngs(0))
        policy = policy_of(network, FULL, views_of(network, FULL, states))
        return policy.probs, jax.vmap(FULL.legal_action_mask)(states)

    states = playing.some(playing.moves(FULL)[0], playing.BATCH)
    chances, mask = jax.device_get(options(states))
    assert ((chances > 0) == mask).all()
    np.testing.assert_allclose(chances.sum(1), 1, rtol=1e-5)
    resampled = playing.resample(FULL, states, states.current_player)
    np.testing.assert_array_equal(options(resampled)[0], chances)
