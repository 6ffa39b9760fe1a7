"""Give the data the atlas's compartments, where its genes allow."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.atlas import COMPARTMENTS, Atlas
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_faint_genes, has_steady_genes

FEWEST_MARKERS = 3
FEWEST_GENES, _MOST_SCARCE = 1000, 3
"""With this many known genes, so many compartments may lack markers and follow the others instead."""
_ENOUGH_STEADY_GENES, _CHOICE = 300, 10
"""Where the steadiest genes were filtered out, this many stand in, if they are at most one gene in ten."""
_LEAST_STEADY_SHARE = 0.07
"""A tenth of all genes are steady. Where fewer are left, those were kept for varying."""
_SURELY_KEPT, _MOSTLY_KEPT = 0.3, 0.6


def mean_share(data: ModelData) -> Floats:
    return (1 / data.tumors.sum(axis=1)) @ data.tumors / len(data.tumors)


def atlas_for(data: ModelData, atlas: Atlas) -> pd.DataFrame:
    """The atlas on the data's genes, less what a filter of those genes has spoilt."""
    table = atlas.on_genes(data.genes, mean_share(data))
    steadiness, known = table.pop("steadiness")[table["marker"].isna()], table["typical"].count()
    if known >= _CHOICE * _ENOUGH_STEADY_GENES:
        steadiest = steadiness.nlargest(_ENOUGH_STEADY_GENES).dropna()
        table.loc[steadiest.index, "steady"] = steadiest
    elif (table["steady"] > 0).sum() < _LEAST_STEADY_SHARE * known:
        table["steady"] = 0.0
    if known and not has_faint_genes(table):
        # A gene that is usually faint was kept because these cancers express it, and misleads.
        if "cell_weight" in table:
            table.loc[table["typical"] < table["typical"].quantile(_SURELY_KEPT), "cell_weight"] = np.nan
        organ = table["tissue_marker_organ"]
        kept = organ.value_counts() / atlas.genes["tissue_marker_organ"].value_counts()
        table["tissue_marker_organ"] = organ.mask(organ.map(kept) < _MOSTLY_KEPT)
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
    table = table.assign(marker_of=pd.Index(COMPARTMENTS).get_indexer(marker)).astype(float)
    if scarce:
        note(
            f"Under {FEWEST_MARKERS} of the genes mark {' or '.join(scarce)} cells, so their share is unsure."
        )
    if id_kind(data.genes).startswith("mouse"):
        note("The genes are a rodent's: cells are read by orthologues, with no organs and no cell_purity.")
        table = table.drop(columns=table.filter(regex="^(cell|organ|tissue_marker)_").columns)
    # A gene that the atlas lacks is taken to be as common in each compartment as in these tumours.
    level = mean_share(data)
    usual = pd.Series(level / Platform.of(level[None], table).unit(table)[0], data.genes)
    return replace(data, gene_table=table).with_compartments(profiles.where(profiles.notna(), usual, axis=0))
