"""Everything here listens on loopback only."""

import socket

import pytest

from isopure_pm import InputError
from isopure_pm.runtime import cluster
from isopure_pm.runtime.cluster import connect_cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    hidden = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs=hidden,
    ) as local:
        yield local.scheduler_address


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
