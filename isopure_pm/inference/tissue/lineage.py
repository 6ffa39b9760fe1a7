"""A cancer that is itself one of the compartments, such as a lymphoma or a sarcoma."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import evenly_spaced
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.names import fold, listing, words
from isopure_pm.errors import InputError
from isopure_pm.inference.tissue.step1 import solve_step1
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue.markers import shown_shares

# The first line that has one of the user's words decides. Among several compartments, the tumours choose.
_WORDS: list[tuple[tuple[str, ...], str]] = [
    ((), "other none epithelial carcinoma adenocarcinoma melanoma glioma glioblastoma neuroendocrine"),
    (("b_plasma",), "b bcell plasma myeloma plasmacytoma dlbcl burkitt follicular mantle cll lymphoblastoid"),
    (("lymphoid",), "t tcell nk ptcl ctcl"),
    (("b_plasma",), "hodgkin"),
    (("myeloid",), "myeloid myelogenous aml cml monocytic macrophage histiocytic"),
    (("lymphoid", "b_plasma"), "lymphoid lymphoma lymphocyte lymphocytic lymphoblast lymphoblastic all"),
    (("lymphoid", "b_plasma", "myeloid"), "leukaemia leukemia haematological hematological blood immune"),
    (("endothelial",), "endothelial endothelium vascular angiosarcoma haemangioma hemangioma kaposi"),
    (("fibroblast",), "fibroblast fibroblastic sarcoma desmoid mesenchymal stromal"),
]
_LOOKALIKE_ORGANS = dict.fromkeys(("lymphoid", "b_plasma", "myeloid"), ("lymph node", "spleen")) | {
    "fibroblast": ("fat", "muscle", "smooth muscle", "uterus", "nerve"),
}
"""The organs that a cancer of each lineage could be taken for."""
_MOST_TUMORS = 40
_OF_THE_COHORT = 0.25
"""A word that covers several compartments means each that leads in this part of the tumours."""


def meant_by(kind: str, compartments: Iterable[str] = ()) -> tuple[str, ...]:
    """The compartments that the user's word may mean. None, for a cancer that is no compartment."""
    own = [name for name in compartments if name not in COMPARTMENTS]
    if named := tuple(name for name in own if fold(name) == fold(kind)):
        return named
    said = {fold(kind), *words(kind)}
    said |= {word.removesuffix("s") for word in said}
    said |= {"sarcoma" for word in said if word.endswith("sarcoma")}
    for meant, listed in _WORDS:
        if said.intersection(listed.split()):
            return meant
    raise InputError(
        f"--cancer-lineage does not know {kind!r}. Give a compartment "
        f"({listing([*COMPARTMENTS, *own], 20)}), a word such as lymphoma, myeloma, leukaemia or sarcoma, "
        "or other if the cancer is none of them."
    )


def without_lineage(data: ModelData, kind: str, note: Callable[[str], None]) -> ModelData:
    """The compartment leaves the model. `gene_table`'s `lineage_cpm` keeps the level of its markers."""
    meant = meant_by(kind, data.compartments)
    candidates = [name for name in data.compartments if name in meant]
    if not candidates or data.gene_table is None or data.compartment_profiles is None:
        if meant:
            note(f"No compartment of this fit is {kind}, so --cancer-lineage changes nothing.")
        return (
            data
            if data.gene_table is None
            else replace(data, gene_table=data.gene_table.assign(lineage_cpm=0.0))
        )
    profiles = pd.DataFrame(data.compartment_profiles.T, data.genes, data.compartments)
    leaving = _leading(data, candidates) if len(candidates) > 1 else candidates
    staying, table = profiles.drop(columns=leaving), data.gene_table
    marker = pd.Series(data.compartments).reindex(table["marker_of"].astype(int)).set_axis(data.genes)
    own, cancer = marker.isin(leaving), profiles[leaving].mean(axis=1)
    table = table.assign(
        marker_of=staying.columns.get_indexer(marker).astype(float),
        marker_sd=table["marker_sd"].mask(own),
        lineage_cpm=cancer.where(own, 0),
    ).drop(columns=table.filter(regex="^cell_").columns)
    if data.organs:
        akin = np.flatnonzero(
            np.isin(data.organs, [organ for name in leaving for organ in _LOOKALIKE_ORGANS.get(name, ())])
        )
        table["tissue_marker_organ"] = table["tissue_marker_organ"].mask(
            table["tissue_marker_organ"].isin(akin)
        )
    note(
        f"The cancer is taken to be {' or '.join(leaving)}, so that is no compartment: healthy cells of its "
        "kind count as cancer, beyond those of the normal tissue, and there is no cell_purity."
    )
    return replace(data, gene_table=table).with_compartments(staying)


def _leading(data: ModelData, candidates: list[str]) -> list[str]:
    some = data.subset(evenly_spaced(data.own_order(), _MOST_TUMORS)).unaided()
    amounts = pd.DataFrame(shown_shares(some, vars(solve_step1(some)))[1], columns=data.compartments)
    leads = amounts[candidates].idxmax(axis=1).value_counts(normalize=True)
    return [name for name in candidates if leads.get(name, 0) >= _OF_THE_COHORT]
