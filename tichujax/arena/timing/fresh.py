"""Measuring in a fresh process, so that compile time and peak memory are those of one job."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.core import Env
from tichujax.core.env import options_of
from tichujax.core.history import history_of, inner_game, with_history
from tichujax.support.errors import TichujaxError

_ready_file: Path | None = None  # in a fresh process


class Process:
    """A child process that computes `function(env, *arguments)`, and returns it as JSON.

    `settings` are environment variables. Several children can compile side by side, since none goes
    past `wait_for_turn` until it is asked for its `result`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        env: Env,
        *arguments: Any,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        game, self._folder = inner_game(env), tempfile.TemporaryDirectory()
        self._ready, self._out, self._errors = (
            Path(self._folder.name, name) for name in ("ready", "out", "errors")
        )
        task = [_path(function), _path(type(game)), options_of(game), history_of(env), arguments]
        text = json.dumps(task, default=lambda x: x.item())
        script = f"import sys; from {__name__} import _serve; _serve(*sys.argv[1:])"
        defaults = {
            "JAX_ENABLE_COMPILATION_CACHE": "false",
            "JAX_TRACEBACK_FILTERING": "off",  # so that an error is the last line
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        with self._out.open("wb") as out, self._errors.open("wb") as errors:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", script, text, str(self._ready)],
                env={**os.environ, **defaults, **(settings or {})},
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=errors,
            )

    def is_ready_by(self, deadline: float) -> bool:
        """Return whether it ends, or waits for its turn, by this `time.monotonic` deadline."""
        while self._child.poll() is None and not self._ready.exists():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def result(self, timeout: float | None = None) -> Any:
        """Let the child go on, and return its result."""
        try:
            self._child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise TichujaxError("ran out of time") from None
        if (status := self._child.returncode) < 0:
            raise TichujaxError("was killed, perhaps for lack of memory")
        if status:
            cause = self._errors.read_text(errors="replace").strip().rpartition("\n")[2]
            raise TichujaxError(f"failed: {cause or f'exit status {status}'}")
        return json.loads(self._out.read_bytes().splitlines()[-1])

    def close(self) -> None:
        with self._child:
            self._child.kill()
        self._folder.cleanup()


def call(
    function: Callable[..., Any],
    env: Env,
    *arguments: Any,
    settings: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Any:
    """Run one `Process`, and return its result."""
    with closing(Process(function, env, *arguments, settings=settings)) as process:
        return process.result(timeout)


def wait_for_turn() -> None:
    """Wait between compiling and timing, until the parent asks. Outside a child, return."""
    if _ready_file:
        _ready_file.touch()
        sys.stdin.read()


def check_importable(env: Env) -> None:
    """Refuse a game whose class a fresh process could not import."""
    module, name = _path(type(inner_game(env)))
    if module == "__main__" or "." in name:
        raise TichujaxError(
            f"each batch is timed in a fresh process, which cannot import {name}: define it at "
            "the top of a module, or time it in this process with time_batch"
        )


def _path(thing: Any) -> tuple[str, str]:
    return thing.__module__, thing.__qualname__


def _serve(task: str, ready_file: str) -> None:
    """Run a task in the child, and print its result."""
    global _ready_file
    _ready_file = Path(ready_file)
    *paths, options, history, arguments = json.loads(task)
    use_a_device_for_each_core()  # before the game's module can start JAX
    function, game = (getattr(importlib.import_module(module), name) for module, name in paths)
    print(json.dumps(function(with_history(game(**options), history), *arguments)))
