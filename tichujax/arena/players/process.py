"""A child process that answers with lines, and cannot make its parent wait for ever."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from queue import Empty, SimpleQueue
from typing import Any

from tichujax.arena.players.player import PlayerError

LONGEST_LINE = 65_536  # bytes

_GRACE = 1.0  # seconds that it has to end by itself


class Process:
    """Its standard error is ours. The errors say what it did, and leave it ended."""

    def __init__(self, command: Sequence[str], time_limit: float) -> None:
        self.time_limit, pipe = time_limit, subprocess.PIPE
        try:
            # In a session of its own, it can be ended together with its children.
            self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        except OSError as error:
            raise PlayerError(f"cannot be started: {error.strerror}") from None
        self._requests: SimpleQueue[tuple[bytes, bool]] = SimpleQueue()  # True: the last
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self.kill = weakref.finalize(self, _kill, self._child, self._requests)
        ends = self._child, self._requests, self._answers
        threading.Thread(target=_relay, args=ends, daemon=True).start()

    def ask(self, lines: bytes) -> bytes:
        """Send the lines, and return the one that answers them."""
        try:
            self._requests.put((lines, False))
            return self._answer()
        except BaseException:
            self.kill()
            raise

    def end(self, last_lines: bytes) -> None:
        """Send the lines and close its input."""
        try:
            self._requests.put((last_lines, True))
            self._fate()
        finally:
            self.kill()

    def _answer(self) -> bytes:
        try:
            line = self._answers.get(timeout=self.time_limit)
        except Empty:
            raise PlayerError(
                f"gave no answer within the time limit of {self.time_limit:g} s; "
                "does it flush its output?"
            ) from None
        if not line:
            raise PlayerError(self._fate())
        if len(line) > LONGEST_LINE:
            raise PlayerError(f"sent a line of more than {LONGEST_LINE:,} bytes")
        return line

    def _fate(self) -> str:
        try:
            code = self._child.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"


def _relay(child: Any, requests: SimpleQueue, answers: SimpleQueue) -> None:
    """Only this thread touches the pipes, since writing can block as well as reading."""
    last = False
    while not last:
        lines, last = requests.get()
        with contextlib.suppress(OSError):  # it has gone, but may have answered first
            child.stdin.write(lines)
            child.stdin.flush()
        if not last:
            answers.put(child.stdout.readline(LONGEST_LINE + 1))
    with contextlib.suppress(OSError):
        child.stdin.close()
    child.wait()  # or its parting words would meet a broken pipe
    child.stdout.close()


def _kill(child: subprocess.Popen, requests: SimpleQueue) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    requests.put((b"", True))
