"""However and wherever the splits run, the tables are those of a plain run."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from pandas.testing import assert_frame_equal

from isopure_pm.discovery import Ranking, Selector, discover

# A selector that stands still, once three splits are saved, in a run that is about to be killed.
STALLING = """
import os, pathlib, time
from isopure_pm.discovery import Ranking, Selector

def rank(training, rng):
    while "STALL_IN" in os.environ and len(list(pathlib.Path(os.environ["STALL_IN"]).glob("*/*.npz"))) > 2:
        time.sleep(0.1)
    return Ranking(abs(training.t) + rng.random(len(training.t)))

SELECTOR = Selector("stalling", rank)
"""


@pytest.fixture
def command(files, tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING)
    (tmp_path / "grid.toml").write_text('selectors = ["stalling.py", "forest"]\nsizes = [10]\nsplits = 8\n')
    return [*files, "--no-report"]


def tables(folder):
    found = {path.name: path.read_bytes() for path in [*folder.glob("*.tsv"), folder / "signature.json"]}
    assert len(found) == 9
    return found


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_leaves_no_worker_and_resumes(command, run, tmp_path):
    assert run(*command, "--out", tmp_path / "plain")[0] == 0
    out = tmp_path / "killed"
    arguments = [sys.executable, "-m", "isopure_pm", *map(str, command), "--jobs", "2", "--out", str(out)]
    with subprocess.Popen(arguments, env=os.environ | {"STALL_IN": str(out)}) as process:
        try:
            wait_until(lambda: len(list(out.glob("*/*.npz"))) > 2 or process.poll() is not None)
            children = psutil.Process(process.pid).children()
        finally:
            process.kill()
    assert len(children) >= 2
    wait_until(lambda: all(map(has_ended, children)))
    assert not (out / "models.tsv").exists()
    damaged = next(out.glob("*/*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    status, text = run(*command, "--out", out)
    assert status == 0 and "Resuming" in text and "damaged" in text
    assert tables(out) == tables(tmp_path / "plain")
    assert not list(out.glob("*/*.npz"))


def test_only_unchanged_work_is_reused(cohort, find, tmp_path):
    counts, table, _ = cohort

    def resumed(*arguments, **options):
        return find(*arguments, checkpoints=tmp_path, **options).summary["splits_resumed"]

    def own(power):
        return {"selectors": Selector("own", lambda training, rng: Ranking(np.abs(training.t) ** power))}

    first = find(checkpoints=tmp_path)
    sample, other = first.sides.index[first.sides["side"] == "discovery"][:2]
    one_more_read = counts.copy()
    one_more_read.loc["G100", sample] += 1
    assert resumed() == 3
    assert resumed(one_more_read) == 0
    assert resumed(table=table.rename(index={sample: other, other: sample})) == 0
    assert resumed(seed=1) == resumed(covariates="sex") == resumed(shuffle_labels=True) == 0
    assert resumed(grid={"filters": 5}) == resumed(values="other") == 0
    assert [resumed(grid=own(power)) for power in (1, 1, -1)] == [0, 3, 0]
    longer = find(checkpoints=tmp_path, splits=5)
    assert longer.summary["splits_resumed"] == 3
    assert_frame_equal(longer.models, find(splits=5).models, check_exact=True)


def test_a_cluster_that_loses_a_worker(command, run, tmp_path):
    distributed = pytest.importorskip("distributed")
    assert run(*command, "--out", tmp_path / "plain")[0] == 0
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        cluster = distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs=no_dashboard,
        )
        address = stack.enter_context(cluster).scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        start += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes = {}
        for name in ("first", "second"):
            processes[name] = stack.enter_context(subprocess.Popen([*start, "--name", name], cwd=tmp_path))
            stack.callback(processes[name].kill)
        wait_until(lambda: len(cluster.scheduler.workers) == 2)
        lost = []

        def lose_a_busy_worker(stage, done, total):
            if done and not lost:
                lost.append(max(list(cluster.scheduler.workers.values()), key=lambda w: len(w.processing)))
                assert lost[0].processing
                processes[lost[0].name].kill()

        inputs = tmp_path / "counts.tsv", tmp_path / "samples.tsv", "status"
        result = discover(
            *inputs, grid=tmp_path / "grid.toml", scheduler=address, progress=lose_a_busy_worker
        )
        result.save(tmp_path / "cluster")
        assert len(cluster.scheduler.workers) == 1
        assert run(*command, "--scheduler", address, "--out", tmp_path / "survivor")[0] == 0
    assert tables(tmp_path / "cluster") == tables(tmp_path / "survivor") == tables(tmp_path / "plain")
