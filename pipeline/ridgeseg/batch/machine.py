"""The cores and memory that this process may really use, in a container or a batch job too."""

from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
WORKER_BYTES = 250_000_000  # a worker process with its libraries loaded
LEAST_IMAGE_BYTES = 100_000_000  # and room for an ordinary image


def memory_limit() -> int:
    """In bytes. distributed knows this too, but takes half a second to import."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controller, place = line.split(":", 2)
            if controller in ("", "memory"):  # versions 2 and 1
                own = Path(place.lstrip("/"))
                for group in (own, *own.parents):
                    file = (
                        CGROUPS
                        / controller
                        / group
                        / ("memory.limit_in_bytes" if controller else "memory.max")
                    )
                    with suppress(OSError, ValueError):  # absent, or "max"
                        limits.append(int(file.read_text()))
    return min(limits)


def usable_workers() -> int:
    """As many as there are cores, unless memory allows fewer."""
    from dask.system import CPU_COUNT  # it heeds affinity and cgroup quotas

    return max(1, min(CPU_COUNT, memory_limit() // (WORKER_BYTES + LEAST_IMAGE_BYTES) - 1))
