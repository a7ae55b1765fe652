"""Doppelkopf's scoring and rulings, the human deals, and a person at its table."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tichujax
from tests import playing
from tests.recorded import DATA, needs_data
from tichujax import TichujaxError
from tichujax.games.doppelkopf import Contract, rules
from tichujax.games.doppelkopf.cards import club_queens
from tichujax.play import Table

ENV = tichujax.make("doppelkopf")
HANDS = [
    "CQ SA SA S10 S10 SK SK S9 S9 HA HA D9",
    "CQ CA CA C10 C10 CK CK C9 C9 HK HK D9",
    "H10 H10 SQ SQ HQ HQ DQ DQ CJ CJ H9 H9",
    "SJ SJ HJ HJ DJ DJ DA DA D10 D10 DK DK",
]
WEDDING = [HANDS[0].replace("D9", "CQ"), HANDS[1].replace("CQ", "D9"), *HANDS[2:]]
HEALTHY = "healthy, healthy, healthy, healthy"


def step(state, move):
    state = ENV.step(state, np.int32(ENV.parse_action(move)))
    assert not state.illegal, move
    return state


def after(moves="", hands=HANDS):
    deal = np.array(ENV.notation.read_deal({"hands": hands}), np.uint32)
    state = ENV.notation.start(deal, 0, None)
    for move in filter(None, moves.split(", ")):
        state = step(state, move)
    return state


def calls(state):
    names = map(ENV.action_name, np.flatnonzero(ENV.legal_action_mask(state)))
    return [name for name in names if name.islower()]


@pytest.mark.parametrize(
    ("points", "tricks", "levels", "expected"),
    [  # Re's points and tricks; the levels that Re and Kontra have called; the score of each Re
        (121, 6, (0, 0), 1),
        (120, 6, (0, 0), -2),  # Kontra wins, and gets 1 for being Kontra
        (120, 6, (0, 1), 3),  # only Kontra was called, so it needs 121
        (120, 6, (1, 1), -6),
        (151, 8, (2, 0), 5),
        (150, 8, (2, 0), -5),
        (120, 6, (2, 0), -6),  # Kontra reaches 120 against no 90
        (240, 11, (5, 0), -8),  # a trick without points is still a trick
        (240, 12, (5, 1), 13),
        (130, 6, (2, 2), 1),  # both fail, and Re has reached 120
        (160, 8, (3, 2), 2),  # both fail: Kontra is under 90, and Re has reached 120
    ],
)
def test_scores(points, tricks, levels, expected):
    state = after().replace(
        points=np.array([points, 0, 240 - points, 0]), tricks=np.array([tricks, 0, 12 - tricks, 0])
    )
    assert jax.jit(rules.score)(state.replace(calls=np.int8(levels))).tolist() == [
        *(expected, expected, -expected, -expected)
    ]


def test_extra_points_count_against_opponents_and_not_in_a_solo():
    state = after().replace(
        points=np.array([130, 0, 110, 0]),
        tricks=np.array([6, 0, 6, 0]),
        extras=np.int8([2, 0, 0, 1]),
        foxes=np.int8([[0, 1, 1, 0], [0] * 4, [0] * 4, [0] * 4]),
    )
    solo = state.replace(contract=np.int8(Contract.JACKS), declarer=np.int8(0))
    scores = [jax.jit(rules.score)(s).tolist() for s in (state, solo)]
    assert scores == [[3, 3, -3, -3], [3, -1, -1, -1]]


def test_a_late_answer_is_allowed_but_no_raise_after_it():
    state = after(f"{HEALTHY}, re, HA, HK, H9, DK, DK, D9, D9, DQ")
    assert (state.current_player, calls(state)) == (2, ["kontra"])
    assert calls(step(state, "kontra")) == []
    assert calls(after(f"{HEALTHY}, HA, HK, H9, DK, DK, D9, D9, DQ")) == []


def test_in_a_wedding_calls_wait_for_the_deciding_trick():
    state = after("wedding, healthy, healthy, healthy", WEDDING)
    assert calls(state) == []
    for card in ("CQ", "D9", "DQ", "DK", "HA", "HK", "H9", "DK"):
        state = step(state, card)
    assert ENV.sides(state).tolist() == [0, 1, 1, 0]
    assert calls(state) == ["re"]  # on ten cards


@pytest.mark.parametrize("hands", [HANDS, WEDDING])
def test_a_side_is_hidden_until_a_call_or_a_queen_shows_it(hands):
    def known(moves):
        fields = ENV.split_observation(np.asarray(ENV.observe(after(moves, hands), 3)))
        return fields["re"].tolist(), fields["kontra"].tolist()

    assert known(f"{HEALTHY}, HA") == ([0, 0, 0, 0], [1, 0, 0, 0])
    assert known(f"{HEALTHY}, re") == known(f"{HEALTHY}, CQ") == ([0, 1, 0, 0], [1, 0, 0, 0])


def test_two_kontra_seats_show_both_re_seats_only_where_no_one_can_have_both_queens():
    state = after(f"{HEALTHY}, HA, HK, kontra")
    for simple, re in ((False, [0, 0, 0, 0]), (True, [0, 1, 1, 0])):
        seen = ENV.observe(state.replace(simple=jnp.bool_(simple)), 3)
        assert ENV.split_observation(np.asarray(seen))["re"].tolist() == re


def test_a_seat_that_said_healthy_is_seldom_resampled_with_both_queens():
    def share_with_both(moves):
        states = jax.tree.map(lambda x: np.repeat(x[None], 8 * playing.BATCH, 0), after(moves))
        return (club_queens(playing.resample(ENV, states, 2).hands) == 2).mean(0)

    by_chance = 12 / 36 * 11 / 35
    assert share_with_both("") == pytest.approx([by_chance, by_chance, 0, by_chance], abs=0.04)
    first, second, _, not_asked = share_with_both("healthy, healthy")
    assert 0 < first + second < 0.03
    assert not_asked > 0.08


@needs_data
def test_the_human_deals_replay_to_their_scores():
    lines = (DATA / "doppelkopf_games.jsonl").read_text().splitlines()
    for game in map(json.loads, lines):
        hands, contract = game["hands_in_play_order"], game["contract"]
        state = after(hands=[" ".join(hand) for hand in hands])
        while ENV.phases[state.phase] == "contract":
            declared = contract if contract == "wedding" else f"{contract} solo"
            state = step(state, declared if state.current_player == game["declarer"] else "healthy")
        for number in range(48):
            seat, trick = int(state.current_player), number // 4
            for call in game["calls"]:
                if (call["seat"], call["before_own_card_in_trick"]) == (seat, trick):
                    state = step(state, "no " * call["call"].isdigit() + call["call"])
            state = step(state, hands[seat][trick])
        assert state.terminated
        assert state.rewards.tolist() == game["scores"]
    assert len(lines) == 13


def test_a_person_is_told_why_not_and_sees_no_hidden_side():
    state = jax.device_get(after(f"{HEALTHY}, HA"))
    reasons = {
        "SA": "there is no SA in the hand",
        "C9": "hearts must be followed",
        "kontra": "this seat plays for Re",
        "no 90": "a raise needs the call Re first",
        "wedding": "the contract is settled",
    }
    assert {move: ENV.notation.reason(state, ENV.parse_action(move)) for move in reasons} == reasons
    assert [seat.side for seat in state.scene(3, "abcd").seats] == [None, None, None, 1]
    assert [seat.side for seat in state.scene(None, "abcd").seats] == [0, 0, 1, 1]

    table = Table(ENV, "rule", seed=1)
    with pytest.raises(TichujaxError, match="a contract is due first"):
        table.play("re")
    assert "You: jacks solo" in repr(table.play("Jacks"))
    while table.moves:
        table.play("#1")
    assert "Re, You: " in repr(table)
    assert table.record.rounds[0].score == tuple(table.state.rewards)
