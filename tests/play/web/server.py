"""`tichujax serve` in a process of its own, on a free loopback port."""

import os
import re
import subprocess
import sys

import httpx


class Server:
    def __init__(self, folder, *flags, optimised=False):
        self.folder, self._flags, self.port = folder, flags, 0
        self._variables = os.environ | (
            {} if optimised else {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
        )
        self.start()

    def start(self):
        """Again on the same port, if it has been killed."""
        command = [sys.executable, "-m", "tichujax", "serve", "--out", str(self.folder)]
        command += ["--port", str(self.port), *self._flags]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=self._variables
        )
        said = self.process.stdout.readline()
        self.address, self.port = re.search(r"http://127\.0\.0\.1:(\d+)/", said).group(0, 1)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def table(self, *args, **options):
        """The host's link."""
        answer = httpx.post(
            f"{self.address}api/tables", json=order(*args, **options), trust_env=False, timeout=120
        )
        return answer.json()["link"]


def order(game, *sitters, pace="instant"):
    """A sitter is an agent's name, or a person's with a capital. The first person is the host."""
    places = [{"agent": name} if name[:1].islower() else {"name": name} for name in sitters]
    host = next(number for number, place in enumerate(places) if "name" in place)
    return {"game": game, "places": places, "host": host, "pace": pace}
