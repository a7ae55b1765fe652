"""A child process that answers with lines, and cannot make its parent wait for ever."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence

from tichujax.play.player import PlayerError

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
        self.kill = weakref.finalize(self, _kill, self._child)

    def ask(self, lines: bytes) -> bytes:
        """Send the lines, and return the one that answers them."""
        answer: list[bytes] = []
        talk = threading.Thread(target=_exchange, args=(self._child, lines, answer), daemon=True)
        try:
            talk.start()
            talk.join(self.time_limit)
            if not answer:
                raise PlayerError(
                    f"gave no answer within the time limit of {self.time_limit:g} s; "
                    "does it flush its output?"
                )
            if not answer[0]:
                raise PlayerError(self._fate())
            if len(answer[0]) > LONGEST_LINE:
                raise PlayerError(f"sent a line of more than {LONGEST_LINE:,} bytes")
        except BaseException:
            self.kill()
            raise
        return answer[0]

    def end(self, last_lines: bytes) -> None:
        """Send the lines and close its input."""
        try:
            if self.kill.alive:
                threading.Thread(target=_part, args=(self._child, last_lines), daemon=True).start()
                self._fate()
        finally:
            self.kill()

    def _fate(self) -> str:
        try:
            code = self._child.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"


def _exchange(child: subprocess.Popen, lines: bytes, answer: list[bytes]) -> None:
    assert child.stdin
    assert child.stdout
    with contextlib.suppress(OSError, ValueError):  # it has gone; its last words may tell why
        child.stdin.write(lines)
        child.stdin.flush()
    with contextlib.suppress(ValueError):  # it has been killed meanwhile
        answer.append(child.stdout.readline(LONGEST_LINE + 1))


def _part(child: subprocess.Popen, lines: bytes) -> None:
    assert child.stdin
    with contextlib.suppress(OSError, ValueError), child.stdin:
        child.stdin.write(lines)


def _kill(child: subprocess.Popen) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    for pipe in (child.stdin, child.stdout):
        with contextlib.suppress(OSError):
            pipe.raw.close()  # type: ignore[union-attr]  # the buffer's lock may be a thread's
