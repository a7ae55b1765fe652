"""A record as a web page, with its controls tried in a browser."""

import dataclasses

import pytest

from tests.chromium import browser  # noqa: F401
from tests.commands import refusal
from tests.recorded import run
from tests.sitting import HOSTILE, finished
from tichujax import TichujaxError, records


@pytest.fixture
def page(browser):  # noqa: F811
    """It may raise no error, and ask for nothing but its own file."""
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith("file:") for url in requests)


def position(page):
    return int(page.locator("#count", has_text="/").inner_text().split()[0])


def test_the_controls_step_through_a_match(page, tmp_path):
    record = finished("tichu_match").record
    records.save_html(tmp_path / "match.html", record)
    page.clock.install()
    page.goto((tmp_path / "match.html").as_uri())
    assert position(page) == 0
    assert page.locator("#scene use").count() == 32
    dealt = page.inner_html("#scene")

    page.click("#next")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#caption") == "person: Grand Tichu!"
    assert "Grand Tichu" in page.locator("#scene text").all_text_contents()
    page.click("#back")
    for _ in range(2):  # the second has nowhere to go
        page.keyboard.press("ArrowLeft")
    assert page.inner_html("#scene") == dealt

    page.click("#last")
    assert position(page) == len(record.rounds[0].moves)
    assert "Round 1 is over" in page.inner_text("#caption")
    page.click("#next")
    assert (page.input_value("#round"), position(page)) == ("Round 2", 0)
    page.select_option("#round", "Round 3")
    page.fill("#time", "5")
    assert " to person" in page.inner_text("#caption")
    page.select_option("#view", "rule 2")
    assert (position(page), page.inner_text("#caption")) == (5, "")  # another seat's gift

    page.click("#auto")
    page.clock.run_for(3000)
    page.click("#auto")
    paused = position(page)
    page.clock.run_for(3000)
    assert position(page) == paused >= 8
    page.click("#first")
    assert position(page) == 0


def test_replays_in_one_notebook_keep_apart_and_names_stay_text(page):
    record = dataclasses.replace(finished().record, players=("<img src=x>", HOSTILE, '"&', "$x"))
    shown = record._repr_mimebundle_()["text/html"]
    assert len(shown) < 60_000
    page.set_content(shown * 2)
    first, second = (page.frame_locator("iframe").nth(n) for n in range(2))
    assert position(first) == 0
    first.locator("#next").click()
    assert (position(first), position(second)) == (1, 0)
    assert first.locator("#caption").inner_text() == "<img src=x>: no Grand Tichu"
    assert "<img src=x>" in first.locator("#scene text").all_text_contents()
    assert first.locator("img").count() == page.locator("img").count() == 0


def test_the_command_writes_the_same_page_and_overwrites_nothing(capsys, tmp_path):
    record, source, made = finished().record, tmp_path / "game.jsonl", tmp_path / "made.html"
    records.save(source, record)
    records.save_html(tmp_path / "saved.html", record)
    assert run(capsys, "replay", source, "--html", made)[0] == 0
    assert made.read_bytes() == (tmp_path / "saved.html").read_bytes()
    assert "exists already" in refusal(capsys, "replay", source, "--html", made)
    assert "must end in .html" in refusal(capsys, "replay", source, "--html", source)
    with pytest.raises(TichujaxError, match="up to 100 rounds"):
        records.save_html(tmp_path / "long.html", [record] * 101)


def test_a_damaged_record_displays_why():
    record = finished().record
    damaged = dataclasses.replace(record.rounds[0], moves=("0: Dragon",))
    shown = dataclasses.replace(record, rounds=(damaged,))._repr_mimebundle_()
    assert list(shown) == ["text/plain"]
    assert "cannot choose 'Dragon'" in shown["text/plain"]
