"""The limits of Linux control groups, versions 1 and 2.

A container's limit is at the top of the tree that it sees. SLURM's is on the job, some levels above the
process's own group, so every level is read.
"""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def free_memory() -> float:
    """Bytes left under the tightest limit; infinite without one. The page cache counts as free."""
    free = math.inf
    for group in _groups(PROCESS, "memory"):
        used = dict(zip(*[iter(_words(group / "memory.stat"))] * 2, strict=False))
        # Version 1 sums over the groups below only under "total_".
        kinds = ("total_rss", "total_shmem") if "total_rss" in used else ("anon", "shmem")
        held = sum(int(used.get(kind, 0)) for kind in kinds)
        for name in ("memory.max", "memory.limit_in_bytes"):
            if (limit := _words(group / name)) and limit[0].isdigit():
                free = min(free, int(limit[0]) - held)
    return free


def cpu_quota() -> float:
    """The tightest quota, in cores; infinite without one."""
    return _cpu_quota(PROCESS)


@cache  # the solvers ask at every iteration
def _cpu_quota(process: Path) -> float:
    cores = math.inf
    for group in _groups(process, "cpu"):
        quota = _words(group / "cpu.max") or [
            *_words(group / "cpu.cfs_quota_us"),
            *_words(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0].isdigit():
            cores = min(cores, int(quota[0]) / int(quota[1]))
    return cores


def _groups(process: Path, controller: str) -> Iterator[Path]:
    """This process's group and each visible one above it, in every tree that may have the controller."""
    memberships: dict[str, PurePosixPath] = {}
    for line in _text(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        memberships |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in _text(process / "mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        kind, *_, options = source.split(" ")
        if kind == "cgroup2":
            own = memberships.get("")
        elif kind == "cgroup" and controller in options.split(","):
            own = memberships.get(controller)
        else:
            continue
        if own is not None:
            # A container may have only a branch of the tree mounted.
            branch, top = mount.split(" ")[3:5]
            below = own.relative_to(branch) if own.is_relative_to(branch) else PurePosixPath()
            yield from (Path(top, level) for level in (below, *below.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""
