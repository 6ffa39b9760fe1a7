"""The tissue model with one more compartment, skeletal muscle, which is read from its own markers.

    isopure-pm fit TUMORS NORMALS --out DIR --model models/new_compartment.py

composition.tsv gains a column for it, in the place of the shipped muscle's part of `other_host`, and its
genes leave the cancer profiles. For a kind of cell that the package lacks, change the table.
"""

import pandas as pd

from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue import step1  # noqa: F401

BASE = "tissue"

# The GTEx Consortium's skeletal muscle, rounded.
MUSCLE = {
    "CKM": 71_000, "ACTA1": 60_000, "MB": 20_000, "TNNC2": 12_000, "TNNT1": 10_000, "MYBPC1": 9_500,
    "MYLPF": 7_600, "PYGM": 6_000, "TNNT3": 5_900, "MYH1": 5_400, "TCAP": 5_400, "NEB": 5_300,
    "KLHL41": 5_200, "TNNI2": 4_800, "ACTN2": 4_800,
}  # fmt: skip


def compartments(data: ModelData) -> pd.DataFrame:
    """Genes × compartments, in CPM. A gene that is left out is taken to be as common as in the tumours."""
    return pd.DataFrame({"muscle": MUSCLE})
