"""How much memory and how many cores this process may use.

Linux's control groups, in version 1 or 2, set the limits of a container or a batch job.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import jax
import psutil


def host_room() -> int:
    """Return how many more bytes this process could get, if no other needed any."""
    process = psutil.Process()
    total = memory_limit(psutil.virtual_memory().total, psutil.swap_memory().total)
    room = total - process.memory_info().rss
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        return min(room, limit - process.memory_info().vms)
    return room


def device_room() -> float:
    """Return how many bytes of memory the first device can give."""
    first = jax.local_devices()[0]
    if first.platform == "cpu":
        return host_room()
    return (first.memory_stats() or {}).get("bytes_limit", math.inf)


def accelerator_scale() -> int:
    """Return how many times a CPU's batch keeps all accelerators busy and fits their memory.

    Memory stands in for speed. JAX takes three quarters of a card, so a T4 gets 4 and an H100 16.
    """
    gigabytes = device_room() / 1e9
    each = next((n for least, n in ((48, 16), (16, 8), (8, 4), (4, 2)) if gigabytes >= least), 1)
    return each * jax.device_count()


_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def memory_limit(ram: int, swap: int) -> int:
    """Return how many bytes this process's group may use of the machine's `ram` and `swap`."""

    def least(most: int, *files: str) -> int:
        return min([most, *(n for file in files for (n,) in _limits("memory", file))])

    ram, swap = least(ram, "memory.max", "memory.limit_in_bytes"), least(swap, "memory.swap.max")
    return least(ram + swap, "memory.memsw.limit_in_bytes")


def core_limit(cores: int) -> int:
    """Return how many of the machine's `cores` the group's quota of CPU time can keep busy."""
    quotas = *_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in `files`, for this process's group and each above it that has a limit."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # version 2 names none
            continue
        root, group = _MOUNT / (controller if controllers else ""), Path(path.lstrip("/"))
        for folder in (group, *group.parents):  # a container sees its own group as the root
            with contextlib.suppress(OSError):
                words = " ".join((root / folder / file).read_text() for file in files).split()
                if all(map(str.isdigit, words)):  # "max" and -1 mean that there is no limit
                    yield list(map(int, words))
