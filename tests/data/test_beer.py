"""The example's download, from a server on the loopback interface."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
import scipy.io

from isopure_pm.data import beer, load_cohort
from tests.data.beer_files import survival_file
from tests.data.forms import NORMALS, TUMORS


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.status, server.content = 0, 200, b""
        for name in ("URL", "SURVIVAL_URL"):
            monkeypatch.setattr(beer, name, f"http://127.0.0.1:{server.server_port}/{name}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(beer.CACHE_VARIABLE, str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def stand_in(server, monkeypatch):
    """A simulated cohort in the authors' layout."""
    file = io.BytesIO()
    names = {"tumornames": TUMORS.columns, "normalnames": NORMALS.columns, "genenames": TUMORS.index}
    arrays = {"tumordata": TUMORS.to_numpy(), "normaldata": NORMALS.to_numpy(), "genes": np.arange(300) * 3}
    scipy.io.savemat(file, arrays | {key: value.to_numpy(dtype=object) for key, value in names.items()})
    server.content = file.getvalue()
    monkeypatch.setattr(beer, "SHA256", hashlib.sha256(server.content).hexdigest())
    return server


def test_it_downloads_once_and_again_if_the_cache_is_damaged(stand_in, run, tmp_path):
    for out in "ab":
        assert run("example", "--out", tmp_path / out)[0] == 0
    assert stand_in.requests == 1
    (tmp_path / "cache" / beer.FILE).write_bytes(b"damaged")
    assert run("example", "--out", tmp_path / "c")[0] == 0
    assert stand_in.requests == 2
    cohort = load_cohort(tmp_path / "c/tumors.tsv", tmp_path / "c/normals.tsv")
    np.testing.assert_allclose(cohort.tumors, TUMORS, rtol=1e-8)


@pytest.mark.parametrize(("status", "message"), [(200, "expected checksum"), (404, "Could not download")])
def test_a_bad_download_leaves_nothing(status, message, server, run, tmp_path):
    server.status, server.content = status, b"something else"
    code, text = run("example", "--out", tmp_path / "out")
    assert code == 2 and message in text
    assert not (tmp_path / "out").exists() and not list((tmp_path / "cache").iterdir())


def test_the_real_file_has_the_pinned_checksum(server, run, shared_data, tmp_path):
    folder = shared_data / "cohorts/beer"
    server.content = (folder / beer.FILE).read_bytes()
    assert run("example", "--out", tmp_path)[0] == 0
    ours = load_cohort(tmp_path / "tumors.tsv", tmp_path / "normals.tsv")
    theirs = load_cohort(folder / "tumors.tsv.gz", folder / "normals.tsv.gz")
    assert ours.tumors.index.equals(theirs.tumors.index) and ours.tumors.columns.equals(theirs.tumors.columns)
    np.testing.assert_allclose(ours.tumors, theirs.tumors, rtol=1e-6)
    np.testing.assert_allclose(ours.normals, theirs.normals, rtol=1e-6)


def test_survival_is_a_second_download_with_its_own_checksum(server, run, shared_data, tmp_path):
    folder = shared_data / "cohorts/beer"
    server.content = (folder / beer.FILE).read_bytes()
    code, text = run("example", "--survival", "--out", tmp_path / "out")
    assert code == 2 and beer.SURVIVAL_FILE in text and not (tmp_path / "out").exists()
    server.content = survival_file(folder)
    assert run("example", "--survival", "--out", tmp_path / "out")[0] == 0
    ours = pd.read_table(tmp_path / "out/survival.tsv", index_col="sample")
    assert list(ours.index) == list(pd.read_table(tmp_path / "out/tumors.tsv", index_col=0))
    theirs = pd.read_table(folder / "samples.tsv", index_col="sample").loc[ours.index]
    np.testing.assert_array_equal(ours[["months", "died"]], theirs[["os_months", "os_event"]])
