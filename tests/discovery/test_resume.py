"""However and wherever the splits run, the tables are those of a plain run."""

import json
import logging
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
from isopure_pm.storage.discovery import SplitFolder

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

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


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address; and by name, its process and those of two workers."""
    pytest.importorskip("distributed")
    contact, processes = tmp_path / "scheduler.json", {}
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--name"]
    programs = {"scheduler": ["scheduler", "--port", "0"], "a": [*worker, "a"], "b": [*worker, "b"]}
    with ExitStack() as stack:
        for name, (program, *options) in programs.items():
            dask = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--scheduler-file", contact]
            processes[name] = stack.enter_context(
                subprocess.Popen([*dask, *LOOPBACK, *options], cwd=tmp_path)
            )
            stack.callback(processes[name].kill)
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        yield json.loads(contact.read_text())["address"], processes


def test_a_cluster_that_loses_a_worker_and_then_its_scheduler(cluster, command, run, tmp_path, monkeypatch):
    from distributed import Client

    address, processes = cluster
    assert run(*command, "--out", tmp_path / "plain")[0] == 0
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
        names = {place: each["name"] for place, each in client.scheduler_info()["workers"].items()}
        lost = []

        def lose_a_busy_worker(stage, done, total):
            if done and not lost:
                place, tasks = max(client.processing().items(), key=lambda worker: len(worker[1]))
                assert tasks
                lost.append(place)
                processes[names[place]].kill()

        inputs = tmp_path / "counts.tsv", tmp_path / "samples.tsv", "status"
        result = discover(
            *inputs, grid=tmp_path / "grid.toml", scheduler=address, progress=lose_a_busy_worker
        )
        result.save(tmp_path / "cluster")
        assert len(client.nthreads()) == 1
    assert run(*command, "--scheduler", address, "--out", tmp_path / "survivor")[0] == 0

    save = SplitFolder.save
    with monkeypatch.context() as patch:
        patch.setattr(SplitFolder, "save", lambda *split: (save(*split), processes["scheduler"].kill()))
        patch.setattr(logging.getLogger("distributed"), "handlers", [logging.StreamHandler()])
        status, text = run(*command, "--scheduler", address, "--out", tmp_path / "resumed")
    assert status == 1 and f"scheduler at {address} was lost" in text and "Traceback" not in text
    status, text = run(*command, "--out", tmp_path / "resumed")
    assert status == 0 and "Resuming" in text
    for name in ("cluster", "survivor", "resumed"):
        assert tables(tmp_path / name) == tables(tmp_path / "plain")
