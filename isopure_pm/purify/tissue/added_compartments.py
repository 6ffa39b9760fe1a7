"""Give the tissue model the compartments of a user's model, each with markers of its own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from isopure_pm.arrays import shares
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.purify.tissue.compartments import FEWEST_MARKERS, mean_share

_ABOVE_OTHERS, _ABOVE_TUMORS = 10.0, 2.0
_MOST_MARKERS = 50
_MARKER_SD = 0.6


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
