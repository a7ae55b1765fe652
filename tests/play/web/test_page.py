"""What the page does by itself, fed with recorded views."""

import json

import pytest

from tests.chromium import browser  # noqa: F401
from tests.play.web.recorded import page_with, recording
from tests.play.web.test_layout import FAULTS, ROUNDS

pytestmark = pytest.mark.slow

SMALL_PHONE = {"viewport": {"width": 375, "height": 553}}


@pytest.fixture
def menu():
    return recording("tichu_match", ROUNDS["tichu_match"])[0]


def view_where(text):
    views = recording("tichu_match", ROUNDS["tichu_match"])[1]
    return next(view for view in views if text in json.dumps(view))


def show(page, view):
    page.evaluate("(view) => hear(view)", view)


def test_a_name_is_not_drawn_as_a_card(browser, menu):  # noqa: F811
    view = json.loads(json.dumps(view_where("Trick to Ben")).replace("Ben", "BJ"))
    with page_with(browser, menu) as page:
        show(page, view)
        assert "Trick to BJ" in page.inner_text(".side")
        assert page.locator(".side .chip").count() >= 3  # the cards that were received


@pytest.mark.parametrize(
    ("keys", "wish"),
    [("7", "7"), ("qq", "Q"), ("t", "10"), ("n", "No wish"), (["k", "ArrowRight"], "A")],
)
def test_keys_choose_a_wish_and_enter_makes_it(browser, menu, keys, wish):  # noqa: F811
    view = view_where("Wish for a rank")
    with page_with(browser, menu) as page:
        show(page, view)
        for key in keys:
            page.keyboard.press(key)
        assert not page.evaluate("sent")
        page.keyboard.press("Enter")
        lines = {button["label"]: button["line"] for button in view["choices"]["buttons"]}
        assert [request["line"] for request in page.evaluate("sent")] == [lines[wish]]


def test_the_box_for_a_name_covers_nothing_and_stays_closed(browser, menu):  # noqa: F811
    view = view_where("Pick a card for each") | {"name": "", "alone": False}
    with page_with(browser, menu, **SMALL_PHONE) as page:
        show(page, view)
        assert page.locator(".naming input").is_visible()
        assert not page.evaluate(FAULTS)
        page.get_by_role("button", name="Close").click()
        show(page, view | {"turn": view["turn"] + 1})
        assert not page.locator(".naming").count()


def test_a_friend_is_told_that_their_seat_was_opened_until_they_close_it(browser, menu):  # noqa: F811
    view = view_where("Your lead") | {"alone": False}
    with page_with(browser, menu) as page:
        told = []
        for pages in (1, 2, 1):
            show(page, view | {"pages": pages})
            told.append(page.get_by_text("opened in another page").count())
        assert told == [0, 1, 1]
        page.get_by_role("button", name="Close").click()
        assert not page.locator(".notice").count()


def test_the_lobby_shows_scores_keeps_the_seats_and_deals_once(browser, menu):  # noqa: F811
    view = view_where("The round is over")
    ours, theirs = (f"{points:.0f}".replace("-", "−") for points in view["sheet"]["total"])
    with page_with(browser, menu) as page:
        show(page, view)
        page.click(".home")
        assert f"Mara & Cleo: {ours}, Ben & Dev: {theirs}" in page.inner_text(".earlier a")

        page.get_by_label("Seat 3", exact=True).select_option("friend")
        page.evaluate("window.asked = 0; window.fetch = () => (asked++, new Promise(() => {})); 0")
        page.dblclick(".deal")
        assert page.evaluate("asked") == 1
        page.reload()
        assert page.get_by_label("Seat 3", exact=True).input_value() == "friend"
        page.click(".deal")
        page.wait_for_selector(".problem")
        assert page.locator(".deal").is_enabled()
