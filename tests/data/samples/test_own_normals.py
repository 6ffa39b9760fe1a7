import pandas as pd
import pytest

from isopure_pm.data import load_cohort
from isopure_pm.data.samples.own_normals import own_normals


@pytest.mark.parametrize(
    ("tumors", "normals", "sheet"),
    [
        (["TCGA-05-4244-01A", "TCGA-05-4249-01A"], ["TCGA-05-1111-11A", "TCGA.05.4244.11A"], None),
        (["P1", "P2"], ["P3", "P1"], None),
        (["a", "b"], ["c", "d"], pd.DataFrame({"Patient ID": ["p1", "p2", "p3", "P1"]}, list("abcd"))),
        (["a", "b"], ["c", "P1"], pd.DataFrame({"patient": ["P1", "P2"]}, list("ab"))),
        (["a", "b"], ["c", "d"], pd.DataFrame({"own_normal": ["d", None]}, list("ab"))),
    ],
    ids=["barcodes", "same names", "patient column", "normals named by patient", "named outright"],
)
def test_pairs_outlast_reading(tumors, normals, sheet):
    genes = ["TP53", "EGFR", "MYC"]
    read = load_cohort(
        pd.DataFrame([[1204, 900], [310, 77], [5000, 42]], genes, tumors),
        pd.DataFrame([[870, 700], [95, 120], [3000, 2500]], genes, normals),
        sample_sheet=sheet,
    )
    assert own_normals(read.tumors.columns, read.normals.columns, read.sample_table).tolist() == [1, -1]
