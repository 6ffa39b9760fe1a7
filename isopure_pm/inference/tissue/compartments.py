"""Give the data the atlas's compartments, where its genes allow, and those of a user's model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, shares
from isopure_pm.data.atlas import COMPARTMENTS, Atlas
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, has_faint_genes, has_housekeeping_genes
from isopure_pm.qc.limits import FEWEST_KNOWN_GENES

FEWEST_MARKERS = 3
_MOST_SCARCE = 3
"""With enough known genes, so many compartments may lack markers and follow the others instead."""
_ENOUGH_HOUSEKEEPING_GENES, _CHOICE = 300, 10
"""Where the steadiest genes were filtered out, this many stand in, if they are at most one gene in ten."""
_LEAST_HOUSEKEEPING_SHARE = 0.07
"""A tenth of all genes are housekeeping genes. Where fewer are left, those were kept for varying."""
_SURELY_KEPT, _MOSTLY_KEPT = 0.3, 0.6

_ABOVE_OTHERS, _ABOVE_TUMORS = 10.0, 2.0
_MOST_MARKERS = 50
_MARKER_SD = 0.6


def mean_share(data: ModelData) -> Floats:
    return (1 / data.tumors.sum(axis=1)) @ data.tumors / len(data.tumors)


def atlas_for(data: ModelData, atlas: Atlas) -> pd.DataFrame:
    """The atlas on the data's genes, less what a filter of those genes has spoilt."""
    table = atlas.on_genes(data.genes, mean_share(data))
    steadiness, known = table.pop("steadiness")[table["marker"].isna()], table["typical"].count()
    if known >= _CHOICE * _ENOUGH_HOUSEKEEPING_GENES:
        steadiest = steadiness.nlargest(_ENOUGH_HOUSEKEEPING_GENES).dropna()
        table.loc[steadiest.index, "steady"] = steadiest
    elif (table["steady"] > 0).sum() < _LEAST_HOUSEKEEPING_SHARE * known:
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

    Data with too few housekeeping genes or markers are left as they are, for quality control to judge.
    """
    table = atlas_for(data, atlas)
    counts = table["marker"].value_counts().reindex(COMPARTMENTS, fill_value=0)
    scarce = list(counts.index[counts < FEWEST_MARKERS])
    most_scarce = _MOST_SCARCE if table["typical"].count() >= FEWEST_KNOWN_GENES else 0
    if not has_housekeeping_genes(table) or len(scarce) > most_scarce:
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


def with_markers(data: ModelData, profiles: pd.DataFrame) -> ModelData:
    """`profiles` is genes × compartments in CPM, and NaN where it is silent."""
    if not len(data.compartments) or data.gene_table is None:
        raise InputError(
            "The tissue model can add a compartment only beside its own, and these genes give it none. Name "
            "the genes by symbol, Ensembl ID or Entrez ID, or choose another base."
        )
    table, level = data.gene_table.copy(), mean_share(data)
    unit = Platform.of(level[None], table).unit(table)[0]
    in_tumors = pd.Series(level / unit, data.genes)
    known = pd.DataFrame(data.compartment_profiles, data.compartments, data.genes).T
    # The atlas's levels stand in for genes that it lacks, and are no evidence against a marker.
    hosts = known.where(table["typical"].notna(), 0, axis=0)
    if len(data.panel):
        hosts["normals"] = shares(data.panel).mean(axis=0) / unit
    free = table["marker_sd"].isna() & ~(table["steady"] > 0)
    for place, name in enumerate(profiles, len(known.columns)):
        others = pd.concat([hosts, profiles.drop(columns=name)], axis=1).max(axis=1)
        lead = profiles[name] / np.maximum(_ABOVE_OTHERS * others, _ABOVE_TUMORS * in_tumors)
        markers = lead[free & (lead >= 1)].nlargest(_MOST_MARKERS).index
        if len(markers) < FEWEST_MARKERS:
            raise InputError(
                f"The compartment {name!r} has {len(markers)} markers among these genes, and needs "
                f"{FEWEST_MARKERS}: genes of which it has {_ABOVE_OTHERS:g} times the CPM of the normals and "
                f"of every other compartment, and {_ABOVE_TUMORS:g} times the mean tumour's."
            )
        table.loc[markers, ["marker_of", "marker_sd"]] = place, _MARKER_SD
    # Where the table is silent, a compartment has none of the others' markers and the tumours' other genes.
    usual = in_tumors.where(table["marker_sd"].isna(), 0)
    profiles = profiles.where(profiles.notna(), usual, axis=0)
    return replace(data, gene_table=table).with_compartments(pd.concat([known, profiles], axis=1))
