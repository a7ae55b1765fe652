"""A seat learns nothing of the others' cards in Tichu: not from its view, and not from a wait."""

import asyncio
import json
import random
import re

import jax
import pytest

import tichujax
from tests.sitting import ENV
from tests.table import Table
from tichujax import TichujaxError
from tichujax.games.tichu import card_names
from tichujax.games.tichu.cards import CARD_IDS
from tichujax.games.tichu.picture import CARD_NAMES
from tichujax.play.live import LiveGame
from tichujax.play.steps import legal_actions
from tichujax.play.web import host
from tichujax.play.web.config import PACES, Folder, Pace, Place, TableConfig
from tichujax.play.web.menu import Menu
from tichujax.play.web.room import Page, Room
from tichujax.play.web.session import Session
from tichujax.play.web.view import readings, view_of

RULE, PACE = tichujax.load_agent("rule", ENV), PACES["normal"]
BOMB, NO_BOMB = "RK GK BK SK R4", "RK GK BK SQ R4"


def sit(third_hand, seats, own="R9 R10 G10 Phoenix GJ GQ G9"):
    start = jax.device_get(Table(own, "G2 G3 B5 S6 B8", third_hand, "S2 B3 S5 B6 S8").state)
    return Session(LiveGame(ENV, seats, 0, past=(start, [])), [])


def course(session, viewer, lines):
    """All that the viewer is sent after each turn, and how long the table then waits."""
    seen = []
    for seat, line in lines:
        session.play(seat, line)
        while True:
            seen.append((view_of(session, viewer), session.pause(PACE)))
            if session.pause(PACE) is None:
                break
            session.go_on()
    return seen


@pytest.mark.parametrize("viewer", [0, 1, 3])
def test_among_people_a_held_bomb_changes_nothing_for_the_others(viewer):
    lines = [(0, "R9"), (1, "pass"), (2, "pass"), (3, "pass"), (0, "G9")]
    held, none = (course(sit(hand, [None] * 4), viewer, lines) for hand in (BOMB, NO_BOMB))
    assert held == none
    assert [pause for _, pause in held] == [PACE.window, None] * len(lines)


def test_declining_a_bomb_sends_the_other_seats_no_message(tmp_path, monkeypatch):
    async def messages(hand):
        monkeypatch.setattr(host, "first_state", lambda *_: sit(hand, [None] * 4).game.start)
        (folder := tmp_path / hand).mkdir()
        config = TableConfig(
            "id", "tichu", [Place(name, secret=name) for name in "ABCD"], 0, "slow", 0
        )
        table = host.Host(config, Menu(("tichu",), ("random",)), Folder(folder), 0)
        room, pages = Room(config, [], lambda: table), [Page(place) for place in range(4)]
        for page in pages:
            await room.enter(page)
        await room.hear(pages[0], json.dumps({"do": "move", "turn": 0, "line": "R9"}))
        if hand == BOMB:
            decline = pages[2].view["choices"]["buttons"][0]
            assert decline["label"] == "No bomb"
            await room.hear(pages[2], json.dumps({"do": "move", "turn": 1} | decline))
        await room._work(table.go_on)  # the window ends
        room.close()
        return [[x.outbox.get_nowait() for _ in range(x.outbox.qsize())] for x in pages]

    monkeypatch.setitem(PACES, "slow", Pace(3600, 3600))
    held, none = (asyncio.run(messages(hand)) for hand in (BOMB, NO_BOMB))
    assert [json.loads(text)["turn"] for text in held.pop(2)] == [0, 0, 1, 1, 2]
    assert held == none[:2] + none[3:]


def test_an_agents_held_bomb_changes_nothing_either():
    class Passes:
        def act(self, key, state):
            return ENV.notation.decline

    seats = [None, Passes(), Passes(), Passes()]
    held, none = (course(sit(hand, seats), 0, [(0, "R9")]) for hand in (BOMB, NO_BOMB))
    assert [view for view, _ in held] == [view for view, _ in none]
    assert [pause for _, pause in held] == [pause for _, pause in none]


def test_a_bomb_is_played_within_the_window_and_declining_does_not_shorten_it():
    session = sit(BOMB, [None] * 4)
    session.play(0, "R9")
    assert [seat for seat in range(4) if view_of(session, seat)["choices"]] == [2]
    decline, bomb = view_of(session, 2)["choices"]["buttons"]
    assert (decline["label"], bomb["label"]) == ("No bomb", "Bomb of Ks")
    with pytest.raises(TichujaxError, match="not your turn"):
        session.play(1, "pass")
    before = view_of(session, 0)
    session.play(2, decline["line"])
    assert (view_of(session, 0), session.pause(PACE)) == (before, PACE.window)
    session.play(2, bomb["line"])
    assert len(view_of(session, 0)["tricks"][-1]["deeds"][-1]["cards"]) == 4


def test_picked_cards_are_named_or_refused_with_the_cause():
    def said(*cards):
        return [(x["label"], x["flaw"]) for x in readings(session, 0, cards)]

    session = sit(NO_BOMB, [None] * 4)
    assert said("R10", "G10") == [("Pair of 10s", "")]
    straights = [("Straight, 9 to K", ""), ("Straight, 8 to Q", "")]
    assert said("R9", "R10", "GJ", "GQ", "Phoenix") == straights
    assert "is no combination" in said("R9", "GJ")[0][1]


def test_a_view_names_no_card_that_its_seat_has_not_seen():
    session, rng = Session(LiveGame(ENV, [None, None, RULE, RULE], 5), []), random.Random(0)
    had, views = [set(), set()], 0
    while not session.round.over:
        state = session.game.state
        played = {name for pile in state.played for name in card_names(pile)}
        for seat in session.people:
            had[seat] |= set(card_names(state.hands[seat]))
            gifts = {CARD_NAMES[int(card)] for card in state.gifts[seat] if card >= 0}
            named = set(re.findall(r"\w+", json.dumps(view_of(session, seat)))) & CARD_IDS.keys()
            assert set(card_names(state.hands[seat])) <= named <= had[seat] | played | gifts
            views += 1
        if session.pause(PACE) is None:
            number = rng.randint(1, len(legal_actions(ENV, state)))
            session.play(int(state.current_player), f"#{number}")
        else:
            session.go_on()
    assert views > 100
    assert list(map(len, view_of(session, 0)["hands"])) == [14] * 4
