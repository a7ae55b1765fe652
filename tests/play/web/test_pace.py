"""How long a table waits, and for what."""

import threading

import jax
import pytest

from tests.play.web.talking import open_table, seated
from tests.play.web.test_secrets import NO_BOMB, PACE, RULE, sit, waits
from tests.sitting import ENV
from tests.table import Table
from tichujax import TichujaxError
from tichujax.play.live import LiveGame
from tichujax.play.web import lobby
from tichujax.play.web.session import Session
from tichujax.play.web.view import view_of


def test_a_person_who_is_out_skips_the_pauses_and_no_move():
    watched, skipped = (sit(NO_BOMB, [None, RULE, RULE, RULE], own="R9") for _ in range(2))
    with pytest.raises(TichujaxError, match="nothing to skip"):
        skipped.skip()
    for session in (watched, skipped):
        session.play(0, "R9")
    skipped.skip()
    assert all(waits(watched))
    assert set(waits(skipped)) == {0}
    assert skipped.round.over
    assert skipped.round.written == watched.round.written
    assert not skipped.can_skip()


def test_nobody_skips_while_a_friend_still_holds_cards():
    session = sit(NO_BOMB, [None, RULE, None, RULE], own="R9")
    session.play(0, "R9")
    assert not session.can_skip()


def test_the_received_cards_stay_in_view_before_an_agent_leads():
    start = jax.device_get(Table.at_exchange().state)
    session = Session(LiveGame(ENV, [RULE, RULE, RULE, None], 0, past=(start, [])), [])
    waits(session)
    session.play(3, "2 3 4")
    assert "Received" in view_of(session, 3)["tricks"][-1]["deeds"][-1]["outcome"][0]
    assert session.pause(PACE) > 2.5


def test_a_table_deals_before_its_hints_are_compiled_and_answers_a_ping(serve, monkeypatch):
    dealt, compiled = threading.Event(), []
    monkeypatch.setattr(lobby, "_hints", lambda *_: compiled.append(dealt.wait(120)))
    client = serve()
    with seated(client, open_table(client, "kuhn", "Ann", "random")) as seat:
        assert seat.due()["choices"]
        assert not compiled
        dealt.set()
        seat.socket.send_text('{"do":"ping"}')
        assert seat.hear() == {"type": "pong"}
        assert seat.ask("hint")["type"] == "hint"
