"""Everything here listens on loopback only."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from isopure_pm import InputError
from isopure_pm.runtime import cluster
from isopure_pm.runtime.cluster import connect_cluster

distributed = pytest.importorskip("distributed")


LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Files that hide what is installed, and what the refusal says.
FAULTS = {
    "no package": ("isopure_pm.py", "raise ModuleNotFoundError('isopure_pm')", "lacks isopure-pm"),
    "other numba": ("numba-0.1.dist-info/METADATA", "Name: numba\nVersion: 0.1", r"numba \(0\.1, not"),
}


def local_cluster(workers):
    hidden = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs=hidden,
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(1) as local:
        yield local.scheduler_address


@pytest.fixture
def start(tmp_path):
    """Starts a scheduler or a worker, in a process that has this fault."""
    with ExitStack() as stack:

        def start_process(fault, program, *options):
            path = tmp_path / FAULTS[fault][0]
            path.parent.mkdir(exist_ok=True)
            path.write_text(FAULTS[fault][1])
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *options]
            paths = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=os.environ | paths))
            stack.callback(process.kill)
            return process

        yield start_process


def test_a_scheduler_without_the_package_is_refused_before_anything_is_read(start, run, tmp_path):
    contact = tmp_path / "scheduler.json"
    scheduler = start("no package", "scheduler", "--port", "0", "--scheduler-file", contact)
    while not (contact.exists() and contact.read_text().endswith("}")):
        assert scheduler.poll() is None
        time.sleep(0.05)
    address = json.loads(contact.read_text())["address"]
    status, text = run("fit", "absent.tsv", "absent.tsv", "--out", tmp_path / "out", "--scheduler", address)
    assert status == 2 and f"scheduler at {address} lacks isopure-pm" in text


@pytest.mark.parametrize("fault", FAULTS)
def test_an_unfit_worker_is_refused_whether_it_joins_late_or_is_there(fault, start):
    with local_cluster(0) as local:
        with connect_cluster(local) as connected:
            start(fault, "worker", local.scheduler_address, "--nthreads", "1", "--no-nanny")
            with pytest.raises(InputError, match=f"worker at .*{FAULTS[fault][2]}"):
                next(connected.run(pow, 2, [(3,)]))
        with pytest.raises(InputError, match=f"worker at .*{FAULTS[fault][2]}"), connect_cluster(local):
            pass


def test_a_worker_that_joins_late_gets_the_work():
    with local_cluster(0) as local, connect_cluster(local) as connected:

        def tasks():
            yield (3,)
            local.scale(1)

        assert list(connected.run(pow, 2, tasks())) == [8]


def test_tasks_are_drawn_only_as_far_ahead_as_asked(address):
    drawn, results = [], []

    def tasks():
        for number in range(7):
            drawn.append(number)
            yield (number,)

    with connect_cluster(address) as connected:
        for result in connected.run(pow, 2, tasks(), ahead=2):
            assert len(drawn) <= len(results) + 2
            results.append(result)
    assert sorted(results) == [1, 2, 4, 8, 16, 32, 64]


def test_a_tasks_own_error_is_not_blamed_on_the_cluster(address, tmp_path):
    with connect_cluster(address) as connected, pytest.raises(FileNotFoundError):
        list(connected.run(open, tmp_path / "absent", [()]))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        nobody = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"), connect_cluster(nobody):
            pass
