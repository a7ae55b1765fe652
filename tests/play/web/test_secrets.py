"""A seat learns nothing of the others' cards in Tichu: not from its view, and not from a wait."""

import asyncio
import json
import random
import re
import selectors
import tempfile
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest

import tichujax
from tests.sitting import ENV
from tests.table import Table
from tichujax import TichujaxError
from tichujax.games.tichu import card_names
from tichujax.games.tichu.actions import ACTIONS
from tichujax.games.tichu.cards import CARD_IDS
from tichujax.games.tichu.picture import CARD_NAMES
from tichujax.play.live import LiveGame, steps_of
from tichujax.play.steps import legal_actions, steps_in
from tichujax.play.web.config import PACES, Folder, Place, TableConfig
from tichujax.play.web.host import Host
from tichujax.play.web.lobby import Page, Room
from tichujax.play.web.menu import Menu
from tichujax.play.web.session import Session
from tichujax.play.web.view import hint, readings, view_of

RULE, PACE = tichujax.load_agent("rule", ENV), PACES["normal"]
BOMB, NO_BOMB = "RK GK BK SK R4", "RK GK BK SQ R4"


def sit(third_hand, seats, own="R9 R10 G10 Phoenix GJ GQ G9"):
    start = jax.device_get(Table(own, "G2 G3 B5 S6 B8", third_hand, "S2 B3 S5 B6 S8").state)
    return Session(LiveGame(ENV, seats, 0, past=(start, [])), [])


class Passes:
    def act(self, key, state):
        return ENV.notation.decline


class Bombs:
    def act(self, key, state):
        return next(x for x in legal_actions(ENV, state) if ACTIONS[x].is_bomb)


class _Skipping(selectors.SelectSelector):
    """Moves a clock on, where an event loop would wait."""

    now = 0.0

    def select(self, timeout):
        self.now += timeout or 0
        return super().select(0)


@pytest.fixture(autouse=True)
def agents_take_no_time(monkeypatch):
    monkeypatch.setattr("tichujax.play.web.session.time", SimpleNamespace(monotonic=float))


@pytest.fixture
def messages(tmp_path, monkeypatch):
    """Plays a trick in a room. Returns by person each message, and when it was sent."""

    async def play(session, clock):
        async def work(function, *args):
            """Each step takes time, a declined question too, and so does each person's view."""
            made, result = len(session.game.steps), function(*args)
            if steps := len(session.game.steps) - made:
                clock.now += 0.003 * steps + 0.004 * len(session.people)
            return result

        monkeypatch.setattr(asyncio, "to_thread", work)
        places = [Place(f"P{n}", agent and "random") for n, agent in enumerate(session.game.seats)]
        config = TableConfig("id", "tichu", places, 0, "normal", 0)
        folder = Folder(Path(tempfile.mkdtemp(dir=tmp_path)))
        table = Host(config, Menu(("tichu",), ("random",)), folder, 0)
        table.session = session
        room, pages = Room(config, [], lambda: table), {n: Page(n) for n in session.people}
        sent = {n: [] for n in pages}
        for n, page in pages.items():
            page.outbox.put_nowait = lambda text, n=n: sent[n].append((round(clock.now, 4), text))
            await room.enter(page)
        for line in ["R9", *["pass"] * (len(pages) - 1), "G9"]:
            while not (due := [page for page in pages.values() if page.view["choices"]]):
                await asyncio.sleep(0.25)
            request = {"do": "move", "turn": session.turn, "line": line}
            await room.hear(due[0], json.dumps(request))
            for page in pages.values():  # what a bomb's holder may still try to say
                if page.view["bombs"] and not page.view["choices"]:
                    await room.hear(page, json.dumps(request | {"turn": session.turn, "line": ""}))
        room.close()
        return sent

    def messages(session):
        loop = asyncio.SelectorEventLoop(clock := _Skipping())
        loop.time = lambda: clock.now
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(play(session, clock))

    return messages


@pytest.mark.parametrize("agents", [(), (1, 3), (2, 3), (1, 2, 3)])
def test_what_a_seat_receives_and_when_does_not_depend_on_who_holds_a_bomb(messages, agents):
    seats = [Passes() if seat in agents else None for seat in range(4)]
    held, none = (messages(sit(hand, seats)) for hand in (BOMB, NO_BOMB))
    if 2 not in agents:
        assert "Bomb of Ks" in str(held.pop(2))
        del none[2]
    assert held == none
    assert "Trick to" in held[0][-1][1]


def waits(session):
    """Let the table go on until a person must act, and return its pauses."""
    pauses = []
    while (pause := session.pause(PACE)) is not None:
        pauses.append(pause)
        session.go_on()
    return pauses


def test_among_people_the_table_pauses_only_before_the_trick_is_taken():
    session, pauses = sit(BOMB, [None] * 4), []
    for seat, line in enumerate(["R9", "pass", "pass", "pass"]):
        session.play(seat, line)
        assert [n for n in range(4) if session.bombs_of(n)] == [2]
        pauses.append(waits(session))
    assert pauses == [[], [], [], [PACE.window]]
    assert not session.bombs_of(2)


@pytest.mark.parametrize(("person", "longer"), [(2, 0), (1, PACE.window - 0.6 * PACE.move)])
def test_a_lone_persons_bomb_adds_one_pause_and_only_to_an_opponents_trick(person, longer):
    def seconds(hand):
        hands = ["R9 R10 G10 GJ", "G2 G3 B5 S6", "S2 B3 S5 B6"]
        start = jax.device_get(Table(*hands[:person], hand, *hands[person:]).state)
        game = LiveGame(
            ENV, [None if n == person else Passes() for n in range(4)], 0, past=(start, [])
        )
        game.steps += steps_in("R9", ENV.notation.dialogue("ABCD"), start)
        before = waits(session := Session(game, []))
        session.play(person, "pass")
        while not session.dialogue.is_lead(game.state) or session.window:
            before.append(session.pause(PACE))
            session.go_on()
        return sum(before)

    assert seconds(BOMB) - seconds(NO_BOMB) == pytest.approx(longer)


@pytest.mark.parametrize("passes", range(4))
def test_a_bomb_is_played_at_any_point_of_a_trick_and_the_record_replays(passes):
    session = sit(BOMB, [None] * 4)
    for seat, line in enumerate(["R9", *["pass"] * passes]):
        session.play(seat, line)
    assert session.laid_at == 1  # so a tap that crosses a pass still counts
    ((action, label),) = session.bombs_of(2).items()
    with pytest.raises(TichujaxError, match="cannot be played now"):
        session.bomb(1, action)
    session.bomb(2, action)
    (trick,) = view_of(session, 0)["tricks"]
    assert (label, len(trick["deeds"][-1]["cards"])) == ("Bomb of Ks", 4)
    _, steps = steps_of(session.game.record("ABCD", {}))
    assert [step.move for step in steps] == [step.move for step in session.game.steps]


def test_an_agents_bomb_shows_only_once_it_is_played_and_a_quick_move_does_not_get_past_it():
    held, none = (sit(hand, [None, None, Bombs(), None]) for hand in (BOMB, NO_BOMB))
    for session in (held, none):
        session.play(0, "R9")
    assert view_of(held, 1) == view_of(none, 1)
    with pytest.raises(TichujaxError, match="another seat was ahead"):
        held.play(1, "pass")
    assert "a bomb!" in view_of(held, 1)["tricks"][-1]["deeds"][-1]["words"]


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


@pytest.mark.parametrize("passes", range(4))
def test_a_call_out_of_turn_shows_at_once_and_betrays_no_bomb(passes):
    def views(hand):
        session, seen = sit(hand, [None] * 4), []
        for seat, line in enumerate(["R9", "pass", "pass", "pass"]):
            session.play(seat, line)
            if seat == passes:
                session.declare(1)
                assert view_of(session, 0)["seats"][1]["badges"] == ("Tichu",)
            seen.append((view_of(session, 0), session.pause(PACE)))
        session.go_on()
        return [*seen, view_of(session, 0)]

    assert views(BOMB) == views(NO_BOMB)


def test_a_call_outlasts_a_bomb_out_of_turn_and_is_offered_only_while_it_is_legal():
    session = sit(BOMB, [None] * 4)
    session.play(0, "R9")
    assert [bool(view_of(session, n)["declaration"]) for n in range(4)] == [False, True, True, True]
    for seat in (1, 2):
        session.declare(seat)
    session.bomb(2, *session.bombs_of(2))
    moves = session.game.record([], {}).rounds[0].moves
    assert moves[1:4] == ("1: tichu", "2: tichu", "2: bomb K K K K [RK GK BK SK]")
    assert view_of(session, 1)["declaration"] is None
    for seat, reason in (0, "before you play your first card"), (1, "called already"):
        with pytest.raises(TichujaxError, match=reason):
            session.declare(seat)


def test_the_hint_for_the_exchange_names_who_gets_each_card():
    start = jax.device_get(Table.at_exchange().state)
    session = Session(LiveGame(ENV, [None, RULE, RULE, RULE], 0, past=(start, [])), list("ABCD"))
    words = hint(session, 0, RULE)["words"]
    assert re.fullmatch(r"for B, give \w+; for C, give \w+; for D, give \w+", words)
