"""Files of known purities."""

import numpy as np
import pandas as pd
import pytest

from isopure_pm import InputError
from isopure_pm.data import read_purity
from tests.data.forms import saved


@pytest.mark.parametrize(
    "text",
    [
        "sample\tpurity\tlower\tupper\nB\t0.8\t0.7\t0.9\nA\t0.25\t0.2\t0.3\nC\tNA\t\t\n",
        "id,ABSOLUTE\nA,25\nB,80\nother,0.5\n",
        "id;age;Tumour purity (%)\nA;61;25,0\nB;70;80\n",
        "sample,purity\nA,25%\nB,80 %\n",
        "A\t0.25\nB\t0.8\n",
        "Exported by,lab 3\nRows,2\n\nsample,purity\nA,0.25\nB,0.8\n",
    ],
)
def test_purity_files(text, tmp_path):
    np.testing.assert_array_equal(read_purity(saved(tmp_path, text), ["A", "B", "C"]), [0.25, 0.8, np.nan])


def test_purity_objects():
    for source in ({1: 0.123, 2: None}, pd.Series([0.123, np.nan], [1, 2]), pd.Series({"1": 12.3})):
        np.testing.assert_allclose(read_purity(source, ["1", "2"]), [0.123, np.nan])
    assert read_purity(pd.Series([0.5, 0.25]), ["0", "1"]).tolist() == [0.5, 0.25]
    assert read_purity(pd.DataFrame({"a": [0.1], "b": [0.2]}, ["A"]), ["A"], column="B").tolist() == [0.2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,purity\nA,0.5\nB,60\n", "'B' is 60.*not a mix"),
        ("sample,purity\nA,1\nB,1.2\n", "'B' is 1.2"),
        ("sample,purity\nA,50\nB,120\n", "'B' is 120"),
        ("sample,purity\nA,-0.1\nB,0.2\n", "'A' is -0.1"),
        ("sample,purity\nA,high\nB,0.2\n", "'high'"),
        ("sample,purity\nA,\nB,NA\n", "no purity"),
        ("sample,dna_purity,ihc_purity\nA,0.1,0.2\n", "--purity-column"),
        ("sample,purity\nX,0.5\n", "no column holds the IDs"),
    ],
)
def test_doubtful_purities_are_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_purity(saved(tmp_path, text), ["A", "B"])


def test_the_heading_used_and_the_callers_flag():
    table = pd.DataFrame({"IHC": [0.1], "DNA": [0.2]}, ["A"])
    assert read_purity(table, ["A"], column="ihc").attrs["column"] == "IHC"
    with pytest.raises(InputError, match="--estimates-column"):
        read_purity(table, ["A"], option="--estimates-column")


def test_estimates_score_file_has_its_samples_in_columns(tmp_path):
    text = "#1.2\n2\t2\nNAME\tDescription\tS.1\tS.2\nImmuneScore\tImmuneScore\t-64.3\t900\n"
    path = saved(tmp_path, text + "TumorPurity\tTumorPurity\t0.8\t0.25\n", "scores.gct")
    assert read_purity(path, ["S-2", "S-1"]).tolist() == [0.25, 0.8]


def test_a_dna_aliquots_purity_goes_to_the_rna_of_the_same_tumour():
    absolute = pd.DataFrame(
        {"sample": ["TCGA-05-4244-01A-01D-1103-01", "TCGA-05-4244-06A-01D-1103-01"], "purity": [0.4, 0.7]}
    )
    samples = ["TCGA-05-4244-06A-11R-1107-07", "TCGA-05-4244-01", "TCGA-05-4244-02A", "TCGA-05-4244-11A"]
    np.testing.assert_array_equal(read_purity(absolute, samples), [0.7, 0.4, np.nan, np.nan])
