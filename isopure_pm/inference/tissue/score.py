"""The score: a ridge regression of the share of cells on log expression. scripts/atlas_cells.py fits it."""

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import FLOOR_CPM
from isopure_pm.model.platform import Platform
from isopure_pm.model.tissue_priors import Priors

LARGEST_Z = 2.5
"""No gene counts for more SDs than this, so that one which a new cancer type switches on cannot decide."""
_BLOCK = 256


def log_levels(data: ModelData, rows: slice, genes: Ints, platform: Platform) -> Floats:
    """These tumours' log CPM at these genes, on the atlas's platform."""
    tumors, unit = data.tumors[rows], platform.subset(rows).unit(data.gene_table, genes)
    return np.log(tumors[:, genes] / tumors.sum(axis=1, keepdims=True) / unit + FLOOR_CPM)


def centred(levels: Floats, centre: Floats) -> Floats:
    """About the training tumours' levels, and about each tumour's own mean, so that no unit plays a part."""
    return levels - centre - np.sum(levels - centre, axis=1, keepdims=True) / max(centre.size, 1)


def read_score(data: ModelData, platform: Platform, priors: Priors) -> dict[str, Floats]:
    """Each tumour's `score` and `score_sd`; NaN where the regression does not hold."""
    score, distance = np.full((2, len(data.tumors)), np.nan)
    if data.gene_table is None or "cell_weight" not in data.gene_table:
        return {"score": score, "score_sd": distance}
    used = np.flatnonzero(data.gene_table["cell_weight"].notna())
    weights, centre, scale = data.gene_table[["cell_weight", "cell_centre", "cell_scale"]].to_numpy()[used].T
    covered = np.clip(np.abs(weights).sum() / priors.score_weight, 1e-3, 1)
    for rows in (slice(start, start + _BLOCK) for start in range(0, score.size, _BLOCK)):
        levels, arrays = log_levels(data, rows, used, platform), platform.is_array[rows]
        # An array bends the scale, so only its order of the genes is kept.
        levels[arrays] = np.sort(centre)[levels[arrays].argsort(axis=1).argsort(axis=1)]
        z = centred(levels, centre) / scale
        score[rows] = priors.score_intercept + z.clip(-LARGEST_Z, LARGEST_Z) @ weights / covered
        distance[rows] = np.sum(z**2, axis=1) / max(used.size, 1)
    variance = priors.score_sd**2 + priors.score_missing_sd**2 * (1 - covered) / covered
    variance = variance * np.maximum(distance / priors.score_distance, 1) ** 2
    variance += (
        priors.score_array_sd**2 * platform.is_array + priors.score_single_cell_sd**2 * platform.single_cell
    )
    return {"score": score, "score_sd": np.sqrt(variance)}
