"""One matrix, and a sheet that marks its normals."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import load_cohort, read_sample_table
from tests.data.forms import NORMALS, TUMORS, as_anndata, saved, tsv

BOTH = TUMORS.join(NORMALS).sample(frac=1, axis=1, random_state=0)
IS_NORMAL = BOTH.columns.isin(NORMALS.columns)


def sheet(heading="type", normal="normal", tumor="tumor", **more):
    marks = {heading: np.where(IS_NORMAL, normal, tumor)}
    return pd.DataFrame({"age": range(50, 60), **marks, **more}, BOTH.columns.rename("sample"))[::-1]


def check_split(cohort):
    np.testing.assert_array_equal(cohort.tumors[TUMORS.columns], TUMORS)
    np.testing.assert_array_equal(cohort.normals[NORMALS.columns], NORMALS)
    assert list(cohort.sample_table.index) == list(cohort.tumors.columns)


@pytest.mark.parametrize(
    "marks",
    [
        ("type", "normal", "tumor"),
        ("Sample Type", "Solid Tissue Normal", "Primary Tumor"),
        ("tissue", "non-tumour", "Tumour."),
        ("tissue", "tumor-adjacent normal", "adenocarcinoma"),
        ("group", "Control", "case"),
        ("tumor", "N", "T"),
        ("is_normal", "TRUE", "FALSE"),
        ("normal", "1.0", "0.0"),
        ("Tumour?", "no", "yes"),
    ],
)
def test_ways_of_marking_normals(marks, tmp_path):
    check_split(load_cohort(BOTH, sample_sheet=saved(tmp_path, tsv(sheet(*marks), sep=","))))


def test_other_marks_need_the_flags():
    table = sheet("code", "11", "01")
    with pytest.raises(InputError, match=r"'age', 'code'.*--normal-column"):
        load_cohort(BOTH, sample_sheet=table)
    check_split(load_cohort(BOTH, sample_sheet=table, normal_column="Code", normal_value="11"))
    check_split(load_cohort(BOTH, sample_sheet=table, normal_value="11"))
    with pytest.raises(InputError, match=r"column 'code'.*'12'"):
        load_cohort(BOTH, sample_sheet=table, normal_column="code", normal_value="12")


@pytest.mark.parametrize(("cell", "message"), [("nromal", "is 'nromal'"), ("", "has no value")])
def test_a_doubtful_mark_is_never_taken_for_a_tumour(cell, message):
    table = sheet()
    table.loc["N002", "type"] = cell
    with pytest.raises(InputError, match=f"'N002' {message}"):
        load_cohort(BOTH, sample_sheet=table)


def test_columns_that_disagree_and_samples_without_a_row():
    table = sheet(arm=["control", "case"] * 5)
    with pytest.raises(InputError, match="'type', 'arm' disagree"):
        load_cohort(BOTH, sample_sheet=table)
    check_split(load_cohort(BOTH, sample_sheet=table, normal_column="type"))
    with pytest.raises(InputError, match=r"no row for 1 sample.*'T004'"):
        load_cohort(BOTH, sample_sheet=sheet().drop("T004"))


def test_sheets_of_other_shapes(tmp_path):
    check_split(load_cohort(BOTH, sample_sheet=saved(tmp_path, tsv(sheet()["type"], header=False))))
    check_split(load_cohort(BOTH, sample_sheet=saved(tmp_path, "#" + tsv(sheet()["type"]))))
    check_split(load_cohort(BOTH, sample_sheet=sheet()["type"].to_dict()))
    check_split(load_cohort(BOTH.T.rename(columns=hash).rename_axis(None), sample_sheet=sheet()))
    check_split(load_cohort(TUMORS, NORMALS, sample_sheet=sheet().drop("T004")))


@pytest.mark.parametrize("corner", ["", False, "code"])
def test_two_columns_of_words_keep_their_header(corner, tmp_path):
    table = read_sample_table(saved(tmp_path, tsv(sheet()["type"], index_label=corner)))
    assert table["type"].to_dict() == sheet()["type"].to_dict()


def test_an_anndata_brings_its_own_sheet(tmp_path):
    data = as_anndata(BOTH)
    data.obs["is_normal"] = IS_NORMAL
    data.write_h5ad(tmp_path / "all.h5ad")
    check_split(load_cohort(data))
    check_split(load_cohort(tmp_path / "all.h5ad"))
    with pytest.raises(InputError, match="No normals"):
        load_cohort(BOTH)


@pytest.mark.parametrize(
    ("columns", "message"), [([], "only the samples' IDs"), (["type"], "'type' is empty")]
)
def test_a_sheet_with_no_marks_says_so(columns, message, tmp_path):
    table = sheet(normal="", tumor="")[columns]
    with pytest.raises(InputError, match=message):
        load_cohort(BOTH, sample_sheet=saved(tmp_path, tsv(table, sep=",")))
