"""The coach's costs are the known ones, and it tells a seat nothing that the seat did not know."""

import contextlib
import json
import sys
from functools import cache

import jax
import numpy as np
import pytest

from tests.commands import refusal
from tests.recorded import run
from tests.sitting import ENV, finished
from tichujax import TichujaxError, cli, records
from tichujax.games.tichu.cards import CARD_IDS
from tichujax.play import Table
from tichujax.play.coach import Coach

POSITION = "hand: 2 2 5 6 7 8 9 10 q q k a ph dr; partner: tichu; previous: 1 wish 9"


pytestmark = pytest.mark.usefixtures("tiny")


@cache
def coach():
    return Coach(ENV, "rule")


@cache
def reviewed():
    """Seat 1 has called Grand Tichu on an ordinary hand, and then played as the rule agent."""
    (review,) = coach().review(finished().record, seat=1)
    return review


def test_a_cost_is_what_the_better_move_would_have_won():
    table = Table("tiny", "rule", seat=0, seed=0, adviser="rule")
    wrong_coin = table.env.action_name(1 - int(table.state.coin))
    table.play(wrong_coin).play("left")
    (review,) = Coach("tiny", "rule").review(table.record, seat=0)
    # The wrong coin loses 1. Then left takes 1, where the rule agent would have paid 4.
    assert [lesson.played.gap for lesson in review.lessons] == [1, 3]
    assert [lesson.played.value for lesson in review.lessons] == [0, 0]
    assert [lesson.move for lesson in review.costliest] == [2, 1]
    assert review.costliest[0].verdict == "3 ± 0 points against right"
    assert review.result == 0
    with pytest.raises(TichujaxError, match="reviews one Record of tichu"):
        coach().review(table.record, seat=0)


def test_review_lists_the_damage_before_it_reviews(capsys, tmp_path):
    table = Table("tiny", "rule", seat=0, seed=0, adviser="rule").play("left").play("left")
    records.save(path := tmp_path / "game.jsonl", table.record)
    path.write_text(path.read_text() + path.read_text()[:-9])
    with pytest.raises(SystemExit), contextlib.redirect_stderr(sys.stdout):
        cli.main(["review", str(path), "--agent", "rule", "--no-costs"])
    assert capsys.readouterr().out.startswith(f"{path}, round 2, line 2: ")


def test_a_hint_can_give_points():
    table = Table("tiny", "rule", seat=0, seed=0, adviser="rule").play("left")
    assert table.hint(points=True) == "right (+4 ± 0 points), left (+1 ± 0 points: 3 ± 0 fewer)"


@pytest.mark.slow
def test_a_rash_call_is_the_costliest_decision():
    worst = reviewed().costliest[0]
    assert (worst.move, worst.played.label) == (2, "grand tichu")
    assert worst.played.gap > worst.played.gap_error > 0
    assert reviewed().result == finished().state.rewards[1]
    assert json.loads(json.dumps(worst.as_json()))["played"]["gap"] == round(worst.played.gap, 4)


@pytest.mark.slow
def test_every_hidden_card_is_with_another_seat():
    last = reviewed().lessons[-1]
    chances = np.array(list(last.hidden.values()))
    np.testing.assert_allclose(chances.sum(1), 1)
    assert not chances[:, 1].any()
    assert not {card.name for card in last.scene.seats[1].cards} & set(last.hidden)


@pytest.mark.slow
def test_advice_is_the_same_whatever_the_hidden_cards():
    states, dialogue = records.replay(finished().record), ENV.notation.dialogue(("a",) * 4)
    time = reviewed().lessons[-3].move - 1
    true = jax.tree.map(lambda x: x[time], states)
    other = jax.device_get(ENV.resample(jax.random.key(5), jax.device_put(true), 1))
    assert (other.hands != true.hands).any()
    first, second = (coach().weigh(state, dialogue) for state in (true, other))
    assert (first.as_json(), str(first)) == (second.as_json(), str(second))


@pytest.mark.slow
def test_review_gives_the_costs(capsys, tmp_path):
    records.save(path := tmp_path / "game.jsonl", finished().record)
    screen = run(capsys, "review", path, "--agent", "rule")[1]
    assert "The costliest:\n  round 1, move 2: person's grand tichu cost " in screen
    lines = map(
        json.loads, run(capsys, "review", path, "--agent", "rule", "--json")[1].splitlines()
    )
    call = next(lines)
    assert call["cost"] == pytest.approx(reviewed().lessons[0].played.gap, abs=1e-3)
    assert call["better"] == call["preferred"] != call["played"]


@pytest.mark.slow
def test_advice_keeps_to_the_wish_from_a_text_or_a_file(capsys, tmp_path):
    (file := tmp_path / "position.txt").write_text(POSITION.replace("; ", "\r\n"), "utf-16")
    flags = "--agent", "rule", "--game", "tichu"
    typed, saved = (run(capsys, "advise", given, *flags, "--json")[1] for given in (POSITION, file))
    assert typed == saved
    choices = json.loads(typed.splitlines()[0])["choices"]
    assert {choice["label"] for choice in choices} == {"9", "tichu"}
    assert [choice["gap"] > 0 for choice in choices] == [False, True]


@pytest.mark.slow
def test_advice_in_mid_round_averages_over_the_cards_that_may_be_gone():
    """The last opponent holds one of three cards, and the other two are gone."""
    kept = "R2", "Dragon", "RA", "G3"
    gone = " ".join(name for name in CARD_IDS if name not in (*kept, "SK"))
    (advice,) = coach().advise(f"hand: r2 sk; cards: 1 0 0; out: partner; gone: {gone}")[:1]
    for name in kept[1:]:
        assert advice.hidden[name] == pytest.approx((1 / 3, 0, 0, 0), abs=0.1)
    assert "you leave 2 of them unnamed" in str(advice)
    assert advice.as_json()["assumptions"] == list(advice.assumptions)
    assert not any(seat.labels for seat in advice.scene.seats)  # such as made-up points
    assert min(choice.error for choice in advice.choices) > 0


def test_a_position_that_is_impossible_or_missing_gets_one_line(capsys):
    assert "line 1: that is 2 cards" in refusal(capsys, "advise", "hand: dr ph")
    assert "cannot read nothing.txt" in refusal(capsys, "advise", "nothing.txt")
