"""Refuse requests from other sites, and tell the browser to load nothing from elsewhere."""

import contextlib
import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose, WebSocketDisconnect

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
