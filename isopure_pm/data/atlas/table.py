"""The atlas: numbers for each human gene, which scripts/fit_atlas.py fits.

They are fitted to tumours and normals of the TCGA Research Network, with purities from ABSOLUTE, to the lung
cell types of Madissoon et al. 2019 (CC BY 4.0), and to the GTEx Consortium's tissues. The columns are:

- `typical`: a tumour's usual log CPM. `steady` and `steadiness` weigh the housekeeping genes.
- `length_effect`, `single_cell_effect`: log ratios in normal lung, of counts to FPKM and of cells to bulk.
- `fall`: the usual log ratio of tumour to normal.
- `marker`, `marker_sd`: the genes of one compartment that follow its seed genes best in all cohorts.
- A column for each compartment: its CPM. Its markers' level in bulk RNA is fitted to how far expression
  follows copy number.
- `organ_*`, `tissue_marker_*`: each organ's CPM, its markers, and the genes that its cancers lose.
- `cell_*`: the regression of purity from DNA on expression.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.genes.catalogue import symbols

COMPARTMENTS = ("lymphoid", "b_plasma", "myeloid", "fibroblast", "endothelial")
GENES_FILE, CALIBRATION_FILE = (
    Path(__file__).with_name(name) for name in ("genes.tsv.gz", "calibration.json")
)
_FEWEST_FOR_SLOPE = 40


@dataclass(frozen=True)
class Atlas:
    genes: pd.DataFrame
    """By symbol."""
    calibration: dict[str, float]
    """The fitted fields of the tissue model's `Priors`."""

    def on_genes(self, ids: pd.Index, level: Floats) -> pd.DataFrame:
        """A row for each ID, empty where it is unknown. Of a gene's several IDs, the highest counts."""
        names = pd.Series(symbols(ids)).iloc[np.argsort(-level, kind="stable")]
        return self.genes.reindex(names.mask(names.duplicated()).sort_index()).set_axis(ids)

    def length_bias(self, logs: Floats, ids: pd.Index) -> Floats:
        """Each column's bias toward long genes: about 0.5 in read counts, and −0.5 in TPM.

        `logs` are natural, genes × samples. With too few housekeeping genes it is NaN.
        """
        genes = self.genes.reindex(symbols(ids))
        if (rows := genes["steady"].to_numpy() > 0).sum() < _FEWEST_FOR_SLOPE:
            return np.full(logs.shape[1], np.nan)
        usual, effect = (genes[name].to_numpy()[rows] for name in ("typical", "length_effect"))
        return np.polyfit(effect, logs[rows] - usual[:, None], 1)[0]


@cache
def shipped_atlas() -> Atlas:
    return Atlas(pd.read_csv(GENES_FILE, sep="\t", index_col=0), json.loads(CALIBRATION_FILE.read_bytes()))
