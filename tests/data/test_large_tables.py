"""A table that is kept on disk reads as it does in memory."""

import shutil

import numpy as np
import pandas as pd
import pytest

import isopure_pm as iso
from isopure_pm.data import limits, load_cohort
from isopure_pm.data.tables import cells
from isopure_pm.runtime import spill

COHORT = iso.simulate(40, 4, 300)
TUMORS, NORMALS = COHORT.tumors, COHORT.normals
REPEATED = pd.concat([TUMORS, TUMORS.iloc[5:9]])
GAPPED = TUMORS.astype(float).mask(np.outer(np.arange(300) == 250, np.ones(40, bool)))
FORMS = {
    "plain": lambda path: TUMORS.to_csv(path, sep="\t"),
    "decimal commas": lambda path: (TUMORS / 7).to_csv(path, sep=";", decimal=","),
    "transposed": lambda path: TUMORS.T.to_csv(path),
    "annotated": lambda path: TUMORS.assign(Length=1000, description="some gene").to_csv(path),
    "repeated and unmatched": lambda path: REPEATED.iloc[:2:-1].to_csv(path),
    "gapped": lambda path: GAPPED.to_csv(path, na_rep="NA"),
    "log2p1": lambda path: np.log2(TUMORS + 1).to_csv(path),
    "parquet": TUMORS.to_parquet,
}


@pytest.fixture(autouse=True)
def _all_is_large(monkeypatch):
    monkeypatch.setattr(spill, "LARGE_CELLS", 5000)
    monkeypatch.setattr(spill, "BLOCK_CELLS", 900)
    monkeypatch.setattr(cells, "BLOCK_CELLS", 1000)


@pytest.mark.parametrize("form", FORMS)
def test_the_values_and_notes_are_the_same(form, tmp_path):
    FORMS[form](path := tmp_path / ("t.parquet" if form == "parquet" else "t.csv"))
    normals, scale = (np.log2(NORMALS + 1), form) if form == "log2p1" else (NORMALS, "linear")
    expected = load_cohort(path, normals, input_scale=scale)
    with spill.spilling(tmp_path):
        found = load_cohort(path, normals, input_scale=scale)
    assert spill.is_mapped(found.tumors.to_numpy()) and not spill.is_mapped(expected.tumors.to_numpy())
    pd.testing.assert_frame_equal(found.tumors, expected.tumors)
    assert (found.notes, found.checksums) == (expected.notes, expected.checksums)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("cell, message", [("high", "line 202.*T030.*'high'"), ("-5", "cannot be negative")])
def test_a_bad_value_far_in_is_named(cell, message, tmp_path):
    table = TUMORS.astype(str)
    table.iloc[200, 29] = cell
    table.to_csv(tmp_path / "t.csv")
    with spill.spilling(tmp_path), pytest.raises(iso.InputError, match=message):
        load_cohort(tmp_path / "t.csv", NORMALS)


def test_it_needs_disk_and_not_memory(tmp_path, monkeypatch):
    TUMORS.to_csv(path := tmp_path / "t.csv")
    monkeypatch.setattr(limits, "usable_memory", lambda: limits.BASE_BYTES + 250_000)
    with pytest.raises(iso.InputError, match="GB of memory"):
        load_cohort(path, NORMALS)
    with spill.spilling(tmp_path):
        assert load_cohort(path, NORMALS).tumors.shape == TUMORS.shape
        usage = shutil.disk_usage(tmp_path)._replace(free=200_000)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        with pytest.raises(OSError, match=r"needs .* GB more, and .* is free"):
            load_cohort(path, NORMALS)
