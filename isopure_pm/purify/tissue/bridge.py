"""Put a panel from another study, or in other units, on the tumours' platform."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import MAD_TO_SD, Platform, has_steady_genes
from isopure_pm.purify.checks.pairing import by_organ

# Counts and TPM lie 1 apart. Tumours and their own normals lie up to 0.15 apart, as their RNA decays alike.
_OTHER_LENGTH_BIAS = 0.3
_OTHER_KIND = 0.5
# The steady genes' log ratios have an SD of 0.1 to 0.26 within a study, and of 0.34 to 0.45 against GTEx.
# Bridged units leave as much where the lengths are not the atlas's, so the two cannot be told apart.
_OTHER_STUDY_SD, _SURELY_OTHER_STUDY_SD = 0.3, 0.42
_COHORT = 5


def bridged(data: ModelData, note: Callable[[str], None]) -> ModelData:
    """`gene_table` gains `panel_shift`, the log of what each gene of the panel was multiplied by, if it was;
    and for a panel from another study `panel_sd`, how far each gene may still be off."""
    table = data.gene_table
    if table is None or not has_steady_genes(table) or not len(data.panel):
        return data
    # Two organs can differ as much as two studies do.
    rows, own = by_organ(data.tumors, data.panel)[0]
    some = data.tumors[rows]
    tumors, normals = (Platform.of(values, table).typical() for values in (some, data.panel[own]))
    # One sample's RNA can have decayed, so a few must differ by more.
    allowed = _OTHER_LENGTH_BIAS * (1 + 1 / min(len(some), 4 * len(own)))
    # An array is no sum of single cells, though a fatty tissue on one can pass for that.
    arrays = tumors.is_array & normals.is_array
    other_units = bool(
        abs(tumors.length_bias - normals.length_bias) > allowed
        or (abs(tumors.single_cell - normals.single_cell) > _OTHER_KIND and not arrays)
    )
    if other_units:
        shift = (
            np.log(tumors.unit(table) / normals.unit(table))[0] - tumors.steady_level + normals.steady_level
        )
        data, table = replace(data, panel=data.panel * np.exp(shift)), table.assign(panel_shift=shift)
        note(
            "The normals are in other units than the tumours, so steady genes put them on the tumours' scale."
        )

    steady = table["steady"].to_numpy() > 0
    scatter = _scatter(shares(some)[:, steady], shares(data.panel[own])[:, steady])
    suspect = other_units or len(data.panel) == 1
    if (suspect and scatter > _OTHER_STUDY_SD) or (len(some) >= _COHORT and scatter > _SURELY_OTHER_STUDY_SD):
        table = table.assign(panel_sd=scatter)
        note(
            "The normals seem to come from another study or pipeline, so normal tissue is read from genes "
            "that other cancers lose too, and each counts for less."
        )
    return replace(data, gene_table=table)


def _scatter(tumors: Floats, normals: Floats) -> float:
    floor = 1e-3 * tumors.mean()
    ratios = np.log((np.median(tumors, axis=0) + floor) / (np.median(normals, axis=0) + floor))
    return float(MAD_TO_SD * np.median(np.abs(ratios - np.median(ratios))))
