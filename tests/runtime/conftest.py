import pytest

from isopure_pm.runtime import cgroups


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    """Make the process seem to be in `membership`, with `mounts` and `files` under a folder of the test's."""
    for name in ("SLURM_CPUS_PER_TASK", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
        monkeypatch.delenv(name, raising=False)

    def enter(membership, mounts, files):
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        lines += [f"30 22 0:26 {branch} {tmp_path / top} rw - {source}" for branch, top, source in mounts]
        for name, text in ({"self/cgroup": membership, "self/mountinfo": "\n".join(lines)} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(cgroups, "PROCESS", tmp_path / "self")

    return enter
