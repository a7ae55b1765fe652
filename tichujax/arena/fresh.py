"""Measuring in a process of its own, where compile time and peak memory are true."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any

from tichujax.compute.devices import use_a_device_for_each_core
from tichujax.core import Env
from tichujax.core.env import options_of
from tichujax.core.history import history_of, inner_game, with_history
from tichujax.support.errors import TichujaxError


def call(
    function: Callable[..., Any],
    env: Env,
    *arguments: Any,
    settings: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Any:
    """`function(env, *arguments)`, by way of JSON. `settings` are environment variables."""
    game = inner_game(env)
    task = [_path(function), _path(type(game)), options_of(game), history_of(env), arguments]
    script = f"import sys; from {__name__} import _serve; _serve(sys.argv[1])"
    usual = {
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "JAX_TRACEBACK_FILTERING": "off",  # so that an error is the last line
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", script, json.dumps(task, default=lambda x: x.item())],
            env={**os.environ, **usual, **(settings or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise TichujaxError("ran out of time") from None
    if done.returncode < 0:
        raise TichujaxError("was killed, perhaps for lack of memory")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise TichujaxError(f"failed: {cause}")
    return json.loads(done.stdout.splitlines()[-1])


def check_importable(env: Env) -> None:
    module, name = _path(type(inner_game(env)))
    if module == "__main__" or "." in name:
        raise TichujaxError(
            f"each batch is timed in a fresh process, which cannot import {name}: define it at "
            "the top of a module, or time it in this process with time_batch"
        )


def _path(thing: Any) -> tuple[str, str]:
    return thing.__module__, thing.__qualname__


def _serve(task: str) -> None:
    *paths, options, history, arguments = json.loads(task)
    use_a_device_for_each_core()  # before the game's module can start JAX
    function, game = (getattr(importlib.import_module(module), name) for module, name in paths)
    print(json.dumps(function(with_history(game(**options), history), *arguments)))
