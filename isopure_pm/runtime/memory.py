"""How much memory there is for us, within a container, a batch job and `ulimit`."""

import ctypes
import math
import os
import sys
from contextlib import suppress

import psutil

from isopure_pm.runtime import cgroups

LEAST_ADDRESS_SPACE = 1.5e9
"""What the libraries map, and room for a small fit. Short of it they abort or spin, and raise nothing."""
_M_ARENA_MAX = -8


def free_memory() -> int:
    """Bytes that this process and its workers can still take between them."""
    return max(int(min(psutil.virtual_memory().available, cgroups.free_memory())), 0)


def usable_memory() -> int:
    """Bytes that this process could hold: its own, and what it can still take."""
    own = psutil.Process().memory_info()
    unmapped = address_space_limit() - own.vms
    return own.rss + max(int(min(free_memory(), unmapped)), 0)


def address_space_limit() -> float:
    """The lower of `ulimit -v` and `ulimit -d` in bytes, or infinity. Each process has that much."""
    if sys.platform != "linux":
        return math.inf
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=math.inf)


def spare_address_space() -> None:
    """Under `ulimit -v`, stop allocators from reserving what they do not use. Call it before any work.

    Arrow's reserves a gigabyte, and glibc's 64 MB for each thread.

    Raises:
        MemoryError: the limit is too low for any work.
    """
    if (limit := address_space_limit()) == math.inf:
        return
    if limit < LEAST_ADDRESS_SPACE:
        raise MemoryError(f"isopure-pm needs at least {LEAST_ADDRESS_SPACE / 1e9:.1f} GB to start")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if os.environ.setdefault("MALLOC_ARENA_MAX", "1") == "1":
        # The variable reaches only our workers: this process's allocator has started.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def shortage(error: BaseException) -> str | None:
    """A message for the user, if `error` is how running out of memory shows."""
    limit = address_space_limit()
    # Past the limit, loading a library or starting a thread fails too, each in its own words.
    signs = ("failed to map segment", "cannot allocate memory", "start new thread", "launch worker thread")
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, MemoryError):
        if limit < math.inf and any(sign in str(cause).lower() for sign in signs):
            break
        cause = cause.__cause__ or cause.__context__
    if cause is None:
        return None
    start = f"Out of memory ({cause})." if str(cause) else "Out of memory."
    if limit < math.inf:
        return f"{start} `ulimit -v` or `-d` allows {limit / 1e9:.1f} GB: raise it, or ask the job for more."
    return f"{start} Give the job more, or use fewer --threads."
