"""How much memory there is, so that work that cannot fit is refused before it starts."""

import math

import jax
import psutil

from tichujax.compute.cgroups import memory_limit


def host_room() -> int:
    """How many more bytes this process could get, if no other needed any."""
    process = psutil.Process()
    total = memory_limit(psutil.virtual_memory().total, psutil.swap_memory().total)
    room = total - process.memory_info().rss
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        return min(room, limit - process.memory_info().vms)
    return room


def device_room() -> float:
    """Likewise on the first device."""
    first = jax.local_devices()[0]
    if first.platform == "cpu":
        return host_room()
    return (first.memory_stats() or {}).get("bytes_limit", math.inf)
