"""Limits are found where SLURM and containers put them, and obeyed."""

import errno
import os
from types import SimpleNamespace

import psutil
import pytest

from isopure_pm import InputError
from isopure_pm.data.limits import check_size
from isopure_pm.discovery.scheduling import local_processes
from isopure_pm.runtime import memory, spill
from isopure_pm.runtime.threads import thread_count

JOB_V2 = "system.slice/slurmstepd.scope/job_7"
JOB_V1 = "slurm/uid_1000/job_7"
# In each, 0.7 GB are left.
LAYOUTS = {
    "SLURM, version 2": (
        f"0::/{JOB_V2}/step_0/user/task_0",
        {
            f"{JOB_V2}/memory.max": 10**9,
            f"{JOB_V2}/memory.stat": "anon 200000000\nfile 600000000\nshmem 100000000",
            f"{JOB_V2}/step_0/user/memory.max": 2 * 10**9,
            f"{JOB_V2}/step_0/user/memory.stat": "anon 200000000",
            f"{JOB_V2}/step_0/user/task_0/memory.max": "max",
        },
    ),
    "SLURM, version 1": (
        f"5:cpu,cpuacct:/{JOB_V1}/step_0\n4:memory:/{JOB_V1}/step_0/task_0\n1:name=systemd:/\n0::/",
        {
            "memory/memory.limit_in_bytes": 9223372036854771712,
            "memory/memory.stat": "total_rss 900000000",
            f"memory/{JOB_V1}/memory.limit_in_bytes": 10**9,
            f"memory/{JOB_V1}/memory.stat": "rss 0\nshmem 0\ntotal_cache 600000000\ntotal_rss 300000000",
        },
    ),
    "a container that sees only its own branch": (
        "0::/docker/ab12",
        {"memory.max": 7 * 10**8, "memory.stat": "anon 0"},
    ),
}


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    """Make the process seem to be in `membership`, on an idle machine with 64 GB and 8 cores."""
    for name in ("SLURM_CPUS_PER_TASK", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * 10**9))
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_ALL_GROUPS", tmp_path)

    def enter(membership, files):
        for name, text in ({"own": membership} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return enter


def workers(jobs):
    return local_processes(800, jobs)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nested_limits_are_found(control_groups, layout):
    assert memory.free_memory() == 64e9
    control_groups(*LAYOUTS[layout])
    assert memory.free_memory() == 7e8
    with pytest.raises(InputError, match="GB of memory"):
        check_size(60_000, 10_000, copies=1)


def test_discoverys_workers_obey(control_groups, monkeypatch):
    assert (workers(3), workers(None), workers(20)) == (3, 8, 8)
    control_groups("0::/job/step", {"job/memory.max": 9 * 10**8, "job/memory.stat": "anon 0"})
    assert workers(3) == workers(None) == 2
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # as under a container's quota
    assert workers(3) == workers(None) == 1


def test_slurms_own_count_is_obeyed(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert thread_count() == workers(None) == 1


def test_an_array_that_the_disk_has_no_room_for_is_refused(tmp_path):
    with spill.spilling(tmp_path), pytest.raises(OSError, match="GB is free") as refusal:
        spill.allocate((2**30, 2**30))
    assert refusal.value.errno == errno.ENOSPC
