"""Handling of the signals that stop a process: Ctrl-C, a kill and a closed terminal."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def on_stop(
    handler: Callable[..., object] | signal.Handlers, hang_up: bool = False
) -> Iterator[None]:
    """Send SIGINT and SIGTERM to `handler` within the block, and with `hang_up` SIGHUP too."""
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
    """Make SIGTERM raise `KeyboardInterrupt` within the block, so that clean-up code runs."""
    return on_stop(signal.default_int_handler)


@contextlib.contextmanager
def deferred_stops() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. A second signal stops the process at once."""
    interrupted = threading.Event()

    def handle(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    with on_stop(handle):
        yield interrupted


@contextlib.contextmanager
def held_stops() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM until the block ends, and then deliver the first one."""
    held: list[int] = []
    with on_stop(lambda number, _: held.append(number)):
        yield
    if held:
        signal.raise_signal(held[0])
