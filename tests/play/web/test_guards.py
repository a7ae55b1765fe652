"""What the server refuses: other sites, unknown names, and anything past a limit."""

import asyncio
import json
import re
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.websockets import WebSocketDisconnect
from websockets.asyncio.client import connect

from tests.commands import refusal
from tests.play.web.server import order
from tests.play.web.talking import lines_of, open_table, refusal_of, seated
from tichujax.cli import serve as command
from tichujax.play.web import app, limits
from tichujax.support.folders import claimed


@pytest.mark.parametrize(
    ("guard", "host", "status"),
    [
        ({}, "localhost:8137", 200),
        ({}, "127.0.0.1:8137", 200),
        ({}, "[::1]:8137", 200),
        ({}, "other.example", 403),
        ({}, "localhost.other.example", 403),
        ({}, "localhost:1@other.example", 403),
        ({}, "192.0.2.7:8137", 403),
        ({}, "", 403),
        ({"public": True}, "192.0.2.7:8137", 200),
        ({"public": True}, "other.example", 403),
        ({"names": ["Cards.example"]}, "cards.example", 200),
    ],
)
def test_the_host_header_is_checked(serve, guard, host, status):
    assert serve(**guard).get("/", headers={"host": host}).status_code == status


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:1", "null"])
def test_another_sites_page_gets_neither_a_table_nor_a_seat(serve, origin):
    client, wish = serve(), order("kuhn", "Ann", "random")
    assert client.post("/api/tables", json=wish, headers={"origin": origin}).status_code == 403
    own = client.post("/api/tables", json=wish, headers={"origin": "http://localhost"})
    address = f"ws://localhost/api/seats/{own.json()['link']}"
    with pytest.raises(WebSocketDisconnect):
        client.websocket_connect(address, headers={"origin": origin}).__enter__()


def test_it_listens_on_loopback_and_the_page_needs_no_network(serve):
    assert command.Flags().host == "127.0.0.1"
    client, page = serve(), Path(app.__file__).with_name("page")
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/%2e%2e/app.py").status_code == 404
    texts = "".join(file.read_text("utf-8") for file in page.rglob("*.*"))
    assert set(re.findall(r"https?://[\w.]+", texts)) == {"http://www.w3.org"}  # a namespace
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", texts)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"game": "tichu"}, "the game 'tichu' is none of kuhn"),
        ({"game": "tests.kuhn:Kuhn"}, "is none of kuhn"),
        ({"places": [{"name": "Ann"}]}, "kuhn has 2 seats, not 1"),
        ({"places": [{"name": "x" * 41}, {"name": ""}]}, "a name may have 40 characters"),
        ({"places": [{"name": 7}, None]}, "'name' must be a text"),
        ({"host": 1}, "the host must have a person's seat"),
        ({"host": True}, "'host' must be a whole number"),
        ({"pace": "wild"}, "the pace 'wild' is none of"),
        *(
            ({"places": [{"name": ""}, {"agent": agent}]}, "is none of random")
            for agent in ("rule", "random+search", "runs/ppo-1", "tests.bots:First", "cmd:true")
        ),
    ],
)
def test_a_table_is_made_only_of_what_the_server_offers(serve, tmp_path, change, reason):
    wish = order("kuhn", "Ann", "random") | change
    assert reason in refusal_of(serve().post("/api/tables", json=wish))
    assert not list(tmp_path.iterdir())


def test_links_do_not_follow_from_the_seed_and_only_a_whole_one_opens_a_seat(serve):
    client = serve()
    link, other = (open_table(client, "kuhn", "Ann", "random") for _ in range(2))
    assert link[13:] != other[13:]
    for wrong in (link[:13] + other[13:], link[:-1], link[:12], f"{link[:12]}-None", "é"):
        with seated(client, wrong) as seat:
            assert seat.hear() == {"type": "closed", "reason": "this link leads to no seat"}
        assert "no seat" in refusal_of(client.get(f"/api/seats/{wrong}/record"))


def test_nonsense_from_a_seat_is_refused_and_changes_nothing(serve):
    client = serve()
    with seated(client, open_table(client, "kuhn", "Ann", "random")) as seat:
        before = seat.due()
        for text in ("", "[]", "{", "[" * 9000, '{"do": "deal"}', '{"do": "move", "turn": 0}'):
            seat.socket.send_text(text)
            assert seat.hear()["type"] == "refusal"
        assert "from #1 to #2" in seat.ask("move", line="#9")["reason"]
        assert seat.ask("move", line="#1", turn=7)["reason"] == "the game has moved on"
        assert seat.ask("check", cards=["As"])["reason"] == "pick cards of your own"
        assert seat.ask("next")["reason"] == "the round is not over"
        assert "16,384 bytes" in seat.ask("move", line="x" * limits.MESSAGE)["reason"]
        assert seat.ask("name", name="Ann") == before


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("tables", limits.MESSAGE),
        ("advice", limits.MESSAGE),
        ("upload", limits.UPLOAD),
        ("upload/1/0", limits.UPLOAD),
    ],
)
def test_a_body_has_a_limit(serve, path, limit):
    answer = serve().post(f"/api/{path}", content=b" " * (limit + 1))
    assert f"{limit:,} bytes" in refusal_of(answer, 413)


def test_tables_have_limits(serve, monkeypatch):
    for name, most in {"OPEN_TABLES": 1, "STORED_TABLES": 2, "GAMES_AT_A_TABLE": 1}.items():
        monkeypatch.setattr(limits, name, most)
    client = serve()
    first, second = (open_table(client, "kuhn", "Ann", "random") for _ in range(2))
    assert "full" in refusal_of(client.post("/api/tables", json=order("kuhn", "Ann", "random")))
    with seated(client, first) as seat:
        seat.finish()
        assert "open another" in seat.ask("next")["reason"]
        with seated(client, second) as waiting:
            assert "try again later" in waiting.hear()["reason"]
    room, _ = client.lobby.find(first)
    client.portal.call(room.ask, lambda host: None)  # its farewell is done by then
    with seated(client, second) as seat:  # the table that nobody sits at makes room
        assert seat.due()["choices"]


def test_a_seats_oldest_page_makes_room(serve, monkeypatch):
    monkeypatch.setattr(limits, "PAGES_AT_A_SEAT", 1)
    client = serve()
    with seated(client, link := open_table(client, "kuhn", "Ann", "random")) as old:
        view = old.due()
        with seated(client, link) as new:
            assert new.due() == view
            assert "too many other pages" in old.hear()["reason"]


def test_websockets_count_towards_the_limit_of_connections(serve, monkeypatch):
    async def third_is_refused(server, listener):
        running = asyncio.create_task(server.serve([listener]))
        address = f"ws://127.0.0.1:{listener.getsockname()[1]}/api/seats/{link}"
        async with connect(address, proxy=None) as one, connect(address, proxy=None) as two:
            kinds = {json.loads(await page.recv())["type"] for page in (one, two)}
            async with connect(address, proxy=None) as three:
                refusal = json.loads(await three.recv())
        server.should_exit = True
        await running
        assert kinds <= {"busy", "view"}
        assert refusal["reason"] == "the server has 2 connections: try again later"

    monkeypatch.setattr(limits, "CONNECTIONS", 2)
    link = open_table(client := serve(), "kuhn", "Ann", "random")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        asyncio.run(third_is_refused(app.server_for(client.lobby, listener, ()), listener))


@pytest.mark.parametrize("path", ["tables", "advice", "upload", "upload/1/0"])
def test_a_request_that_is_broken_off_is_no_error(serve, tmp_path, path):
    scope = {"type": "http", "method": "POST", "path": f"/api/{path}"}
    scope["headers"] = [(b"host", b"localhost")]
    events = [
        {"type": "http.disconnect"},
        {"type": "http.request", "body": b"{", "more_body": True},
    ]

    async def receive():
        return events.pop()

    asyncio.run(serve().app(scope, receive, asyncio.Queue().put))
    assert not events
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("host", "own", "dual_stack", "address"),
    [
        ("0.0.0.0", "2001:db8::7 169.254.0.7 192.0.2.7", True, "192.0.2.7:8137"),
        ("::", "192.0.2.7 fe80::7%eth0 2001:db8::7", True, "[2001:db8::7]:8137"),
        ("::", "192.0.2.7 fe80::7%eth0", True, "192.0.2.7:8137"),
        ("::", "192.0.2.7", False, ""),
        ("::1", "2001:db8::7", True, ""),
    ],
)
def test_friends_get_an_address_that_is_listened_on(monkeypatch, host, own, dual_stack, address):
    """The listener and the interfaces are mocks, so no socket is opened."""

    def listener_at(place, family, dualstack_ipv6):
        return SimpleNamespace(getsockname=lambda: place, family=family, both=dualstack_ipv6)

    def entry(text):
        family = socket.AF_INET6 if ":" in text else socket.AF_INET
        return SimpleNamespace(address=text, family=family)

    texts = {"lo": "127.0.0.1 ::1", "down": "198.51.100.1", "eth0": own}
    interfaces = {name: list(map(entry, text.split())) for name, text in texts.items()}
    monkeypatch.setattr(app.psutil, "net_if_addrs", lambda: interfaces)
    monkeypatch.setattr(app.psutil, "net_if_stats", lambda: {"down": SimpleNamespace(isup=False)})
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: dual_stack)
    monkeypatch.setattr(socket, "create_server", listener_at)
    listener = command._listen(command.Flags(host=host))
    assert listener.both == (dual_stack and ":" in host)
    assert app._outward_address(listener) == address


def test_the_coach_has_a_queue(serve, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_FOR_THE_COACH", 0)
    (answer,) = lines_of(serve().post("/api/advice", json={"position": ""}))
    assert "busy with others" in answer["reason"]


def test_the_command_says_why_it_cannot_start(capsys, tmp_path):
    def reason(*flags):
        return refusal(capsys, "serve", "--games", "kuhn", "--out", tmp_path, *flags)

    assert "unknown agent 'nobody'" in reason("--agents", "nobody")
    assert "from 0 to 65535" in reason("--port", 70_000)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on 127.0.0.1" in reason("--port", taken.getsockname()[1])
    with claimed(tmp_path):
        assert "another process is serving" in reason("--port", 0)
