"""People play through the page in Chromium, at a server that the command has started."""

import itertools

import pytest

from tests.chromium import browser  # noqa: F401
from tests.play.web.server import Server
from tests.play.web.visitor import DUE, RESULT, Visitor
from tichujax import make, records
from tichujax.records.jsonl import from_json

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

OTHERS = {"wizard:round=3": 4, "doppelkopf": 4, "doudizhu": 3, "holdem:players=3": 3}
OTHERS |= {"kuhn": 2, "leduc": 2, "nolimit_leduc": 2}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x>&amp;"
PATIENCE = 300_000  # ms, for compiling on a busy machine


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = "--games", "tichu_match", *OTHERS, "--agents", "rule", "random", "--seed", "3"
    server = Server(tmp_path_factory.mktemp("tables"), *flags)
    expect.set_options(timeout=PATIENCE)
    yield server
    server.kill()


@pytest.fixture
def visit(browser, server):  # noqa: F811
    """Opens a page, which may raise no error and ask nobody but the server."""
    pages, errors, requests = [], [], []

    def visit(place="", **device):
        pages.append(page := browser.new_page(reduced_motion="reduce", **device))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.clock.install(time=0)
        page.clock.pause_at(3600)  # so that no countdown runs out on a busy machine
        page.goto(f"{server.address}#{place}")
        return Visitor(page, "has_touch" in device)

    yield visit
    for page in pages:
        page.close()
    assert not errors
    assert all(url.startswith(server.address) for url in requests)


def record_of(server, page):
    (file,) = server.folder.glob(f"*-{page.url.partition('seat/')[2][:12]}-1.jsonl")
    return from_json(file.read_text("utf-8"))


def total(page):
    cells = page.locator(".result tfoot tr").last.locator("td").all_inner_texts()
    return [float(text.replace("−", "-").replace(",", "")) for text in cells]


def stacked(server, hands, *sitters):
    """The link to a table whose record has these hands, with the first lead to come."""
    link, deal = server.table("tichu_match", *sitters), {"after_exchange": hands}
    record = records.Record(make("tichu_match"), (records.Round(deal, ()),), finished=False)
    records.save(server.folder / f"tichu_match-{link[:12]}-1.jsonl", record)
    return link


def test_a_whole_match_outlasts_a_reload_and_a_killed_server(server, visit):
    page = (me := visit()).page
    page.fill("[placeholder='Your name']", "Mara")
    for name, choice in {"Seat 2": "Random agent", "Seat 4": "Random agent"}.items():
        page.get_by_label(name, exact=True).select_option(label=choice)
    page.select_option("[aria-label=Pace]", "instant")
    me.press("Deal")
    expect(page.locator(".progress progress")).to_be_visible()

    def restart():
        server.kill()
        expect(page.locator(".banner")).to_contain_text("The connection is lost")
        server.start()
        page.clock.run_for(3000)

    for mishap in (page.reload, restart):
        for _ in range(2):
            assert me.is_due()
            me.follow_hint()
        assert me.is_due()
        before = me.hand, page.inner_text(".side")
        mishap()
        assert me.is_due()
        assert (me.hand, page.inner_text(".side")) == before

    while me.play_round() and page.inner_text(RESULT) == "Next round":
        assert page.locator(".result .hands .card").count() == 56
        page.keyboard.press("Enter")
        page.wait_for_selector(RESULT, state="detached")
    record = record_of(server, page)
    assert record.finished
    assert total(page) == [sum(played.score[team] for played in record.rounds) for team in (0, 1)]
    assert max(total(page)) >= 1000
    assert "win by" in page.inner_text(".result h2")
    me.press("Score")
    assert page.locator(".side tbody tr").count() == len(record.rounds)


@pytest.mark.parametrize("game", OTHERS)
def test_a_round_of_another_game(server, visit, game):
    me = visit(f"seat/{server.table(game, 'Mara', *['rule'] * (OTHERS[game] - 1))}")
    assert me.play_round() > 0
    record = record_of(server, me.page)
    assert record.finished
    assert total(me.page) == list(record.rounds[0].score)
    assert me.page.locator(".result .hands .fan").count() == OTHERS[game]


def test_a_round_between_two_people_one_of_them_on_a_phone(server, visit):
    host = visit(f"seat/{server.table('tichu_match', 'Mara', '', 'rule', 'rule')}")
    link = host.page.get_by_label("The link for Player 2").input_value()
    friend = visit(link.partition("#")[2], **PHONE)
    friend.page.fill(".naming input", MARKUP)
    friend.press("Save")
    expect(host.page.locator(".seat .name").nth(1)).to_have_text(MARKUP)
    assert not host.page.locator(".table img, .invitations, .aids button").count()
    assert len(host.hand) == len(friend.hand) == 8
    assert not set(host.hand) & set(friend.hand)

    for person in itertools.cycle((host, friend)):
        if person.page.locator(RESULT).count():
            break
        if person.page.locator(DUE).count():
            person.play_plainly()
        person.page.wait_for_timeout(150)
    assert total(host.page) == total(friend.page) == [*record_of(server, host.page).rounds[0].score]
    host.press("Next round")
    expect(host.page.locator(".result footer")).to_contain_text(f"Waiting for {MARKUP}")
    friend.press("Next round")
    expect(host.page.locator(".hand .card")).to_have_count(8)


def test_each_of_tichus_controls(server, visit):
    hands = ["Mahjong R5 G5 B5 S5 R9 G10 BJ SQ Phoenix Dragon", "G2 G3 S6", "B2 B3 B6", "R2 R3 R7"]
    page = (me := visit(f"seat/{stacked(server, hands, 'Mara', 'rule', 'rule', 'rule')}")).page
    prompt = page.locator(".prompt")
    assert me.is_due()
    me.pick("R9", "BJ")
    expect(prompt).to_contain_text("is no combination")
    expect(page.locator(".confirm")).to_be_disabled()
    me.pick("G10", "SQ", "Phoenix")
    expect(page.locator(".confirm")).to_have_text(["Straight, 9 to K", "Straight, 8 to Q"])
    for key in ("Escape", "5", "5"):
        page.keyboard.press(key)
    expect(prompt).to_have_text("Pair of 5s")

    me.press("Tichu!")
    expect(page.locator(".own .badge")).to_have_text("Tichu")
    me.press("Undo")
    expect(page.locator(".own .badge")).to_have_count(0)
    for key in ("Escape", "ArrowRight", "Space", "Enter"):
        page.keyboard.press(key)
    me.press("7")
    expect(page.locator(".news .badge")).to_have_text("Wish: 7")
    assert me.is_due()
    me.press("Bomb")
    expect(page.locator(".side")).to_contain_text("Trick to Mara: 20 points")

    assert me.is_due()
    me.pick("Dragon")
    me.press("Play")
    me.press("Give it to Dev")
    expect(page.locator(".side")).to_contain_text("Trick to Dev: 25 points")


def test_the_coach_after_a_round_and_for_an_upload(server, visit, tmp_path):
    page = (me := visit(f"seat/{server.table('kuhn', 'Mara', 'random')}")).page
    while me.is_due():  # a king checks and folds
        page.locator(".main button").first.click()
    page.click("text=Coach")
    expect(page.locator(".review.done .detail h2")).to_contain_text("Better:")
    found = page.inner_text(".detail")
    assert "±" in page.inner_text(".costliest .cost >> nth=0")
    assert page.locator(".graph .costly").count()
    assert page.locator(".guess").count() == 2
    me.press("Next move")
    assert page.inner_text(".detail") != found

    page.click("text=Back to the table")
    me.press("Options")
    with page.expect_download() as download:
        page.click("text=Download the finished games")
    page.goto(f"{server.address}#coach")
    (letter := tmp_path / "letter.txt").write_text("Dear coach")
    page.set_input_files("[type=file]", letter)
    expect(page.locator(".problem")).to_contain_text("holds no round")
    assert not page.input_value("[type=file]")  # or choosing the same file again would do nothing
    letter.write_text((record := download.value.path().read_text()) + record[:-20])
    page.set_input_files("[type=file]", letter)
    expect(page.locator(".flaws li")).to_contain_text("Round 2, line 2: this is not one whole")
    expect(page.locator(".review.done .detail h2")).to_contain_text("Better:")
    assert page.inner_text(".detail h2") in found

    page.set_viewport_size({"width": 375, "height": 560})
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".detail h2")).not_to_be_in_viewport()
    page.click(".costliest button")
    expect(page.locator(".detail h2")).to_be_in_viewport(ratio=1)

    letter.write_text(record * 2)
    page.set_input_files("[type=file]", letter)
    page.click("text=Find habits in all 2 rounds")
    expect(page.locator(".habits li")).to_contain_text(" times, ")


def test_advice_names_a_fault_and_weighs_a_position_that_was_tapped(visit):
    page = (me := visit("advice")).page
    page.fill("textarea", "hand: 2 2 3 4 4 6 7 7 9 10 j j k dr\nprevious: dr")
    me.press("Advise")
    expect(page.locator(".problem")).to_contain_text("Line 2: there is only one Dragon")
    for label in ("Remove the last word", "Mahjong", "wish", "9 jade", "Advise"):
        me.press(label)
    expect(page.locator(".answer h2").first).to_have_text("Best: 9")
    assert "±" in page.inner_text(".choices")
    expect(page.locator(".reasons").first).to_contain_text("A call lost by You: 0% instead of")
    expect(page.locator(".holdings")).to_contain_text("Has the Phoenix")
    page.get_by_label("Your own idea").fill("k")
    me.press("Advise")
    expect(page.locator(".problem")).to_contain_text("Your idea: the wish for 9 is open")


def test_a_position_in_mid_round_is_tapped_on_a_phone(visit):
    page = (me := visit("advice", **PHONE | {"viewport": {"width": 375, "height": 667}})).page
    box = page.get_by_role("button", name="4 star").bounding_box()
    assert min(box["width"], box["height"]) >= 44
    for label in ("4 star", "9 jade", "Dragon", "Cards", "3", "0", "6", "Gone", "4 star", "Hand"):
        me.press(label)
    expect(page.locator(".entered b")).to_have_text("Hand, 3 cards:")
    me.press("Advise")
    expect(page.locator(".problem")).to_contain_text("Line 3: there is only one 4, and line 1")
    expect(page.locator(".problem .chip svg")).to_have_count(1)
    for label in ("4 star", "Phoenix", "Previous", "Q sword", "Advise"):  # a second tap takes back
        me.press(label)
    assert (
        page.input_value("textarea")
        == "hand: R4 G9 Dragon\ncards: 3 0 6\ngone: Phoenix\nprevious: SQ"
    )
    expect(page.locator(".assumed")).to_contain_text("you leave 42 of them unnamed")
    for is_stale in (True, False):
        me.press("Q sword")
        expect(page.locator(".outdated")).to_be_visible(visible=is_stale)


def test_tichu_is_called_out_of_turn_and_empties_no_exchange_slot(server, visit):
    host = visit(f"seat/{server.table('tichu_match', 'Mara', 'Nils', 'rule', 'rule')}")
    link = host.page.get_by_label("The link for Nils").input_value()
    friend = visit(link.partition("#")[2], **PHONE)
    for person in (host, friend):
        assert person.is_due()
        assert not person.page.get_by_role("button", name="Tichu!", exact=True).count()
        person.press("No, deal the rest")
    assert host.is_due()
    host.pick(*(gifts := host.hand[:3]))
    for person in (friend, host):  # it is not the friend's turn
        person.press("Tichu!")
        expect(person.page.locator(".own .badge")).to_have_text("Tichu")
        expect(person.page.locator(".calls button")).to_have_count(0)
    slots = host.page.locator(".slot .card")
    assert slots.evaluate_all("x => x.map(c => c.dataset.card)") == gifts
    assert record_of(server, host.page).rounds[0].moves[4:] == ("1: tichu", "0: tichu")


def test_a_result_explains_itself_and_the_lobby_keeps_the_result_against_par(server, visit):
    hands = ["Mahjong", "G5", "BA", "RK S10"]
    page = (me := visit(**PHONE)).page
    for calls in (True, False):
        page.goto(f"{server.address}#seat/{stacked(server, hands, 'Mara', *['rule'] * 3)}")
        assert me.is_due()
        if calls:
            me.press("Tichu!")
        me.pick("Mahjong")
        me.press("Play")
        me.press("No wish")
        expect(page.locator(".result .summary")).to_contain_text("Out: Mara, then Ben, then Cleo")
        assert ("Tichu by Mara: made, +100" in page.inner_text(".summary")) == calls
        expect(page.locator(".par b")).to_have_text(f"{'+100' if calls else '0'} against par.")
        page.goto(f"{server.address}#")
    expect(page.locator(".standings b")).to_have_text("Tichu, Match to 1,000: +50 ± 635")
    me.press("Count anew")
    expect(page.locator(".standings li")).to_have_count(0)
