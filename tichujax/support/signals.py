"""Ctrl-C, a kill and a closed terminal."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def on_stop(handler: Any, hang_up: bool = False) -> Iterator[None]:
    """Within the block, SIGINT and SIGTERM go to `handler`, and with `hang_up` SIGHUP too."""
    stops = [signal.SIGINT, signal.SIGTERM]
    if hang_up and hasattr(signal, "SIGHUP"):
        stops.append(signal.SIGHUP)
    on_main = threading.current_thread() is threading.main_thread()  # no other may set handlers
    before = {stop: signal.signal(stop, handler) for stop in stops if on_main}
    try:
        yield
    finally:
        for stop, old in before.items():
            signal.signal(stop, old)
