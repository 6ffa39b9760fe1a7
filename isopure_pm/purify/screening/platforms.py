"""Are the tumours and the panel in one unit, and from one platform?"""

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.checks.levels import scatter, spaced

# Counts and TPM lie 0.8 to 1 apart. Tumours and their own normals lie up to 0.15 apart.
_OTHER_LENGTH_BIAS = 0.35
_OTHER_SCATTER, _TIMES_AMONG_NORMALS = 0.33, 2.2
_FEWEST_GENES = 100


def platform_strain(data: ModelData, view: PanelView, atlas: pd.DataFrame | None) -> float:
    """How far the two differ, where 1 is the limit. `view` is of some of the tumours.

    Across platforms even the steadiest genes differ, and even in the tumours nearest the panel.
    """
    strain, few = 0.0, 1 + 1 / min(len(view.tumors), 4 * len(view.normals))
    if atlas is not None:
        ours, theirs = (_length_bias(values, atlas) for values in (data.tumors, data.panel))
        strain = abs(ours - theirs) / (few * _OTHER_LENGTH_BIAS)
    if len(view.tumors) >= 3 and len(data.genes) >= _FEWEST_GENES:
        steady = view.stable_genes()
        nearest = np.quantile(scatter(view.tumor_ratios[:, steady]), 0.1)
        among = np.median(scatter(view.normal_ratios[:, steady])) if len(view.normal_ratios) else 0.0
        strain = max(strain, nearest / max(few * _OTHER_SCATTER / np.log(2), _TIMES_AMONG_NORMALS * among))
    return float(strain)


def cannot_be_bridged(data: ModelData) -> bool:
    """Whether the tumours are arrays and the bridged panel is not their like.

    Each probe has a level and a background of its own, which no other platform's genes tell.
    """
    table = data.gene_table
    if table is None or "panel_sd" not in table:
        return False
    ours, theirs = (Platform.of(spaced(v), table).typical().is_array[0] for v in (data.tumors, data.panel))
    return bool(ours and (not theirs or "panel_shift" in table))


def _length_bias(values: Floats, atlas: pd.DataFrame) -> float:
    return float(np.median(Platform.of(spaced(values), atlas).length_bias))
