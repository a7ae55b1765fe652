"""What a page says to the server, without the page."""

import contextlib
import json

from tests.play.web.server import order


def open_table(client, *args, **options):
    return client.post("/api/tables", json=order(*args, **options)).json()["link"]


def refusal_of(answer, status=400):
    assert answer.status_code == status
    return answer.json()["reason"]


def lines_of(answer):
    return [json.loads(line) for line in answer.text.splitlines()]


@contextlib.contextmanager
def seated(client, link):
    with client.websocket_connect(f"ws://localhost/api/seats/{link}") as socket:
        yield Seat(socket)


class Seat:
    def __init__(self, socket):
        self.socket, self.view = socket, None

    def hear(self):
        while (message := self.socket.receive_json())["type"] == "busy":
            pass
        if message["type"] == "view":
            self.view = message
        return message

    def until(self, wanted):
        while not (self.view and wanted(self.view)):
            assert self.hear()["type"] == "view"
        return self.view

    def due(self):
        """The next view with a decision, or with the round's result."""
        return self.until(lambda view: view["choices"] or view["hands"])

    def ask(self, do, **fields):
        """The first message that is not an old view."""
        turn = self.view["turn"]
        self.socket.send_json({"do": do, "turn": turn, **fields})
        while (message := self.hear())["type"] == "view" and do in ("move", "hint", "undo"):
            if message["turn"] != turn:
                break
        return message

    def finish(self):
        while not self.due()["hands"]:
            self.ask("move", line=self.view["choices"]["buttons"][-1]["line"])
        return self.view
