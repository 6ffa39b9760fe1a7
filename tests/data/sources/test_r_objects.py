"""Files that R wrote, by r/make.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import align_to_reference, load_cohort, read_expression, read_sample_table

R = Path(__file__).with_name("r")
GENES = ["TP53", "EGFR", "CD3E", "COL1A1", "ACTB", "PTPRC"]
COUNTS = pd.DataFrame(100.0 * np.arange(1, 25).reshape(4, 6).T, GENES, ["T1", "T2", "T3", "N1"])
PLAIN = ["matrix", "turned", "sparse", "frame", "tibble", "data_table", "sorted_frame"]
WITH_SHEET = ["experiment.rds", "ranged.rds", "deseq.rds", "edger.rds", "geoquery.rds", "set.rda"]
WITH_SHEET += ["workspace.RData", "workspace.RData::counts", "experiment.rds::counts"]


@pytest.mark.parametrize("name", PLAIN)
def test_matrices_and_data_frames(name):
    cohort = load_cohort(R / f"{name}.rds", sample_sheet=R / "sheet.rds")
    assert cohort.tumors.join(cohort.normals).to_dict() == COUNTS.to_dict()


@pytest.mark.parametrize("name", WITH_SHEET)
def test_an_object_brings_its_sample_table(name):
    cohort = load_cohort(R / name)
    assert cohort.tumors.to_dict() == COUNTS.drop(columns="N1").to_dict()
    assert cohort.normals.to_dict() == COUNTS[["N1"]].to_dict()
    new = align_to_reference(R / name, GENES)
    for sheet in (cohort.sample_table, read_sample_table(new.sample_table)):
        cells = sheet[["tissue", "site", "age", "smoker", "seen"]].fillna("")
        assert list(cells.loc["T1"]) == ["tumor", "Zürich", "61", "TRUE", "2020-01-31"]
        assert list(cells.loc["T2"]) == ["tumor", "", "", "FALSE", "2020-02-01"]
    assert list(read_sample_table(R / name, samples=COUNTS)["tissue"]) == ["tumor"] * 3 + ["normal"]


def test_parts_are_named_after_two_colons():
    np.testing.assert_allclose(read_expression(f"{R}/experiment.rds::tpm"), COUNTS / 7)
    cohort = load_cohort(f"{R}/two.RData::tumors", f"{R}/two.RData::normals")
    assert cohort.tumors.join(cohort.normals).to_dict() == COUNTS.to_dict()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two.RData", r"several tables: 'tumors', 'normals'.*two\.RData::tumors"),
        ("experiment.rds::fpkm", "no 'fpkm'. It has 'tpm', 'counts'"),
        ("model.rds", "no table of values, but a lm"),
        ("workspace.RData::genes", "no table of values"),
    ],
)
def test_what_is_no_one_table_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        read_expression(R / name)


def test_a_file_that_is_cut_short(tmp_path):
    (tmp_path / "cut.rds").write_bytes((R / "frame.rds").read_bytes()[:200])
    with pytest.raises(InputError, match=r"cut\.rds cannot be read as an R object"):
        read_expression(tmp_path / "cut.rds")


def test_variance_stabilised_counts_are_undone_or_refused():
    source = f"{R}/stabilised.rds::"
    counts = read_expression(source + "normalised")
    np.testing.assert_allclose(read_expression(source + "vst", input_scale="log2"), counts, 1e-3, 1e-3)
    np.testing.assert_allclose(read_expression(np.log2(counts + 8), input_scale="log2"), counts + 8)
    for name in ("local", "rlog"):
        with pytest.raises(InputError, match="variance-stabilised"):
            read_expression(source + name, input_scale="log2")


@pytest.mark.parametrize("name", ["rlog", "tximport"])
def test_stabilised_counts_are_refused_where_no_low_counts_show_it(name):
    with pytest.raises(InputError, match="variance-stabilised"):
        read_expression(f"{R}/filtered.rds::{name}", input_scale="log2")


def test_plain_logs_of_filtered_counts_are_not_taken_for_stabilised_ones():
    counts = read_expression(f"{R}/filtered.rds::counts")
    counts = counts[counts.min(axis=1) > 0] / [0.8, 0.9, 1.1, 1.3]
    corrected = counts * np.random.default_rng(0).lognormal(0, 0.1, counts.shape)
    for table in (counts, 1e6 * corrected / corrected.sum()):
        np.testing.assert_allclose(read_expression(np.log2(table), input_scale="log2"), table)
