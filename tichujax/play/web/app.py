"""The server's routes: the page's files, the lobby, the coach, and a socket for each seat."""

import asyncio
import contextlib
import ipaddress
import socket
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket, WebSocketDisconnect

from tichujax.arena.results import ci95
from tichujax.pictures.cards import EMBLEMS
from tichujax.play.web import fields, limits, study
from tichujax.play.web.config import PACES
from tichujax.play.web.guard import Guard
from tichujax.play.web.host import Host
from tichujax.play.web.lobby import Lobby
from tichujax.play.web.room import Page
from tichujax.play.web.study import CoachQueue
from tichujax.records.jsonl import field_of
from tichujax.support.errors import TichujaxError


class _TooLarge(TichujaxError):
    pass


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *args: Any, **options: Any) -> Response:
        """Set the type of scripts, since a browser refuses the one that Windows may give."""
        response = super().file_response(full_path, *args, **options)
        if Path(full_path).suffix == ".js":
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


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
    routes = [
        Route("/api/menu", _menu),
        Route("/api/tables", _new_table, methods=["POST"]),
        Route("/api/seats/{link}/record", _record),
        Route(
            "/api/seats/{link}/coach/{row:int}",
            partial(_of_round, study.last_round),
            methods=["POST"],
        ),
        Route("/api/seats/{link}/par/{row:int}", partial(_of_round, study.par), methods=["POST"]),
        Route("/api/ci95/{samples:int}", _ci95),
        Route("/api/upload", _contents, methods=["POST"]),
        Route("/api/upload/{round:int}/{seat:int}", _coach_of_upload, methods=["POST"]),
        Route("/api/advice", _advice, methods=["POST"]),
        WebSocketRoute("/api/seats/{link}", _seat),
        Mount("/", _Files(directory=Path(__file__).with_name("page"), html=True)),
    ]
    app = Starlette(routes=routes, exception_handlers={TichujaxError: _refusal})
    app.state.lobby, app.state.coach_queue, app.state.address = lobby, CoachQueue(), address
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
    wanted = fields.parsed(await _body(request, limits.MESSAGE))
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
    return _streamed(request, work(lobby.menu, *played))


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
    asked = fields.parsed(await _body(request, limits.MESSAGE))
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
