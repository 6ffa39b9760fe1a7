"""The cell types within the compartments, and their marker genes, which scripts/fit_cell_types.py fits.

They are fitted to the single cells of Wu et al. 2021 and Madissoon et al. 2019 (CC BY 4.0), to tumours of the
TCGA Research Network, and to the xenografts of Gao et al. 2015.
"""

from functools import cache
from pathlib import Path

import pandas as pd

MARKERS_FILE = Path(__file__).with_name("cell_types.tsv.gz")

SUBTYPES = pd.DataFrame(
    [
        ("cd8_t", "cd8_t", "lymphoid", 0.35),
        ("cd4_t", "cd4_t", "lymphoid", 0.35),
        ("treg", "treg", "lymphoid", 0.15),
        ("nk", "nk", "lymphoid", 0.15),
        ("b", "b", "b_plasma", 0.4),
        ("plasma", "plasma", "b_plasma", 0.6),
        ("macrophage", "macrophage", "myeloid", 0.55),
        ("monocyte", "macrophage", "myeloid", 0.23),
        ("cdc2", "dendritic", "myeloid", 0.1),
        ("cdc1", "dendritic", "myeloid", 0.02),
        ("mature_dc", "dendritic", "myeloid", 0.02),
        ("pdc", "dendritic", "myeloid", 0.02),
        ("mast", "mast", "myeloid", 0.06),
        ("fibroblast", "fibroblast", "fibroblast", 0.75),
        ("mural", "mural", "fibroblast", 0.25),
        ("endothelial", "endothelial", "endothelial", 1.0),
    ],
    columns=["subtype", "cell_type", "compartment", "usual"],
).set_index("subtype")
"""What is fitted, the type that it is reported in, and its usual part of its compartment (model-labelled)."""


@cache
def shipped_markers() -> pd.DataFrame:
    """By symbol: the CPM of each subtype and the `cancer` in bulk RNA, `marker_of`, `marker_sd`, and the
    `single_cell_effect`, which is the log ratio of summed single cells to bulk."""
    return pd.read_csv(MARKERS_FILE, sep="\t", index_col=0)
