"""An outside program as a player: the player, its JSON messages, and its child process.

docs/evaluation.md describes the protocol.
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from functools import cache
from numbers import Real
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from tichujax.arena.players.player import PlayerError, SeatView
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.core.notation import quote
from tichujax.core.state import HIDDEN
from tichujax.pictures.scene import FACE_DOWN, Card, Scene
from tichujax.support.errors import TichujaxError

VERSION = 1  # of the protocol
LONGEST_LINE = 65_536  # bytes
_GRACE = 1.0  # A program has so many seconds to end by itself.
TIME_LIMIT = 30.0  # seconds
_LONGEST_LIMIT = 86_400

Message = dict[str, Any]


class Program:
    """A player that speaks JSON lines on its standard input and output.

    `command` is a list of words, or a line of them with quotes; no shell runs it. Each seat at
    each table gets a process of its own, which has `time_limit` seconds for each answer.
    """

    def __init__(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        env: Env | str,
        time_limit: float = TIME_LIMIT,
    ) -> None:
        check_time_limit(time_limit)
        self.command, self.env = _words(command), inner_game(make(env))
        self.time_limit = float(time_limit)
        self._process: Process | None = None
        # Messages wait for the next request, so that not even their timing tells anything.
        self._unsent: list[Message] = []
        self._requests = 0

    def start(self, seat: int) -> None:
        if self._process is None:
            self._process = Process(self.command, self.time_limit)
            self._ask(_hello_message(self.env), "protocol", VERSION)
        self._unsent.append({"type": "start", "seat": seat})

    def see(self, seat: int, action: int) -> None:
        move = None if action == HIDDEN else _move(self.env, action)
        self._unsent.append({"type": "see", "seat": seat, "move": move})

    def choose(self, view: SeatView) -> int | str:
        self._requests += 1
        return self._ask(_choose_message(view, self._requests), "request", self._requests, "action")

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end(self._take_unsent())

    def __deepcopy__(self, _: object) -> "Program":
        return type(self)(self.command, self.env, self.time_limit)

    def __str__(self) -> str:
        return f"the program {shlex.join(self.command)!r}"

    def _ask(self, message: Message, echo: str, number: int, field: str = "") -> Any:
        """Send a request, and return a field of the answer, which must echo `number`."""
        if self._process is None:
            raise PlayerError("is asked before start(seat)")
        self._unsent.append(message)
        line = self._process.ask(self._take_unsent()).decode("utf-8-sig", "replace").strip()
        try:
            answer = json.loads(line)
            if answer[echo] == number:
                return answer[field or echo]
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        self._process.kill()
        due = f'"{echo}": {number}' + (f', "{field}": ...' if field else "")
        raise PlayerError(
            f"sent {quote(line)} where {{{due}}} is due; all else belongs on standard error"
        )

    def _take_unsent(self) -> bytes:
        messages, self._unsent = self._unsent, []
        # A game may leave NumPy's numbers in its scene.
        lines = (json.dumps(message, default=lambda x: x.tolist()) for message in messages)
        return "".join(f"{line}\n" for line in lines).encode()


def check_time_limit(seconds: object) -> None:
    if not isinstance(seconds, Real) or not 0 < float(seconds) <= _LONGEST_LIMIT:
        raise TichujaxError(
            f"the time limit must be above 0 and at most {_LONGEST_LIMIT:,} s, not {seconds!r}"
        )


def _words(command: str | Sequence[str | os.PathLike[str]]) -> list[str]:
    """Split a command into words, and refuse it if the program does not exist."""
    if isinstance(command, str):
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise TichujaxError(f"cannot read the command {command!r}: {error}") from None
    else:
        words = [os.fspath(word) for word in command]
    if not words:
        raise TichujaxError("a program needs a command, as in 'cmd:node bot.js'")
    if not (found := shutil.which(os.path.expanduser(words[0]))):
        raise TichujaxError(f"cannot start {words[0]!r}: there is no such executable program")
    return [found if words[0].startswith("~") else words[0], *words[1:]]


def _hello_message(env: Env) -> Message:
    return {
        "type": "hello",
        "protocol": VERSION,
        "game": env.full_id,
        "game_version": env.version,
        "num_players": int(env.num_players),
        "num_actions": int(env.num_actions),
    }


def _choose_message(view: SeatView, request: int) -> Message:
    return {
        "type": "choose",
        "request": request,
        "seat": view.seat,
        "legal": [_move(view.env, action) for action in view.legal],
        "hand": view.hand,
        "observation": {name: _numbers(field) for name, field in view.fields.items()},
        "scene": _scene(view.scene),
    }


@cache
def _move(env: Env, action: int) -> Message:
    described = env.describe_action(action) if hasattr(env, "describe_action") else {}
    return {"action": action, "name": env.action_name(action), **described}


def _numbers(field: np.ndarray) -> object:
    """Return an array as nested lists. JSON has neither NaN nor infinity, so they are replaced."""
    return (np.nan_to_num(field) if field.dtype.kind == "f" else field).tolist()


def _scene(scene: Scene) -> Message:
    return scene._asdict() | {
        "seats": [seat._asdict() | {"cards": _names(seat.cards)} for seat in scene.seats],
        "middle": [pile._asdict() | {"cards": _names(pile.cards)} for pile in scene.middle],
    }


def _names(cards: tuple[Card, ...]) -> list[str | None]:
    return [None if card == FACE_DOWN else card.name for card in cards]


class Process:
    """A child process that answers with lines, and cannot make its parent wait for ever.

    It shares our standard error. Any error says what the child did, and leaves it ended.
    """

    def __init__(self, command: Sequence[str], time_limit: float) -> None:
        self.time_limit, pipe = time_limit, subprocess.PIPE
        try:
            # In a session of its own, it can be ended together with its children.
            self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        except OSError as error:
            raise PlayerError(f"cannot be started: {error.strerror}") from None
        self._requests: SimpleQueue[tuple[bytes, bool]] = SimpleQueue()  # True marks the last.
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
        """Wait briefly for the child to end, and say how it did."""
        try:
            code = self._child.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"


def _relay(child: Any, requests: SimpleQueue, answers: SimpleQueue) -> None:
    """Pass requests and answers through the pipes, in a thread, since both ways can block."""
    last = False
    while not last:
        lines, last = requests.get()
        with contextlib.suppress(OSError):  # It has gone, but may have answered first.
            child.stdin.write(lines)
            child.stdin.flush()
        if not last:
            answers.put(child.stdout.readline(LONGEST_LINE + 1))
    with contextlib.suppress(OSError):
        child.stdin.close()
    child.wait()  # Otherwise its last output would meet a broken pipe.
    child.stdout.close()


def _kill(child: subprocess.Popen, requests: SimpleQueue) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    requests.put((b"", True))
