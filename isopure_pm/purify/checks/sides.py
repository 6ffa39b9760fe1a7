"""The tumours and the panel, side by side."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.platform import Platform
from isopure_pm.purify.checks.distances import well_expressed
from isopure_pm.purify.checks.levels import centred_logs, spaced, typical

REPLICATES = 0.15
"""The RMS log distance under which two samples can be one RNA, measured twice."""


def logs_of_sides(tumors: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """Some of the tumours and all of the panel, on the log scale and on well-expressed genes."""
    tumors = spaced(tumors)
    genes = well_expressed(typical(tumors), shares(normals).mean(axis=0))
    return centred_logs(tumors[:, genes]), centred_logs(normals[:, genes])


def distances(logs: Floats) -> Floats:
    """Between rows, as an RMS. A row is infinitely far from itself."""
    found = np.full((len(logs), len(logs)), np.inf)
    found[np.triu_indices(len(logs), 1)] = pdist(logs) / np.sqrt(logs.shape[1])
    return np.minimum(found, found.T)


def in_atlas_units(tumors: Floats, normals: Floats, atlas: pd.DataFrame) -> tuple[Floats, Floats, float]:
    """Some of each side as CPM above its background, and the CPM under which a level means little."""
    sides, floor = [], 0.0
    for values in (spaced(tumors), spaced(normals)):
        platform = Platform.of(values, atlas)
        sides.append(np.maximum(shares(values) - platform.background[:, None], 0) / platform.unit(atlas))
        floor = max(floor, 1 + float(np.median(platform.background / np.exp(platform.steady_level))) / 4)
    return sides[0], sides[1], floor
