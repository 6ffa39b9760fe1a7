import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isopure_pm.data import read_expression, read_sample_table
from isopure_pm.storage import tables
from isopure_pm.storage.tables import write_json, write_table

NAMES = ["=1+1", "+x", "-x", "@SUM(A1)", "'=kept", "'plain", "<b>", 'a"b', "a\tb", "a\n=b", "001", "NA", "é"]


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def test_formulas_are_guarded_and_read_back(tmp_path):
    frame = pd.DataFrame(100.0, pd.Index(NAMES, name="gene"), NAMES)
    write_table(frame, tmp_path / "t.tsv")
    assert not any(cell.startswith(tuple("=+-@")) for row in cells(tmp_path / "t.tsv") for cell in row)
    read = read_expression(tmp_path / "t.tsv")
    assert list(read.index) == list(read.columns) == NAMES
    write_table(pd.Series(NAMES[::-1], NAMES, name="note").drop("é"), tmp_path / "s.tsv")
    assert read_sample_table(tmp_path / "s.tsv")["note"].iloc[-1] == "+x"


def test_ordinary_names_and_negative_numbers_are_unchanged(tmp_path):
    frame = pd.DataFrame(
        {"x": [-1.5, np.nan], "n": [-3, 12345678901], "ok": [True, False], "text": ["-2.5", None]},
        pd.Index(["TCGA-05", "HLA-A"], name="sample"),
    )
    write_table(frame, tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_bytes() == (
        b"sample\tx\tn\tok\ttext\nTCGA-05\t-1.5\t-3\tTrue\t-2.5\nHLA-A\tNA\t12345678901\tFalse\tNA\n"
    )


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_nine_digits_survive(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("digits") / "t.tsv"
    write_table(pd.DataFrame({"x": values}), path, index=False)
    np.testing.assert_allclose([float(row[0].replace("NA", "nan")) for row in cells(path)[1:]], values, 1e-8)


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz"])
@pytest.mark.parametrize("rows", [0, 25])
def test_blocks_join_up(name, rows, monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 20)
    index = pd.MultiIndex.from_product([["a"], range(rows)], names=["set", "row"])
    frame = pd.DataFrame(np.arange(3 * rows).reshape(rows, 3) / 4, index, list("xyz"))
    write_table(frame, tmp_path / name)
    read = pd.read_csv(tmp_path / name, sep="\t")
    assert list(read) == ["set", "row", "x", "y", "z"]
    assert read.to_numpy().tolist() == frame.reset_index().to_numpy().tolist()


def test_json_is_strict(tmp_path):
    write_json(
        {"a": np.array([1.5, np.nan]), "b": np.bool_(True), 3: Path("é"), "c": (np.inf,)}, tmp_path / "r"
    )
    assert json.loads((tmp_path / "r").read_bytes()) == {"a": [1.5, None], "b": True, "3": "é", "c": [None]}
