"""`tichujax serve`: a card table in the browser."""

import contextlib
import importlib.util
import os
import socket
import sys
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass

from tichujax.cli.terminal import parse
from tichujax.play.web.config import Folder
from tichujax.play.web.lobby import Lobby
from tichujax.play.web.menu import Menu
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.folders import claimed
from tichujax.support.settings import check_seed
from tichujax.support.storage import named_folder

_EXTRA = ("starlette", "uvicorn", "websockets")
_OWN = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # how this machine reaches "every address"


@dataclass(frozen=True)
class Flags:
    """Play in the browser, with agents and friends. Every move is saved as it is made."""

    port: int = 8137
    """With 0, any free one."""
    host: str = "127.0.0.1"
    """The address to listen on. With 0.0.0.0 or ::, friends on your network can join."""
    allow_host: tuple[str, ...] = ()
    """Names under which the server is reached, other than localhost and its addresses."""
    games: tuple[str, ...] = ()
    """The games on offer, such as tichu_match wizard:players=5; by default all."""
    agents: tuple[str, ...] = ()
    """The agents on offer, such as rule runs/ppo-tichu-1; by default the built-in ones. The first
    that can play a game gives its hints and coaches."""
    out: str = "tables"
    """The folder for the records. A server that is started on it again goes on with its tables."""
    seed: int | None = None
    """Deal the same cards at every table; by default they are new."""
    no_browser: bool = False
    """Do not open the page."""


def main(argv: Sequence[str]) -> None:
    flags = parse(Flags, argv, "serve")
    if lacking := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise TichujaxError(f'serve needs {", ".join(lacking)}: pip install "tichujax[web]"')
    from tichujax.play.web.app import server_for

    if flags.seed is not None:
        check_seed(flags.seed)
    menu = Menu(flags.games, flags.agents)
    with _listen(flags) as listener, claimed(named_folder(flags.out), work="serving") as folder:
        lobby = Lobby(menu, Folder(folder), flags.seed)
        server = server_for(lobby, listener, (flags.host, *flags.allow_host))
        host, port = listener.getsockname()[:2]
        host = _OWN.get(host, host)
        address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        print(f"The table is at {address}\nGames are saved in {printable(folder)}", flush=True)
        if sys.stdout.isatty() and _has_screen() and not flags.no_browser:
            webbrowser.open(address)
        sys.setswitchinterval(0.0005)  # or each call to JAX waits 5 ms for a thread that traces
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])
        lobby.warm_up.close()


def _listen(flags: Flags) -> socket.socket:
    if flags.port not in range(2**16):
        raise TichujaxError(f"a port is a number from 0 to 65535, not {flags.port}")
    if not flags.host.strip():
        raise TichujaxError("--host is empty: give 0.0.0.0 to listen on every address")
    family = socket.AF_INET6 if ":" in flags.host else socket.AF_INET
    both = family == socket.AF_INET6 and socket.has_dualstack_ipv6()
    try:
        return socket.create_server((flags.host, flags.port), family=family, dualstack_ipv6=both)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise TichujaxError(f"cannot listen on {flags.host}, port {flags.port}: {cause}") from None


def _has_screen() -> bool:
    """Without one, a browser for the terminal would take the server's place."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
