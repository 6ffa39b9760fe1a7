"""Do the tumours hold any of the panel's tissue?"""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.purify.checks.sides import in_atlas_units

_OWN_GENES, _FEWEST_OWN_GENES, _OWN_FOLD = 0.005, 20, 5.0
_LEAST_STROMA = 0.003


def tissue_share(tumors: Floats, normals: Floats, atlas: pd.DataFrame) -> float | None:
    """The level of the panel's own genes, as a share of the panel's, in the tumours that have most of them.

    None where that says nothing: the panel has no genes of its own, or the tumours are cell lines or
    xenografts, which hold no host of any kind.
    """
    ours, theirs, floor = in_atlas_units(tumors, normals, atlas)
    panel = np.median(theirs, axis=0)
    stroma = atlas[list(COMPARTMENTS)].max(axis=1).to_numpy()
    markers = atlas["marker"].isin(["myeloid", "fibroblast", "endothelial"]).to_numpy()
    if markers.any() and np.median(ours[:, markers] / stroma[markers]) < _LEAST_STROMA:
        return None
    common = np.maximum(np.exp(atlas["typical"].to_numpy()), stroma / 4)
    fold = np.nan_to_num((panel + floor) / (common + floor))
    own = np.argsort(-fold, kind="stable")[: max(_FEWEST_OWN_GENES, int(_OWN_GENES * fold.size))]
    if np.median(fold[own]) < _OWN_FOLD:
        return None
    # One profile has genes that are high in it by accident, so it is judged by those that the tumours share.
    by_tumor = np.quantile(
        ours[:, own] / np.maximum(panel[own], 1e-9), 0.5 if len(normals) > 2 else 0.9, axis=1
    )
    return float(np.quantile(by_tumor, 0.9))
