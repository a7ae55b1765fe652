import contextlib
from functools import cache

import pytest
from starlette.testclient import TestClient

from tichujax.play.web.app import application
from tichujax.play.web.config import Folder
from tichujax.play.web.lobby import Lobby
from tichujax.play.web.menu import Menu


@cache
def _menu(games, agents):
    return Menu(games, agents)


@pytest.fixture
def serve(tmp_path):
    """Starts a server in this process, without a socket. All of one test share a folder."""
    with contextlib.ExitStack() as running:

        def serve(games=("kuhn",), agents=("random",), seed=1, **guard):
            lobby = Lobby(_menu(games, agents), Folder(tmp_path), seed)
            client = TestClient(application(lobby, **guard), "http://localhost")
            client.lobby = lobby
            return running.enter_context(client)

        yield serve
