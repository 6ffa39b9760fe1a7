"""The signature: the subtypes that a cohort is divided into, their marker genes, and the priors."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.atlas import COMPARTMENTS, Atlas
from isopure_pm.data.atlas.cell_types import SUBTYPES
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.model.cell_type_markers import CellTypePriors
from isopure_pm.model.components import CANCER
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, probe_floor
from isopure_pm.purify.tissue.cell_types import NORMAL, PlacedTypes
from isopure_pm.purify.tissue.compartments import mean_share
from isopure_pm.purify.tissue.own_subtypes import parent_names, with_own_subtypes


def make_signature(
    data: ModelData, step1: xr.Dataset, shipped: pd.DataFrame, own: PlacedTypes | None = None
) -> xr.Dataset:
    """`shipped` is a table like `shipped_markers`, and `own` the user's types."""
    assert data.gene_table is not None
    priors, table, parents = CellTypePriors(), data.gene_table, parent_names(data)
    # A compartment that the user added takes the place of the type of its name.
    added = parents.difference(COMPARTMENTS)
    subtypes = SUBTYPES[~(SUBTYPES.index.isin(added) | SUBTYPES["cell_type"].isin(added))]
    subtypes = subtypes.assign(logit_sd=priors.shipped_sd)
    if table["typical"].isna().all():
        subtypes, shipped = subtypes[:0], shipped[:0]
    genes = Atlas(shipped, {}).on_genes(data.genes, mean_share(data))
    genes["single_cell_effect"] = genes["single_cell_effect"].fillna(table["single_cell_effect"])
    # A compartment that left the model is the cancer's lineage.
    left = subtypes[subtypes["compartment"].isin(set(COMPARTMENTS) - set(parents))]
    genes[CANCER] += genes[left.index] @ left["usual"] / max(left["usual"].sum(), 1)
    levels = genes[subtypes.index]
    if own is not None:
        subtypes, levels, genes = with_own_subtypes(data, step1, own, subtypes, genes, priors)
    undivided = parents[~parents.isin(subtypes["compartment"]) | (parents == NORMAL)]
    whole = pd.DataFrame({"cell_type": undivided, "compartment": undivided, "usual": 1.0}, undivided)
    subtypes = pd.concat([whole[-1:], subtypes, whole[:-1]]).fillna({"logit_sd": priors.own_sd})
    types = pd.Index([CANCER, *subtypes["cell_type"].unique()])
    subtypes = subtypes[subtypes["compartment"].isin(parents)]

    rows = np.flatnonzero(genes["marker_of"].isin(subtypes.index))
    markers, levels = genes.iloc[rows], levels.iloc[rows].reindex(columns=subtypes.index, fill_value=0.0)
    of_normal = (markers["marker_of"].map(subtypes["compartment"]) == NORMAL).to_numpy()
    # At the compartments' markers, normal tissue is a leak.
    levels.loc[~of_normal, subtypes["compartment"] == NORMAL] = 0
    by_marker = {
        "cancer_cpm": markers[CANCER],
        "marker_sd": markers["marker_sd"],
        "length_effect": table["length_effect"].iloc[rows].fillna(0),
        "single_cell_effect": markers["single_cell_effect"].fillna(0),
        "background_cpm": _probe_background(data, step1, rows),
        "of_normal": of_normal,
    }
    by_subtype = {
        "parent_of": parents.get_indexer(subtypes["compartment"]),
        "reported_in": types.get_indexer(subtypes["cell_type"]),
        "logit_mean": np.log(subtypes["usual"]),
        "logit_sd": subtypes["logit_sd"],
    }
    return xr.Dataset(
        {name: ("marker", np.asarray(values)) for name, values in by_marker.items()}
        | {name: ("subtype", np.asarray(values)) for name, values in by_subtype.items()},
        {"marker": list(markers.index), "subtype": list(subtypes.index), "cell_type": list(types)},
    ).assign(
        subtype_cpm=(("subtype", "marker"), levels.to_numpy(dtype=float).T),
        is_rodent=id_kind(data.genes).startswith("mouse"),
        **asdict(priors),
    )


def _probe_background(data: ModelData, step1: xr.Dataset, genes: Ints) -> Floats:
    """On an array each probe has a background of its own, which shows in the tumours with least of it."""
    platform = Platform.stored(step1)
    if not platform.typical().is_array[0]:
        return np.zeros(genes.size)
    cpm = data.tumors[:, genes] / (data.tumors.sum(axis=1) * np.exp(platform.steady_level))[:, None]
    return probe_floor(cpm)
