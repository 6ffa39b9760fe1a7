"""A damaged file is refused before a parser sees it. benchmarks/damage.py tries many more places."""

import json
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import anndata
import arviz
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import isopure_pm as iso
from isopure_pm.storage.checksum import CHECKSUM_BYTES, read_json
from isopure_pm.storage.netcdf import read_groups, write_groups, write_h5ad
from isopure_pm.storage.tables import write_json

STORED = Path(__file__).parent / "formats" / "1"


def zeroed(content, start):
    return content[:start] + bytes(64) + content[start + 64 :]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    iso.load(STORED / "isopure").save(folder, report=False)
    return folder


@pytest.mark.parametrize("name", ["fit.nc", "posterior.nc"])
def test_a_file_copied_alone_is_verified_before_hdf5_sees_it(saved, name, tmp_path, monkeypatch):
    content, kind = (saved / name).read_bytes(), f"isopure-pm {name[:-3]}"
    (tmp_path / "copy").write_bytes(content)
    assert read_groups(tmp_path / "copy", kind, 99)[0]
    monkeypatch.setattr(h5py.File, "__init__", lambda *_, **__: pytest.fail("HDF5 saw it"))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("HDF5 saw it"))
    for start in np.random.default_rng(0).integers(len(content) - CHECKSUM_BYTES - 64, size=50):
        if (damaged := zeroed(content, start)) != content:
            (tmp_path / "copy").write_bytes(damaged)
            with pytest.raises(iso.InputError, match="damaged"):
                read_groups(tmp_path / "copy", kind, 99)


@pytest.mark.pymc
def test_xarray_and_arviz_read_files_with_a_checksum(saved):
    fit = iso.load(saved)
    with xr.open_datatree(saved / "fit.nc") as tree:
        np.testing.assert_array_equal(tree["input/tumors"], fit.data.tumors)
    assert arviz.from_netcdf(saved / "posterior.nc").posterior.sizes["draw"] > 1


def test_format_1_with_a_damaged_heap_of_strings_does_not_hang(tmp_path):
    content = (STORED / "isopure" / "fit.nc").read_bytes()
    (tmp_path / "fit.nc").write_bytes(zeroed(content, content.index(b"GCOL") + 16))
    command = [sys.executable, "-m", "isopure_pm", "report", tmp_path]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 2 and "is damaged" in ended.stderr


def test_format_1_notices_one_changed_value(tmp_path):
    with h5py.File(shutil.copy(STORED / "isopure" / "fit.nc", tmp_path), "r+") as file:
        file["step1/m"][3] *= 2
    with pytest.raises(iso.InputError, match="damaged"):
        iso.load(tmp_path)


def test_a_check_that_cannot_run_does_not_condemn_the_file(monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(OSError, match="Could not start"):
        iso.load(STORED / "isopure")


def test_a_large_file_is_written_and_read_without_a_second_copy(tmp_path):
    values = np.ones((2000, 2000))
    groups = {"input": xr.Dataset({"x": (("a", "b"), values)})}
    write_groups(tmp_path / "warm.nc", "test", 1, {}, {})
    tracemalloc.start()
    try:
        write_groups(tmp_path / "large.nc", "test", 1, groups, {})
        writing = tracemalloc.get_traced_memory()[1]
        read = read_groups(tmp_path / "large.nc", "test", 1)[0]
        reading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert writing < 0.3 * values.nbytes and reading < 1.3 * values.nbytes
    assert read["input"].identical(groups["input"])


@pytest.mark.pymc  # for its later Python, under which h5py fails in another way
@pytest.mark.parametrize("writer", ["h5py", "xarray", "anndata"])
@pytest.mark.parametrize("room", [0, 3000, 40_000, 400_000])
def test_a_disk_that_fills_under_hdf5_is_a_plain_error(room, writer, tmp_path):
    resource = pytest.importorskip("resource")
    genes = [f"gene {number}" for number in range(5000)]
    groups = {name: xr.Dataset({"x": ("gene", np.ones(5000))}, {"gene": genes}) for name in "abc"}
    groups["a"].attrs = {"not": "plain"} if writer == "xarray" else {}
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
            if writer == "anndata":
                write_h5ad(
                    anndata.AnnData(np.ones((9, 5000)), var=pd.DataFrame(index=genes)), tmp_path / "full"
                )
            else:
                write_groups(tmp_path / "full.nc", "test", 1, groups, {})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    write_groups(tmp_path / "whole.nc", "test", 1, groups, {})
    assert read_groups(tmp_path / "whole.nc", "test", 1)[0]["c"]["gene"].values.tolist() == genes


def test_h5ad_is_written_where_hdf5_cannot_lock(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    cells = anndata.AnnData(np.eye(2), pd.DataFrame({"site": ["a", "a"]}, ["x", "y"]))
    with (tmp_path / "cells.h5ad").open("wb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        write_h5ad(cells, tmp_path / "cells.h5ad")
    pd.testing.assert_frame_equal(anndata.read_h5ad(tmp_path / "cells.h5ad").to_df(), cells.to_df())


def test_checksummed_json_is_plain_json_that_notices_one_changed_digit(tmp_path):
    path, record = tmp_path / "record.json", {"threshold": 0.25, "genes": {"é": [1, 2]}}
    write_json(record, path, checksum=True)
    text = path.read_bytes()
    assert json.loads(text).items() > record.items()
    path.write_bytes(text.replace(b"\n  ", b"\r\n\t"))
    assert read_json(path) == record
    for damaged in [text.replace(b"0.25", b"0.26"), *(zeroed(text, start) for start in range(len(text)))]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError):
            read_json(path)


@pytest.mark.parametrize(("name", "command"), [("run.json", "sample"), ("isopure-pm-files.json", "report")])
def test_a_changed_record_is_refused(saved, name, command, run, tmp_path):
    path = shutil.copytree(saved, tmp_path / "copy") / name
    path.write_bytes(path.read_bytes().replace(b"purity", b"qurity").replace(b'"isopure"', b'"robust"'))
    status, text = run(command, path.parent)
    assert status == 2 and "damaged" in text
