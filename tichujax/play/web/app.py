"""The server's routes: the page's files, the lobby, the coach, and a socket for each seat.

Its `Guard` refuses other sites' requests, and tells the browser to load nothing from elsewhere.
"""

import asyncio
import contextlib
import ipaddress
import mimetypes
import re
import socket
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import psutil
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketClose, WebSocketDisconnect

from tichujax.arena.results import ci95
from tichujax.pictures.cards import EMBLEMS
from tichujax.play.web import limits, study
from tichujax.play.web.config import PACES
from tichujax.play.web.host import Host
from tichujax.play.web.lobby import Lobby, Page
from tichujax.records.jsonl import field_of
from tichujax.support.errors import TichujaxError

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """Middleware that accepts as hosts only "localhost", loopback addresses and `names`.

    If `public`, it accepts any IP address too. That is safe from DNS rebinding, in which another
    site points a name of its own at this machine.
    """

    def __init__(self, app: ASGIApp, names: Collection[str] = (), public: bool = False) -> None:
        self._app, self._public = app, public
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (objection := self._objection(Headers(scope=scope))):
            app = PlainTextResponse(objection, 403) if scope["type"] == "http" else WebSocketClose()
        with contextlib.suppress(ClientDisconnect, WebSocketDisconnect):  # the browser has left
            await app(scope, receive, with_headers)

    def _objection(self, headers: Headers) -> str:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not (match := _HOST.fullmatch(host)) or not self._answers_to(match[1] or match[2]):
            return "This server does not answer to that name. Start it with --allow-host NAME."
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "This server answers only its own pages."
        return ""

    def _answers_to(self, name: str) -> bool:
        try:
            return ipaddress.ip_address(name).is_loopback or self._public or name in self._names
        except ValueError:
            return name in self._names


class _TooLarge(TichujaxError):
    pass


def application(
    lobby: Lobby,
    names: Collection[str] = (),
    public: bool = False,
    address: str = "",
    connections: Callable[[], int] = lambda: 0,
) -> ASGIApp:
    """Return the web application, behind a `Guard` with these `names` and `public`.

    Friends' links lead to `address`, if there is one. `connections` counts the server's open
    connections, of all kinds.
    """
    mimetypes.add_type("text/javascript", ".js")  # Browsers refuse the type that Windows may give.
    post = partial(Route, methods=["POST"])
    routes = [
        Route("/api/menu", _menu),
        post("/api/tables", _new_table),
        Route("/api/seats/{link}/record", _record),
        post("/api/seats/{link}/coach/{row:int}", partial(_of_round, study.last_round)),
        post("/api/seats/{link}/par/{row:int}", partial(_of_round, study.par)),
        Route("/api/ci95/{samples:int}", _ci95),
        post("/api/upload", _contents),
        post("/api/upload/{round:int}/{seat:int}", _coach_of_upload),
        post("/api/advice", _advice),
        WebSocketRoute("/api/seats/{link}", _seat),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
    ]
    app = Starlette(routes=routes, exception_handlers={TichujaxError: _refusal})
    app.state.lobby, app.state.coach_queue, app.state.address = lobby, study.CoachQueue(), address
    app.state.connections = connections
    return Guard(app, names, public)


def server_for(lobby: Lobby, listener: socket.socket, names: Collection[str]) -> uvicorn.Server:
    """Return a server to run with `[listener]`. It logs no requests, since they hold links."""
    public = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    address = _outward_address(listener)
    config = uvicorn.Config(
        application(lobby, names, public, address, lambda: len(server.server_state.connections)),
        log_level="warning",
        access_log=False,
        server_header=False,
        lifespan="off",
        ws_max_size=limits.MESSAGE,
        limit_concurrency=limits.CONNECTIONS + 1,  # the count that uvicorn refuses, for HTTP only
        timeout_graceful_shutdown=2,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    return server


def _outward_address(listener: socket.socket) -> str:
    """Return where friends reach a server that listens on every address, or else "".

    An IPv6 server takes IPv4 too where the system allows it, and falls back on such an address.
    """
    host, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(host).is_unspecified:
        return ""
    down = {name for name, status in psutil.net_if_stats().items() if not status.isup}
    own = [x for name, found in psutil.net_if_addrs().items() if name not in down for x in found]
    families = (
        [listener.family, socket.AF_INET] if socket.has_dualstack_ipv6() else [listener.family]
    )
    for ip in (ipaddress.ip_address(x.address) for f in families for x in own if x.family == f):
        if not ip.is_loopback and not ip.is_link_local:
            return f"[{ip}]:{port}" if ip.version == 6 else f"{ip}:{port}"
    return ""


async def _menu(request: Request) -> Response:
    menu = request.app.state.lobby.menu
    return JSONResponse(
        {
            "games": [menu.describe(game) for game in menu.games],
            "advised": menu.advised_game,
            "address": request.app.state.address,
            "paces": list(PACES),
            "emblems": {name: emblem._asdict() for name, emblem in EMBLEMS.items()},
            "limits": {"name": limits.NAME, "upload": limits.UPLOAD},
        }
    )


async def _new_table(request: Request) -> Response:
    wanted = limits.parsed(await _body(request, limits.MESSAGE))
    return JSONResponse(
        {"link": await asyncio.to_thread(request.app.state.lobby.new_table, wanted)}
    )


async def _record(request: Request) -> Response:
    room, _ = request.app.state.lobby.find(request.path_params["link"])
    if not (text := await room.ask(Host.finished_games)):
        raise TichujaxError("no game at this table is over yet")
    saved_as = {"Content-Disposition": f'attachment; filename="table-{room.config.id}.jsonl"'}
    return Response(text, media_type="application/jsonl", headers=saved_as)


async def _of_round(work: Callable[..., study.Messages], request: Request) -> Response:
    lobby, row = request.app.state.lobby, request.path_params["row"]
    room, place = lobby.find(request.path_params["link"])
    played = await room.ask(lambda host: host.played(place, row))
    return _streamed(request, work(lobby.menu, played))


async def _ci95(request: Request) -> Response:
    """Say by what a standard error is multiplied for a 95% interval over so many samples."""
    if not 2 <= (samples := request.path_params["samples"]) <= 10**9:
        raise TichujaxError("an interval takes from two to a billion samples")
    return JSONResponse(await asyncio.to_thread(ci95, 1.0, samples))


async def _contents(request: Request) -> Response:
    upload = await _body(request, limits.UPLOAD)
    return _streamed(request, study.contents(request.app.state.lobby.menu, upload))


async def _coach_of_upload(request: Request) -> Response:
    menu, upload = request.app.state.lobby.menu, await _body(request, limits.UPLOAD)
    number, seat = request.path_params["round"], request.path_params["seat"]
    return _streamed(request, study.uploaded_round(menu, upload, number, seat))


async def _advice(request: Request) -> Response:
    asked = limits.parsed(await _body(request, limits.MESSAGE))
    text = field_of(asked, "position", str)
    idea = field_of(asked, "idea", str) if "idea" in asked else ""
    return _streamed(request, study.position(request.app.state.lobby.menu, text, idea))


def _streamed(request: Request, work: study.Messages) -> Response:
    return StreamingResponse(
        request.app.state.coach_queue.lines(work), media_type="application/jsonl"
    )


async def _seat(connection: WebSocket) -> None:
    """Serve one page's WebSocket until it closes."""
    await connection.accept()
    try:
        if connection.app.state.connections() > limits.CONNECTIONS:
            raise TichujaxError(
                f"the server has {limits.CONNECTIONS:,} connections: try again later"
            )
        room, place = connection.app.state.lobby.find(connection.path_params["link"])
    except TichujaxError as refusal:
        await connection.send_json({"type": "closed", "reason": str(refusal)})
        await connection.close()
        return
    page = Page(place)
    sending = asyncio.create_task(_send_all(page, connection))
    try:
        await room.enter(page)
        while (message := await connection.receive())["type"] == "websocket.receive":
            await room.hear(page, message.get("text") or "")
    finally:
        sending.cancel()
        await room.leave(page)


async def _send_all(page: Page, connection: WebSocket) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # the browser has left
        while (text := await page.outbox.get()) is not None:
            await connection.send_text(text)
        await connection.close()


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise _TooLarge(f"this may take {limit:,} bytes at most")
    return bytes(body)


async def _refusal(_: Request, error: Exception) -> Response:
    return JSONResponse({"reason": str(error)}, 413 if isinstance(error, _TooLarge) else 400)
