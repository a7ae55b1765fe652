"""What taps and keys send to the server, and what a redraw keeps. The views are recorded ones."""

import contextlib

import pytest

from tests.chromium import browser  # noqa: F401
from tests.play.web.recorded import page_with, recording
from tests.play.web.visitor import Visitor

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

TICHU, HOLDEM = ("tichu_match", 4), ("holdem:players=6", 4)
FIVES, NINES = {"action": 5, "label": "Bomb of 5s"}, {"action": 9, "label": "Bomb of 9s"}


class Person(Visitor):
    def hear(self, view, **changes):
        self.page.evaluate("(message) => hear(message)", view | changes)

    @property
    def sent(self):
        """All requests but the questions about picked cards and about the connection."""
        return [x for x in self.page.evaluate("sent") if x["do"] not in ("check", "ping")]

    @property
    def picked(self):
        cards = self.page.locator('.hand [aria-pressed="true"] .card')
        return cards.evaluate_all("x => x.map(c => c.dataset.card)")

    def middle_of(self, selector):
        box = self.page.locator(selector).first.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def sit(browser):  # noqa: F811
    """Shows the first recorded view of a game that has what is `wanted`, and returns it too."""
    with contextlib.ExitStack() as pages:

        def sit(game, wanted, **changes):
            menu, views = recording(*game)
            view = next(view for view in views if wanted(view)) | changes
            (me := Person(pages.enter_context(page_with(browser, menu)))).hear(view)
            return me, view

        yield sit


def may_pass(view):
    return view["choices"] and view["choices"]["question"] == "Play or pass"


def may_raise(view):
    return view["choices"] and view["choices"]["amount"]


def test_a_bomb_is_one_tap_while_play_goes_on_and_picked_cards_stay(sit):
    me, view = sit(TICHU, may_pass, bombs=[FIVES])
    turn = view["turn"]
    me.pick(*(ahead := me.hand[:2]))
    me.press("Pass")
    me.hear(view, turn=turn + 1, choices=None)
    me.look()
    me.page.mouse.move(*me.middle_of("button.bomb"))
    me.page.mouse.down()
    me.hear(view, turn=turn + 2, choices=None)  # an agent passes under the finger
    me.page.mouse.up()
    assert me.sent[1:] == [{"do": "bomb", "action": 5, "turn": turn + 2}]
    me.hear(view, turn=turn + 3, choices=None, bombs=[])
    assert me.picked == ahead
    assert not me.page.locator("button.bomb").count()


def test_a_bombs_holder_sends_nothing_before_choosing_one_of_several(sit):
    me, view = sit(TICHU, may_pass, bombs=[FIVES, NINES], choices=None, window=True)
    me.pick(*me.hand[:4])
    for key in ("p", "Enter", "b"):
        me.page.keyboard.press(key)
    assert me.page.evaluate("sent") == []
    me.press("Bomb of 9s")
    assert me.sent == [{"do": "bomb", "action": 9, "turn": view["turn"]}]


@pytest.mark.parametrize(
    ("game", "wanted", "button"),
    [(TICHU, may_pass, ".decline"), (TICHU, may_pass, ".bomb"), (HOLDEM, may_raise, ".move")],
)
def test_a_second_tap_makes_no_move_but_a_later_one_does(sit, game, wanted, button):
    me, view = sit(game, wanted, bombs=[FIVES])
    spot = me.middle_of(f".buttons {button}")
    me.page.mouse.click(*spot)
    me.hear(view, turn=view["turn"] + 1)
    me.page.clock.run_for(400)
    me.page.mouse.click(spot[0] + 5, spot[1])
    assert len(me.sent) == 1
    me.look()
    me.page.mouse.click(*spot)
    assert len(me.sent) == 2


def test_a_key_that_is_pressed_twice_or_held_makes_one_move(sit):
    me, view = sit(TICHU, may_pass)
    me.page.keyboard.press("p")
    me.hear(view, turn=view["turn"] + 1)
    me.page.keyboard.press("p")
    assert len(me.sent) == 1
    for turn in (2, 3):
        me.look()
        me.page.keyboard.down("p")
        me.hear(view, turn=view["turn"] + turn)
    assert len(me.sent) == 2


def test_enter_bets_only_a_chosen_amount_and_digits_reach_the_field(sit):
    me, view = sit(HOLDEM, may_raise)
    me.page.keyboard.press("Enter")
    assert me.sent == []
    me.page.keyboard.type("125\n")
    assert [x["line"] for x in me.sent] == [f"{view['choices']['amount']['words']} 125"]
    me.hear(view, turn=view["turn"] + 1)
    me.look()
    me.page.keyboard.press("Enter")
    assert len(me.sent) == 1
    me.page.click(".confirm")
    assert me.sent[1]["line"] == "{words} {least}".format(**view["choices"]["amount"])


def with_a_friend(view, **friend):
    """The view among people, in which the next seat is a friend's."""
    seats = [dict(seat) for seat in view["seats"]]
    seats[view["you"] - 1] |= {"agent": None, "link": None, **friend}
    return view | {"seats": seats, "alone": False}


@pytest.mark.parametrize("hinted", [False, True])
def test_a_half_typed_amount_outlasts_a_friends_reload(sit, hinted):
    me, view = sit(HOLDEM, may_raise)
    if hinted:
        action = view["choices"]["buttons"][0]["action"]
        me.hear({"type": "hint", "turn": view["turn"], "words": "", "cards": [], "action": action})
    me.page.keyboard.type("12")
    for away in (True, False):
        me.hear(with_a_friend(view, away=away))
    me.page.keyboard.type("50\n")
    assert [x["line"].split()[-1] for x in me.sent] == ["1250"]


def test_a_half_typed_name_outlasts_a_friends_reload_and_a_new_pace(sit):
    me, view = sit(TICHU, bool, name="", alone=False)
    for field, changed in {
        ".naming input": with_a_friend(view, away=True),
        ".side input": view | {"pace": view["pace"] | {"name": "slow"}},
    }.items():
        if field == ".side input":
            me.press("Options")
        me.page.click(field)
        me.page.keyboard.type("Mra")
        for _ in "ra":
            me.page.keyboard.press("ArrowLeft")
        me.hear(changed)
        me.page.keyboard.type("a")
        expect(me.page.locator(field)).to_have_value("Mara")


def test_a_tichu_call_leaves_the_cards_in_their_slots(sit):
    me, view = sit(TICHU, lambda view: view["choices"] and view["choices"]["slots"])
    first, second = me.hand[:2]
    me.pick(first, second, first)
    me.press("Tichu!")
    me.hear(view)
    me.hear(view, turn=view["turn"] + 1)
    assert len(me.sent) == 1
    slots = me.page.locator(".slot .card").evaluate_all("x => x.map(c => c.dataset.card ?? '')")
    assert slots == ["", second, ""]


def test_a_person_who_is_out_can_skip_while_the_agents_move(sit):
    me, view = sit(TICHU, may_pass, choices=None, skip=True)
    me.page.mouse.move(*me.middle_of(".main button"))
    me.page.mouse.down()
    me.hear(view, turn=view["turn"] + 1)
    me.page.mouse.up()
    assert [x["do"] for x in me.sent] == ["skip"]


@pytest.mark.parametrize("moves", [True, False])
def test_a_frozen_server_shows_within_seconds_and_the_sign_goes_when_it_answers(sit, moves):
    me, _ = sit(TICHU, may_pass)
    banner = me.page.locator(".banner")
    if moves:
        me.press("Pass")
    me.page.clock.run_for(1400)
    expect(banner).to_be_empty()
    me.page.clock.run_for(2200)
    expect(banner).to_contain_text("Waiting for the server")
    assert [x["do"] for x in me.page.evaluate("sent")] == ["move" if moves else "ping"]
    me.hear({"type": "pong"})
    expect(banner).to_be_empty()
    me.page.clock.run_for(23_600)
    expect(banner).to_contain_text("The connection is lost")
