"""What is read from each tumour before solving: its organs, and the score.

The score is a ridge regression of the share of cells on log expression, which scripts/atlas_cells.py fits.
"""

from typing import Any

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.organs import read_organs
from isopure_pm.model.platform import Platform
from isopure_pm.model.tissue.markers import FLOOR_CPM, SLOTS
from isopure_pm.model.tissue.priors import Priors

_IN_PANEL, _PANEL_QUANTILE, _FEWEST_CLAIMED = 0.2, 0.95, 3
_LEAST_READING, _LEAST_NAMED = 0.03, 0.1
_OF_COMPARTMENTS = ("lymph node",)
"""It is named, but its cells are the compartments', which would count them twice."""
_BLOCK = 128

LARGEST_Z = 2.5
"""No gene counts for more SDs than this, so that one which a new cancer type switches on cannot decide."""


def organs_sought(data: ModelData) -> Bools:
    """Those that neither the panel nor a user's own compartment stands for."""
    table, sought = data.gene_table, np.ones(len(data.organs), bool)
    if table is None or not data.organs:
        return sought
    # The atlas's own compartments share no marker with an organ.
    claimed = table["tissue_marker_organ"][table["marker_sd"] > 0].value_counts()
    sought[claimed.index[claimed >= _FEWEST_CLAIMED].astype(int)] = False
    if len(data.panel):
        shown = read_organs(data.panel, table, Platform.of(data.panel, table)).share
        sought &= np.quantile(shown, _PANEL_QUANTILE, axis=0) < _IN_PANEL
    return sought


def read_slots(data: ModelData, platform: Platform, sought: Bools) -> dict[str, Any]:
    """The fields of `TissueStep1` about organs. An empty slot, as the last always is, reads 0."""
    table, count = data.gene_table, len(data.tumors)
    shape = count, len(SLOTS) * bool(data.organs)
    organ, named = np.zeros(shape, int), np.full(count, -1)
    reading, sd, gain = np.zeros(shape), np.ones(shape), np.zeros(shape)
    if data.organs:
        found, rows = read_organs(data.tumors, table, platform), np.arange(count)[:, None]
        clear = found.share * (found.clear & sought)
        named = np.where(clear.max(axis=1) >= _LEAST_NAMED, clear.argmax(axis=1), -1)

        share = found.share * (
            sought & (found.share >= _LEAST_READING) & ~np.isin(data.organs, _OF_COMPARTMENTS)
        )
        organ[:, :-1] = best = np.argsort(-share, axis=1, kind="stable")[:, : len(SLOTS) - 1]
        reading[:, :-1], sd[:, :-1] = (
            share[rows, best],
            np.where(share[rows, best] > 0, found.sd[rows, best], 1),
        )
        blocks = (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))
        sizes = np.vstack([platform.subset(block).unit(table) @ data.organ_cpm.T for block in blocks])
        gain = (reading > 0) / sizes[rows, organ]
    return {
        "organ": organ,
        "organ_reading": reading,
        "organ_sd": sd,
        "organ_gain": gain,
        "organ_named": named,
    }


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
