"""How much memory there is for us, within a container, a batch job and `ulimit`."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

LEAST_ADDRESS_SPACE = 1.5e9
"""What the libraries map, and room for a small fit. Short of it they abort or spin, and raise nothing."""
_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def free_memory() -> int:
    """Bytes that this process and its workers can still take between them."""
    return max(min([psutil.virtual_memory().available, *_left_in_control_groups()]), 0)


def usable_memory() -> int:
    """Bytes that this process could hold: its own, and what it can still take."""
    own = psutil.Process().memory_info()
    unmapped = address_space_limit() - own.vms
    return own.rss + max(int(min(free_memory(), unmapped)), 0)


def address_space_limit() -> float:
    """The lower of `ulimit -v` and `ulimit -d` in bytes, or infinity. Each process has that much."""
    if sys.platform != "linux":
        return math.inf
    limits = (psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA))
    return min((limit for limit in limits if limit != psutil.RLIM_INFINITY), default=math.inf)


def spare_address_space() -> None:
    """Under `ulimit -v`, stop Arrow from reserving a gigabyte. Raises `MemoryError` if it is too low."""
    if (limit := address_space_limit()) < LEAST_ADDRESS_SPACE:
        raise MemoryError(f"isopure-pm needs at least {LEAST_ADDRESS_SPACE / 1e9:.1f} GB to start")
    if limit < math.inf:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _left_in_control_groups() -> list[int]:
    """psutil sees only the whole machine. A container's limit is at the top, and SLURM's some levels down."""
    left = []
    for line in _OWN_GROUPS.read_text(encoding="utf-8").splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        # Version 2 names no controller. The page cache counts as free.
        limit, held = ("memory.limit_in_bytes", ("total_rss", "total_shmem"))
        if not controller:
            limit, held = "memory.max", ("anon", "shmem")
        own = PurePosixPath(path.lstrip("/"))
        for group in (_ALL_GROUPS / controller / level for level in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no limit here
                most = int((group / limit).read_bytes())
                used = dict(map(str.split, (group / "memory.stat").read_text(encoding="utf-8").splitlines()))
                left.append(most - sum(int(used.get(kind, 0)) for kind in held))
    return left
