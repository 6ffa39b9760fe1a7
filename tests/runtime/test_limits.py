"""Limits are found wherever SLURM and containers put them, and obeyed."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from isopure_pm import InputError
from isopure_pm.data.limits import check_size
from isopure_pm.discovery.workers import connect
from isopure_pm.runtime import cgroups
from isopure_pm.runtime.threads import thread_count

V2 = [("/", "fs", "cgroup2 cgroup2 rw")]
JOB_V2 = "system.slice/slurmstepd.scope/job_7"
JOB_V1 = "slurm/uid_1000/job_7"
# In each, 0.7 GB are left of 1 GB, and the quota is one core.
LAYOUTS = {
    "SLURM, version 2": (
        f"0::/{JOB_V2}/step_0/user/task_0",
        V2,
        {
            f"fs/{JOB_V2}/memory.max": 10**9,
            f"fs/{JOB_V2}/memory.stat": "anon 200000000\nfile 600000000\nshmem 100000000",
            f"fs/{JOB_V2}/cpu.max": "100000 100000",
            f"fs/{JOB_V2}/step_0/user/memory.max": 2 * 10**9,
            f"fs/{JOB_V2}/step_0/user/task_0/memory.max": "max",
            f"fs/{JOB_V2}/step_0/user/task_0/cpu.max": "max 100000",
        },
    ),
    "SLURM, version 1": (
        f"5:cpu,cpuacct:/{JOB_V1}/step_0\n4:memory:/{JOB_V1}/step_0/task_0\n1:name=systemd:/\n0::/",
        [("/", "memory", "cgroup cgroup rw,memory"), ("/", "cpu", "cgroup cgroup rw,cpu,cpuacct"), *V2],
        {
            "memory/memory.limit_in_bytes": 9223372036854771712,
            f"memory/{JOB_V1}/memory.limit_in_bytes": 10**9,
            f"memory/{JOB_V1}/memory.stat": "rss 0\nshmem 0\ntotal_cache 600000000\ntotal_rss 300000000",
            f"cpu/{JOB_V1}/cpu.cfs_quota_us": 50000,
            f"cpu/{JOB_V1}/cpu.cfs_period_us": 50000,
            f"cpu/{JOB_V1}/step_0/cpu.cfs_quota_us": -1,
            f"cpu/{JOB_V1}/step_0/cpu.cfs_period_us": 100000,
        },
    ),
    "a container that has one branch mounted": (
        "0::/docker/ab12/inner",
        [("/docker/ab12", "fs", "cgroup2 cgroup2 rw")],
        {"fs/inner/memory.max": 7 * 10**8, "fs/cpu.max": "100000 100000"},
    ),
}


def workers(jobs):
    job = SimpleNamespace(study=SimpleNamespace(values={"cpm": np.zeros((10, 10))}))
    with connect(jobs, None) as local:
        return local.count(job)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nested_limits_are_found(control_groups, layout):
    control_groups(*LAYOUTS[layout])
    assert (cgroups.free_memory(), cgroups.cpu_quota(), thread_count()) == (7e8, 1, 1)
    with pytest.raises(InputError, match="GB of memory"):
        check_size(60_000, 10_000, copies=1)


def test_no_control_groups(monkeypatch, tmp_path):
    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    assert cgroups.free_memory() == cgroups.cpu_quota() == math.inf


@pytest.mark.parametrize(
    ("files", "expected"),
    [({}, 3), ({"fs/job/memory.max": 9 * 10**8}, 2), ({"fs/job/cpu.max": "100000 100000"}, 1)],
)
def test_discoverys_workers_obey(control_groups, files, expected):
    control_groups("0::/job/step", V2, files)
    assert workers(3) == expected
    assert not files or workers(None) <= expected


def test_slurms_own_count_is_obeyed(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert thread_count() == workers(None) == 1
