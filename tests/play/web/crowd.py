"""How long a move takes to be answered at many tables: python -m tests.play.web.crowd"""

import asyncio
import json
import random
import tempfile
import time

import numpy as np
import psutil
import tyro
from websockets.asyncio.client import connect

from tests.play.web.server import Server

_GAME, _AGENT = "tichu_match", "pretrained"


def main(tables: int = 20, seconds: float = 60, pace: str = "normal") -> None:
    """At each table a person plays a match of Tichu with three pretrained agents."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "--games", _GAME, "--agents", _AGENT, optimised=True)
        try:
            links = [server.table(_GAME, "", *[_AGENT] * 3, pace=pace) for _ in range(tables)]
            asyncio.run(_measure(server, links, seconds))
        finally:
            server.kill()


async def _measure(server, links, seconds):
    address = f"ws://127.0.0.1:{server.port}/api/seats/"
    sockets = [await connect(address + link, ping_interval=None) for link in links]
    views = await asyncio.gather(*map(_next_view, sockets))  # all is compiled by then
    process, waits, turns = psutil.Process(server.process.pid), [], []
    began, end = sum(process.cpu_times()[:2]), time.monotonic() + seconds
    await asyncio.gather(*(_play(*x, end, waits, turns) for x in zip(sockets, views, strict=True)))
    used = sum(process.cpu_times()[:2]) - began
    median, high, worst = 1000 * np.percentile(waits, [50, 99, 100])
    print(f"{len(links)} tables, {len(turns):,} moves, of which {len(waits):,} by people")
    print(f"answered in {median:.0f} ms (median), {high:.0f} ms (99%), {worst:.0f} ms (slowest)")
    print(f"the server takes {1000 * used / len(turns):.1f} ms of CPU for a move")


async def _play(socket, view, end, waits, turns):
    """The person thinks for up to two seconds, and makes the first legal move."""
    while time.monotonic() < end:
        if is_due := view["choices"] or view["hands"]:
            await asyncio.sleep(random.uniform(0, 2))
            request = {"do": "move", "line": "#1"} if view["choices"] else {"do": "next"}
            sent = time.perf_counter()
            await socket.send(json.dumps(request | {"turn": view["turn"]}))
        view = await _next_view(socket)
        turns.append(view["turn"])
        if is_due:
            waits.append(time.perf_counter() - sent)


async def _next_view(socket):
    while (message := json.loads(await socket.recv()))["type"] == "busy":
        pass
    assert message["type"] == "view", message
    return message


if __name__ == "__main__":
    tyro.cli(main)
