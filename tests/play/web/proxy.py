"""A proxy on a free loopback port, which passes all on to a loopback port, and can lose it."""

import asyncio
import contextlib
import threading


class Proxy:
    def __init__(self, port, tls=None):
        self._port, self._pairs, self._loop = port, [], asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._call(asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=tls))
        self.port = self._server.sockets[0].getsockname()[1]

    def lose_connections(self, silently=False):
        """The server always notices. If `silently`, the browser does not."""

        async def lose():
            for browser, server, pumps in self._pairs:
                pumps.cancel()
                server.transport.abort()
                if not silently:
                    browser.transport.abort()
            await asyncio.gather(*(pumps for *_, pumps in self._pairs), return_exceptions=True)

        self._call(lose())

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self.lose_connections()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _relay(self, from_browser, browser):
        from_server, server = await asyncio.open_connection("127.0.0.1", self._port)
        pumps = asyncio.gather(_pump(from_browser, server), _pump(from_server, browser))
        self._pairs.append((browser, server, pumps))
        with contextlib.suppress(asyncio.CancelledError):
            await pumps


async def _pump(reader, writer):
    with contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()
