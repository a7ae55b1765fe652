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


def unwinding_stops() -> contextlib.AbstractContextManager[None]:
    """SIGTERM raises as Ctrl-C does, so that what was begun is cleared away."""
    return on_stop(signal.default_int_handler)


@contextlib.contextmanager
def deferred_stops() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM only sets the event. A second one stops at once."""
    interrupted = threading.Event()

    def handle(*_: Any) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    with on_stop(handle):
        yield interrupted


@contextlib.contextmanager
def held_stops() -> Iterator[None]:
    """Ctrl-C or SIGTERM waits for the block's end, and then does what it would have done."""
    held: list[int] = []
    with on_stop(lambda number, _: held.append(number)):
        yield
    if held:
        signal.raise_signal(held[0])
