"""From the data as read to the data that the tissue model is declared on: compartments, and a panel on the
tumours' scale."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from isopure_pm.arrays import MAD_TO_SD, Floats, shares
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.errors import InputError
from isopure_pm.inference.tissue.compartments import with_atlas
from isopure_pm.inference.tissue.lineage import without_lineage
from isopure_pm.inference.tissue.user_cell_types import with_cell_types
from isopure_pm.model.data import ModelData, Preparation
from isopure_pm.model.platform import Platform, has_housekeeping_genes
from isopure_pm.qc.cohort import UNBRIDGED_ARRAYS, cannot_be_bridged, why_no_compartments
from isopure_pm.qc.panel import by_organ

# Counts and TPM lie 1 apart. Tumours and their own normals lie up to 0.15 apart, as their RNA decays alike.
_OTHER_LENGTH_BIAS = 0.3
_OTHER_KIND = 0.5
# Housekeeping genes' log ratios have an SD of 0.1 to 0.26 within a study, and 0.34 to 0.45 against GTEx.
# Bridged units leave as much where the lengths are not the atlas's, so the two cannot be told apart.
_OTHER_STUDY_SD, _SURELY_OTHER_STUDY_SD = 0.3, 0.42
_COHORT = 5


def prepare(data: ModelData, preparation: Preparation) -> ModelData:
    if preparation.reference is not None:
        return data
    data, notes = _with_compartments(data, preparation), list[str]()
    on_one_scale = bridged(data, notes.append)
    # A lone profile is a stand-in from a public atlas, which promises no more than having none does.
    if (
        preparation.mends
        and len(data.panel) == 1
        and len(data.compartments)
        and cannot_be_bridged(on_one_scale)
    ):
        on_one_scale = data.on_normals(np.arange(0))
        notes = [f"{UNBRIDGED_ARRAYS} The fit was made without it, as under --no-normals."]
    data = on_one_scale
    for note in notes:
        preparation.note(note)
    if preparation.cancer_lineage is not None:
        data = without_lineage(data, preparation.cancer_lineage, preparation.note)
    if not len(data.panel) + len(data.compartments):
        raise InputError(
            "With no normals and no compartments, nothing tells cancer from the rest. "
            f"{why_no_compartments(data.genes)}, or give normals, with --model robust."
        )
    return data


def _with_compartments(data: ModelData, preparation: Preparation) -> ModelData:
    atlas, types = preparation.atlas or shipped_atlas(), preparation.cell_types
    data = with_atlas(data, atlas, preparation.note)
    if types is None:
        return data
    if not len(data.compartments):
        preparation.note(
            "Too few of the genes are known markers, so there are only your types, and no cell_purity."
        )
    data, preparation.placed_types = with_cell_types(data, types, preparation.note)
    return data


def bridged(data: ModelData, note: Callable[[str], None]) -> ModelData:
    """`gene_table` gains `panel_shift`, the log of what each gene of the panel was multiplied by, if it was;
    and for a panel from another study `panel_sd`, how far each gene may still be off."""
    table = data.gene_table
    if table is None or not has_housekeeping_genes(table) or not len(data.panel):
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
            "The normals are in other units than the tumours, so housekeeping genes put them on the "
            "tumours' scale."
        )

    housekeeping = table["steady"].to_numpy() > 0
    scatter = _scatter(shares(some)[:, housekeeping], shares(data.panel[own])[:, housekeeping])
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
