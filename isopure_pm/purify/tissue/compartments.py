"""Give the data the atlas's compartments, where its genes allow."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.atlas import COMPARTMENTS, Atlas
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_steady_genes

FEWEST_MARKERS = 3
_ENOUGH_STEADY_GENES, _CHOICE = 300, 3
"""Where the steadiest genes were filtered out, this many stand in, if they are at most one gene in three."""


def mean_share(data: ModelData) -> Floats:
    return (1 / data.tumors.sum(axis=1)) @ data.tumors / len(data.tumors)


def atlas_for(data: ModelData, atlas: Atlas) -> pd.DataFrame:
    """The atlas on the data's genes."""
    table = atlas.on_genes(data.genes, mean_share(data))
    steadiness = table.pop("steadiness").dropna()
    if len(steadiness) >= _CHOICE * _ENOUGH_STEADY_GENES:
        steadiest = steadiness[table["marker"].isna()].nlargest(_ENOUGH_STEADY_GENES)
        table.loc[steadiest.index, "steady"] = steadiest
    return table


def with_atlas(data: ModelData, atlas: Atlas, note: Callable[[str], None]) -> ModelData:
    """`gene_table` gains the atlas's numbers, with `marker_of` a compartment's place among them.

    Genes that have no steady ones or no markers among them are left as they are, for screening to judge.
    """
    table = atlas_for(data, atlas)
    if not has_steady_genes(table) or table["marker"].count() < FEWEST_MARKERS:
        return data
    profiles, marker = table[list(COMPARTMENTS)], table["marker"]
    table = table.drop(columns=[*COMPARTMENTS, "marker"])
    table = table.assign(marker_of=pd.Index(COMPARTMENTS).get_indexer(marker), cancer_cpm=0.0).astype(float)
    if scarce := [name for name in COMPARTMENTS if (marker == name).sum() < FEWEST_MARKERS]:
        note(f"Under {FEWEST_MARKERS} of the genes mark {' or '.join(scarce)} cells, so their share is unsure.")
    if id_kind(data.genes).startswith("mouse"):
        note(
            "The genes are a rodent's, so the compartments go by their human namesakes, with no cell_purity."
        )
        table = table.drop(columns=[name for name in table if name.startswith("cell_")])
    # A gene that the atlas lacks is taken to be as common in each compartment as in these tumours.
    level = mean_share(data)
    usual = pd.Series(level / Platform.of(level[None], table).unit(table)[0], data.genes)
    return replace(data, gene_table=table).with_compartments(profiles.where(profiles.notna(), usual, axis=0))
