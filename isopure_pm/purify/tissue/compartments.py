"""Give the data the atlas's compartments, where its genes allow."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.atlas import COMPARTMENTS, Atlas
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_steady_genes

FEWEST_MARKERS = 3
FEWEST_GENES, _MOST_SCARCE = 1000, 3
"""With this many known genes, so many compartments may lack markers and follow the others instead."""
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

    Genes that have too few steady ones or markers among them are left as they are, for screening to judge.
    """
    table = atlas_for(data, atlas)
    counts = table["marker"].value_counts().reindex(COMPARTMENTS, fill_value=0)
    scarce = list(counts.index[counts < FEWEST_MARKERS])
    most_scarce = _MOST_SCARCE if table["typical"].count() >= FEWEST_GENES else 0
    if not has_steady_genes(table) or len(scarce) > most_scarce:
        return data
    profiles, marker = table[list(COMPARTMENTS)], table["marker"]
    table = table.drop(columns=[*COMPARTMENTS, "marker"])
    table = table.assign(marker_of=pd.Index(COMPARTMENTS).get_indexer(marker), cancer_cpm=0.0).astype(float)
    if scarce:
        note(
            f"Under {FEWEST_MARKERS} of the genes mark {' or '.join(scarce)} cells, so their share is unsure."
        )
    if id_kind(data.genes).startswith("mouse"):
        note(
            "The genes are a rodent's: compartments go by human namesakes, with no organs and no cell_purity."
        )
        table = table.drop(columns=table.filter(regex="^(cell|organ|tissue_marker)_").columns)
    # A gene that the atlas lacks is taken to be as common in each compartment as in these tumours.
    level = mean_share(data)
    usual = pd.Series(level / Platform.of(level[None], table).unit(table)[0], data.genes)
    return replace(data, gene_table=table).with_compartments(profiles.where(profiles.notna(), usual, axis=0))
