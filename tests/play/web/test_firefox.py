"""The main flows and the layout in Firefox."""

import json
import time

import pytest

from tests.firefox import firefox  # noqa: F401
from tests.play.web.recorded import SOCKET
from tests.play.web.server import Server
from tests.play.web.test_layout import FAULTS, SIZES, hardest_views
from tests.play.web.visitor import DUE, RESULT
from tichujax import records

pytestmark = pytest.mark.slow

HOLDEM = "holdem:players=6"
DOUBLE_TAP = 0.7  # seconds, within which the page may drop a second click


@pytest.fixture(scope="module")
def server(firefox, tmp_path_factory):  # noqa: F811
    flags = "--games", "tichu_match", HOLDEM, "kuhn", "--agents", "rule", "random", "--seed", "3"
    yield (server := Server(tmp_path_factory.mktemp("tables"), *flags))
    server.kill()


@pytest.fixture
def tab(firefox):  # noqa: F811
    firefox.resize(375, 553)
    yield firefox
    assert not firefox.errors


def until_moved(tab, move):
    turn = tab.evaluate("document.querySelector('.controls').dataset.turn")
    move()
    tab.wait_for(f'.controls:not([data-turn="{turn}"])')


def test_a_round_of_tichu_from_the_lobby_outlasts_a_reload(server, tab):
    tab.visit(server.address)
    tab.click("[placeholder='Your name']")
    tab.type("Mara\ti")  # the instant pace
    tab.click(".deal")
    tab.click(f"{DUE} .decline")  # no Grand Tichu
    tab.wait_for(f"{DUE} .slot")
    time.sleep(DOUBLE_TAP)
    for number in range(7, 10):
        tab.click(".hand .place", number)
    until_moved(tab, lambda: tab.click(".confirm:enabled"))

    tab.wait_for(DUE)
    hand = tab.texts(".hand .card")
    tab.visit(tab.evaluate("location.href"))
    assert tab.wait_for(f"{DUE} ~ .hand .card") == hand
    while tab.wait_for(f"{DUE}, {RESULT}") and not tab.texts(RESULT):
        tab.type("h")
        tab.wait_for(".prompt .hint")
        if "Tichu!" in tab.texts(".calls .hinted"):  # it ends no turn
            tab.type("\n")
            tab.wait_for(".own .badge")
        else:
            until_moved(tab, lambda: tab.type("\n"))

    (record,) = records.load(list(server.folder.glob("tichu_match-*")))
    assert record.players[0] == "Mara"
    shown = [int(text.replace("−", "-")) for text in tab.texts(".result tfoot td")]
    assert shown == list(record.rounds[0].score)
    until_moved(tab, lambda: tab.click(RESULT))
    assert len(tab.texts(".hand .card")) == 8


def test_a_typed_raise(server, tab):
    tab.visit(f"{server.address}#seat/{server.table(HOLDEM, 'Mara', *['rule'] * 5)}")
    tab.wait_for(f"{DUE} .sizes")
    until_moved(tab, lambda: tab.type("1250\n"))
    tab.click(".tabs button")
    assert "Mararaise to 1,250" in tab.wait_for(".side li")


def test_an_invitation_and_the_coach(server, tab):
    tab.visit(f"{server.address}#seat/{server.table('kuhn', 'Mara', '')}")
    tab.click(".invitations button")
    assert tab.texts(".invitations button") == ["Copied"]
    tab.visit(tab.evaluate("document.querySelector('.invitations input').value"))
    tab.click(".naming input")
    tab.type("Noor\n")
    tab.wait_for(".notices:empty")
    assert tab.texts(".own .name") == ["Noor"]

    tab.visit(f"{server.address}#seat/{server.table('kuhn', 'Mara', 'random')}")
    while tab.wait_for(f"{DUE}, {RESULT}") and not tab.texts(RESULT):
        time.sleep(DOUBLE_TAP)
        until_moved(tab, lambda: tab.click(".main button"))
    time.sleep(DOUBLE_TAP)
    tab.click(".result a.button")
    tab.wait_for(".review")
    assert "Better:" in tab.wait_for(".review.done .detail h2")[0]


@pytest.mark.parametrize("game", ["tichu_match", HOLDEM])
def test_nothing_is_covered_or_cut_off(server, tab, game):
    views = hardest_views(game)
    script = tab.command("script.addPreloadScript", functionDeclaration=f"() => {{ {SOCKET} }}")
    tab.visit(f"{server.address}#seat/recorded")
    tab.command("script.removePreloadScript", **script)
    tab.wait_for(".bar")
    tab.evaluate(f"!Object.assign(window, {{ views: {json.dumps(views)}, faults:\n{FAULTS} }})")
    found = {}
    for size in SIZES:
        tab.resize(*size)
        faults = tab.evaluate("views.map((view) => (hear(view), faults()))")
        found |= {(*size, n): x for n, x in enumerate(faults) if x}
    assert not found
