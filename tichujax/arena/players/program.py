"""An outside program as a player."""

import json
import os
import shlex
import shutil
from collections.abc import Sequence
from numbers import Real
from typing import Any

from tichujax.arena.players import protocol
from tichujax.arena.players.player import PlayerError, SeatView
from tichujax.arena.players.process import Process
from tichujax.core import Env, make
from tichujax.core.history import inner_game
from tichujax.core.notation import quote
from tichujax.support.errors import TichujaxError

TIME_LIMIT = 30.0  # seconds
_LONGEST_LIMIT = 86_400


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
        self._unsent: list[protocol.Message] = []  # so that not even their timing tells anything
        self._requests = 0

    def start(self, seat: int) -> None:
        if self._process is None:
            self._process = Process(self.command, self.time_limit)
            self._ask(protocol.hello(self.env), "protocol", protocol.VERSION)
        self._unsent.append(protocol.start(seat))

    def see(self, seat: int, action: int) -> None:
        self._unsent.append(protocol.see(self.env, seat, action))

    def choose(self, view: SeatView) -> int | str:
        self._requests += 1
        return self._ask(protocol.choose(view, self._requests), "request", self._requests, "action")

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end(self._take_unsent())

    def __deepcopy__(self, _: Any) -> "Program":
        return type(self)(self.command, self.env, self.time_limit)

    def __str__(self) -> str:
        return f"the program {shlex.join(self.command)!r}"

    def _ask(self, message: protocol.Message, echo: str, number: int, field: str = "") -> Any:
        """A field of the answer, which must give back `number` to show that it is in step."""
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
        return "".join(f"{json.dumps(message, default=_plain)}\n" for message in messages).encode()


def check_time_limit(seconds: object) -> None:
    if not isinstance(seconds, Real) or not 0 < float(seconds) <= _LONGEST_LIMIT:
        raise TichujaxError(
            f"the time limit must be above 0 and at most {_LONGEST_LIMIT:,} s, not {seconds!r}"
        )


def _plain(value: Any) -> Any:
    """For NumPy's numbers, which a game may leave in its scene."""
    return value.tolist()


def _words(command: str | Sequence[str | os.PathLike[str]]) -> list[str]:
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
