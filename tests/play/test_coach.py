"""The coach's costs are the known ones, and it tells a seat nothing that the seat did not know."""

import contextlib
import dataclasses
import json
import re
import sys
from functools import cache

import jax
import numpy as np
import pytest

from tests.commands import refusal
from tests.play import calibration
from tests.recorded import run
from tests.sitting import ENV, finished
from tests.table import Table as Stacked
from tichujax import TichujaxError, cli, records
from tichujax.games.tichu.cards import CARD_IDS, card_names
from tichujax.play import Table
from tichujax.play.coach import Coach, read_position
from tichujax.play.findings import costliest, habits
from tichujax.play.live import steps_of
from tichujax.play.opinion import opinion_of
from tichujax.play.remarks import Remark
from tichujax.play.steps import legal_actions, steps_in
from tichujax.play.story import Story, moments
from tichujax.play.weighing import Candidates

POSITION = "hand: 2 2 5 6 7 8 9 10 q q k a ph dr; partner: tichu; previous: 1 wish 9"
EFFORT = 0.05
REVIEW = "--agent", "rule", "--effort", EFFORT


pytestmark = pytest.mark.usefixtures("tiny")


@cache
def coach():
    return Coach(ENV, "rule", EFFORT)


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
    assert json.loads(json.dumps(worst.as_json()))["played"]["gap"] == pytest.approx(
        worst.played.gap, rel=1e-5
    )
    assert worst.habit == "calling Grand Tichu too boldly"
    assert any(reason.startswith("a call lost by person: ") for reason in worst.reasons)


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
    screen = run(capsys, "review", path, *REVIEW)[1]
    assert "The costliest:\n  round 1, before the first trick: person's grand tichu cost " in screen
    lines = map(json.loads, run(capsys, "review", path, *REVIEW, "--json")[1].splitlines())
    call = next(lines)
    assert call["cost"] == pytest.approx(reviewed().lessons[0].played.gap, abs=1e-3)
    assert call["better"] == call["preferred"] != call["played"]
    assert (call["phase"], call["lesson"]["costly"]) == ("grand_tichu", True)
    whole = json.loads(run(capsys, "review", path, *REVIEW, "--json", "--summary")[1])
    assert whole["agreement"]["grand_tichu"] == {"decisions": 1, "agreed": 0}
    assert whole["agreement"]["exchange"] == {"decisions": 3, "agreed": 3}
    assert "  exchange: 3 of 3 (100%)\n" in screen


@pytest.mark.slow
def test_advice_keeps_to_the_wish_from_a_text_or_a_file(capsys, tmp_path):
    (file := tmp_path / "position.txt").write_text(POSITION.replace("; ", "\r\n"), "utf-16")
    flags = *REVIEW, "--game", "tichu"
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


def test_the_agents_own_opinion_averages_over_them_too():
    class CardCounter:
        """It leads its 2 if the Dragon is gone, and otherwise its King."""

        def act(self, key, state):
            return self.probabilities(state).argmax()

        def probabilities(self, state):
            name = "2" if "Dragon" in card_names(np.bitwise_or.reduce(state.played)) else "K"
            return np.eye(1, ENV.num_actions, ENV.parse_action(name))[0]

    gone = " ".join(name for name in CARD_IDS if name not in ("R2", "SK", "Dragon", "RA", "G3"))
    text = f"hand: r2 sk; cards: 1 0 0; out: partner; gone: {gone}"
    state, names, _, redraw = read_position(ENV, text)
    tree = Candidates(
        CardCounter(), ENV, ENV.spec.coaching(ENV.notation.dialogue(names)), state, redraw
    )
    assert tree.probability((ENV.parse_action("2"),)) == pytest.approx(2 / 3, abs=0.15)


def lessons_on(table, seat, *moves):
    """Play the moves, and return the lessons of the seat."""
    dialogue, remarks, steps = ENV.notation.dialogue("ABCD"), [], []
    for text in moves:
        steps += steps_in(text, dialogue, steps[-1].after if steps else jax.device_get(table.state))
    for number, (step, moment) in enumerate(zip(steps, moments(dialogue, steps), strict=True), 1):
        if step.seat == seat and len(legal_actions(ENV, step.before)) > 1:
            opinion = opinion_of(coach().search.policy, ENV, step.before)
            where = 1, number, seat, step.before, step.move.action
            remarks.append(Remark(*where, *opinion, dialogue, moment, 0.0))
    return list(coach().lessons(remarks))


def with_two_left(own, other):
    """Seat 0 is out first, and then seat 3. Seat 1 leads against seat 2."""
    return Stacked("R2", own, other, "GA").play("2", "pass", "pass", "A", "pass", "pass")


@pytest.mark.slow
def test_with_two_players_left_the_values_are_exact():
    (lesson,) = lessons_on(with_two_left("R3 R10 G10", "S4 SK"), 1, "3")
    values = {choice.label: (choice.value, choice.gap, choice.error) for choice in lesson.choices}
    # The pair goes through, and seat 1 gets the tens and the King. Any single loses them all.
    assert values == {
        "10 10": (30, 0, 0),
        "10": (-30, 60, 0),
        "3": (-30, 60, 0),
        "tichu": (-70, 100, 0),
    }
    assert lesson.verdict == "60 points against 10 10 with perfect play"
    assert lesson.choices[0].line == "B: 3"
    assert "B left last: 0% instead of 100%" in lesson.reasons

    (lesson,) = lessons_on(with_two_left("R3 G3 R4 G4", "S2 SK"), 1, "3 3")
    assert (lesson.is_costly, lesson.verdict) == (False, "nothing: none did better")


@pytest.mark.slow
def test_no_value_is_more_than_the_round_can_give():
    """Seat 0 is out, and its partner has a sure double victory with the two Aces."""
    table = Stacked("Dragon", "R4 G6 B8", "R3 RA GA", "G4 B6 S8").play("Dragon", *["pass"] * 3)
    (lesson,) = lessons_on(table.play("dragon to next", "4"), 2, "a")
    assert all(choice.value <= 200 for choice in lesson.choices)
    assert lesson.choices[0].outcomes["double victory for C and A"] > 0
    assert lesson.holdings["an Ace"] == (0, 0, 0, 0)


@pytest.mark.slow
def test_a_missed_bomb_is_one_finding_and_is_charged_where_it_is_missed():
    """Seats 0 and 1 have called. Seat 1 could go out with a bomb, and passes instead."""
    table = Stacked("R3 G3 RA", "R2 G2 B2 S2", "R4 G6 B8", "G7 B9 S10")
    table.state = table.state.replace(calls=table.state.calls.at[:2].set(1))
    lessons = lessons_on(table, 1, "3 3", *["pass"] * 6)
    in_turn, *_, last_chance = lessons
    assert (in_turn.played.label, in_turn.played.gap) == ("pass", 0)  # It is asked again at once.
    assert in_turn.played.line == "B: bomb 2 2 2 2 (100%)"
    assert (last_chance.is_costly, last_chance.moment) == (True, "trick 1")
    assert last_chance.reasons[0] == "Tichu made by A: 0% instead of 100%"

    again = dataclasses.replace(last_chance, moment="trick 2")
    (merged,) = costliest([*lessons, again])
    assert (merged.habit, merged.repeats) == ("holding a bomb back", ("trick 2",))
    assert habits([merged]) == []
    assert habits([merged, again]) == [("holding a bomb back", 2, 2 * merged.played.gap)]


@pytest.mark.slow
def test_the_exchange_is_one_lesson_and_moments_are_tricks():
    _, exchange, *rest = reviewed().lessons
    receivers = [seat.name for seat in (2 * exchange.scene.seats)[2:5]]
    for choice in exchange.choices:
        if choice.label != "tichu":
            assert [gift.split(" to ")[1] for gift in choice.label.split(", ")] == receivers
    assert exchange.moment == "before the first trick"
    story = Story(ENV.notation.dialogue("ABCD"), None)
    _, steps = steps_of(finished().record)
    for lesson in rest:
        assert lesson.moment == f"trick {story.tricks(steps[: lesson.move])[-1].number}"


@pytest.mark.slow
def test_advice_weighs_the_bomb_the_pass_an_idea_and_each_straight_once():
    hand = "hand: b5 b6 b7 b8 b9 2 2 3 q q k a ph dr"
    first, *_ = coach().advise(f"{hand}; previous: tichu 1 2 3 4 5", idea="6 7 8 9 ph=10")
    labels = [choice.label for choice in first.choices]
    assert {"bomb 5 6 7 8 9", "pass", "6 7 8 9 Phoenix(10)"} <= set(labels)
    assert [re.sub(r"Phoenix\((.)\)", r"\1", label) for label in labels].count("5 6 7 8 9") == 1
    assert sum(first.holdings["a King"]) >= 1
    assert (first.holdings["the Dragon"], first.holdings["a bomb"][first.seat]) == ((0,) * 4, 0)

    asked, turn, *_ = coach().advise(f"{hand}; next: 1", idea="dr")
    assert {choice.label for choice in asked.choices} == {"no bomb", "bomb 5 6 7 8 9"}
    assert {"Dragon", "pass", "bomb 5 6 7 8 9"} <= {choice.label for choice in turn.choices}
    assert turn.assumptions == ("You wait for your turn, and the others pass.",)
    with pytest.raises(TichujaxError, match=r"your idea: a pair cannot go on a single"):
        coach().advise(f"{hand}; next: 1", idea="q q")


def test_the_calibration_holds_the_known_values_of_a_tiny_game():
    flags = calibration.Flags(own_rounds=6, erring_rounds=6, playouts=100)
    _, missed, _ = calibration.measure(flags, Coach("tiny", "rule"))
    assert len(missed)
    assert (missed <= 1).all()


def test_a_position_that_is_impossible_or_missing_gets_one_line(capsys):
    assert "line 1: that is 2 cards" in refusal(capsys, "advise", "hand: dr ph")
    assert "cannot read nothing.txt" in refusal(capsys, "advise", "nothing.txt")
