"""The page without a server: it gets its files from the package, and views that were recorded."""

import contextlib
import tempfile
from functools import cache
from pathlib import Path

from starlette.testclient import TestClient

from tests.play.web.talking import open_table, seated
from tichujax.play import web
from tichujax.play.web.app import application
from tichujax.play.web.config import Folder
from tichujax.play.web.lobby import Lobby
from tichujax.play.web.menu import Menu

_FILES = Path(web.__file__).with_name("page")
_ADDRESS = "http://127.0.0.1:9/"  # every request is answered in the browser

# Takes the place of the socket. `hear(message)` hands the page a message, and `sent` has its own.
SOCKET = """
window.sent = [];
window.WebSocket = class {
  static OPEN = 1;
  readyState = 1;
  constructor() { window.hear = (message) => this.onmessage({ data: JSON.stringify(message) }); }
  send(text) { sent.push(JSON.parse(text)); }
  close() {}
};
"""


@cache
def recording(game, rounds=1):
    """The menu, and each view that Mara is sent in some rounds among random agents."""
    menu, views = Menu([game], ["random"]), []
    agents = ["random"] * (menu.games[game].num_players - 1)
    with (
        tempfile.TemporaryDirectory() as folder,
        TestClient(application(Lobby(menu, Folder(Path(folder)), 1)), "http://localhost") as client,
        seated(client, open_table(client, game, "Mara", *agents)) as seat,
    ):
        while rounds:
            view = seat.hear()
            assert view["type"] == "view", view
            views.append(view)
            if view["hands"]:
                rounds -= 1
                seat.socket.send_json({"do": "next", "turn": view["turn"]})
            elif view["choices"]:
                line = _line(view["choices"])
                seat.socket.send_json({"do": "move", "turn": view["turn"], "line": line})
        return client.get("/api/menu").json(), views


def _line(choices):
    """Keep the Mah Jong for its wish, and stay in a poker hand."""
    if choices["slots"]:
        return " ".join(choices["cards"][-len(choices["slots"]) :])
    if choices["question"] == "Your lead" and "Mahjong" in choices["cards"]:
        return "Mahjong"
    staying = [x for x in choices["buttons"] if x["label"].startswith(("call", "check"))]
    return staying[0]["line"] if staying else "#1"


@contextlib.contextmanager
def page_with(browser, menu, place="seat/recorded", **device):
    """A page whose clock stands still, and which may raise no error."""

    def answer(route):
        path = route.request.url.removeprefix(_ADDRESS)
        if path == "api/menu":
            route.fulfill(json=menu)
        elif path.startswith("api/"):
            route.fulfill(status=400, json={"reason": "this is a recording"})
        else:
            route.fulfill(path=_FILES / (path or "index.html"))

    page, errors = browser.new_page(reduced_motion="reduce", **device), []
    with contextlib.closing(page):
        page.set_default_timeout(300_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.route("**/*", answer)
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        page.add_init_script(SOCKET)
        page.goto(f"{_ADDRESS}#{place}")
        page.wait_for_selector(".bar")
        yield page
    assert not errors
