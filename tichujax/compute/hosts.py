"""Coordination of several processes through `jax.distributed`. Process 0 leads, and writes files.

All processes must make the same calls to this module, in the same order. With a single process the
calls cost nothing.
"""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, TypeVar

import jax
import numpy as np

from tichujax.support.errors import TichujaxError

T = TypeVar("T")

_MESSAGE_BYTES = 2**14
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class _SharedError(TichujaxError):
    """An error that has already been sent to all processes."""


def join(coordinator: str, num_processes: int, process_id: int) -> None:
    """Wait for the other processes. Process 0 listens at `coordinator`, which is "host:port"."""
    host, _, port = coordinator.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise TichujaxError(f"--coordinator must be HOST:PORT, not {coordinator!r}")
    if not 0 <= process_id < num_processes:
        raise TichujaxError(
            f"--process-id must be from 0 to --num-processes less one, not {process_id}"
        )
    jax.distributed.initialize(
        coordinator,
        num_processes,
        process_id,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if host in _LOOPBACK else None,
    )
    if jax.default_backend() == "cpu":
        # Under JAX 0.12.1, processes that load their programs from this cache wait for ever.
        jax.config.update("jax_enable_compilation_cache", False)
    counts = [len(jax.local_devices(process)) for process in range(num_processes)]
    if len(set(counts)) > 1:
        raise TichujaxError(
            f"every process needs as many devices as the others, but they have {counts}; "
            "on CPUs, set JAX_NUM_CPU_DEVICES"
        )


def leads() -> bool:
    """Tell whether this is process 0."""
    return jax.process_index() == 0


def exchange(value: Any = None) -> list[Any]:
    """Return every process's small JSON value. Raise if one has failed inside `together`."""
    if jax.process_count() == 1:
        return [value]
    messages = _broadcast({"value": value})
    for process, message in enumerate(messages):
        if "error" in message:
            raise _SharedError(f"in process {process}: {message['error']}")
    return [message["value"] for message in messages]


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Make all processes leave the block together. An error in one is raised in all."""
    try:
        yield
    except (TichujaxError, OSError) as error:
        if jax.process_count() == 1 or isinstance(error, _SharedError):
            raise
        _broadcast({"error": str(error)[:1000]})
        raise _SharedError(str(error)) from error
    exchange()


def gathered(tree: T) -> T:
    """Copy the arrays whole into this process's memory, wherever their shards lie."""
    from jax.experimental.multihost_utils import process_allgather

    def gather(x: Any) -> Any:
        remote = isinstance(x, jax.Array) and not (x.is_fully_addressable or x.is_fully_replicated)
        return process_allgather(x, tiled=True) if remote else x

    # This raises if their computation ran out of memory, where `device_get` would hang or abort.
    jax.block_until_ready(tree)
    return jax.device_get(jax.tree.map(gather, tree))


def _broadcast(message: dict[str, Any]) -> list[dict[str, Any]]:
    from jax.experimental.multihost_utils import process_allgather

    own = np.frombuffer(json.dumps(message).encode().ljust(_MESSAGE_BYTES), np.uint8)
    return [json.loads(row.tobytes()) for row in process_allgather(own)]
