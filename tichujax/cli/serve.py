"""`tichujax serve`: serve a card table to the browser."""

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
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # The link uses these for a wildcard address.


@dataclass(frozen=True)
class Flags:
    """Play in the browser, with agents and friends. Every move is saved as it is made."""

    port: int = 8137
    """The port to listen on. With 0, any free port is chosen."""
    host: str = "127.0.0.1"
    """The address to listen on. With 0.0.0.0 or ::, friends on your network can join."""
    allow_host: tuple[str, ...] = ()
    """Further host names under which the server may be reached. localhost and the server's
    addresses are always allowed."""
    games: tuple[str, ...] = ()
    """The games on offer, such as tichu_match wizard:players=5. The default is all of them."""
    agents: tuple[str, ...] = ()
    """The agents on offer, such as rule runs/ppo-tichu-1. The default is the built-in ones. The
    first that can play a game also gives its hints and reviews."""
    out: str = "tables"
    """The folder for the records. A server that is restarted on this folder continues its games."""
    seed: int | None = None
    """Deal the same cards at every table, from this seed. By default each table has new cards."""
    no_browser: bool = False
    """Do not open the page in a browser at the start."""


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
        host = _LOOPBACK.get(host, host)
        address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        print(f"The table is at {address}\nGames are saved in {printable(folder)}", flush=True)
        if sys.stdout.isatty() and _has_screen() and not flags.no_browser:
            webbrowser.open(address)
        # Otherwise each call to JAX would wait 5 ms while another thread is tracing.
        sys.setswitchinterval(0.0005)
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
    """Return whether there is a display. Without one, a text browser would block the server."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
