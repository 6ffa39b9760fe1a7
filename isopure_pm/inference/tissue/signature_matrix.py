"""The signature matrix: the subtypes that a cohort is divided into, a user's too, and their marker genes."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import nnls

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.atlas import COMPARTMENTS, Atlas
from isopure_pm.data.atlas.cell_types import SUBTYPES
from isopure_pm.data.genes.catalogue import id_kind
from isopure_pm.inference.tissue.compartments import mean_share
from isopure_pm.inference.tissue.user_cell_types import NORMAL, PlacedTypes
from isopure_pm.model.components import CANCER, Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform, probe_floor
from isopure_pm.model.tissue.cell_type_markers import parent_shares
from isopure_pm.model.tissue.priors import Priors

_STANDS_FOR = 0.2
"""A user's type stands for each shipped one that makes this part of it, as "T cells" does for several."""
_FEWEST_GENES, _MARKERS, _MARKER_SD = 10, 20, 0.5
_FAINT_CPM, _LOW_QUANTILE, _MOST_FOLD = 1.0, 0.1, 2.0


def make_signature(
    data: ModelData, step1: xr.Dataset, shipped: pd.DataFrame, own: PlacedTypes | None = None
) -> xr.Dataset:
    """`shipped` is a table like `shipped_markers`, and `own` the user's types."""
    assert data.gene_table is not None
    priors, table, parents = Priors.of(step1), data.gene_table, parent_names(data)
    # A compartment that the user added takes the place of the type of its name.
    added = parents.difference(COMPARTMENTS)
    subtypes = SUBTYPES[~(SUBTYPES.index.isin(added) | SUBTYPES["cell_type"].isin(added))]
    subtypes = subtypes.assign(logit_sd=priors.subtype_sd)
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
    subtypes = pd.concat([whole[-1:], subtypes, whole[:-1]]).fillna({"logit_sd": priors.user_subtype_sd})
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
    )


def _probe_background(data: ModelData, step1: xr.Dataset, genes: Ints) -> Floats:
    """On an array each probe has a background of its own, which shows in the tumours with least of it."""
    platform = Platform.stored(step1)
    if not platform.typical().is_array[0]:
        return np.zeros(genes.size)
    cpm = data.tumors[:, genes] / (data.tumors.sum(axis=1) * np.exp(platform.steady_level))[:, None]
    return probe_floor(cpm)


def parent_names(data: ModelData) -> pd.Index:
    """The compartments, and then normal tissue."""
    kinds = Components((NORMAL,), tuple(data.compartments))
    return pd.Index([*kinds.labels[kinds.compartments], NORMAL])


def with_own_subtypes(
    data: ModelData,
    step1: xr.Dataset,
    own: PlacedTypes,
    shipped: pd.DataFrame,
    genes: pd.DataFrame,
    priors: Priors,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The subtypes, their CPM as genes × subtypes, and `genes` with the new markers."""
    assert data.gene_table is not None and data.compartment_profiles is not None
    parents, platform, homes = parent_names(data), Platform.stored(step1), own.homes
    table = data.gene_table.assign(single_cell_effect=genes["single_cell_effect"])
    in_tumors = pd.Series(mean_share(data) / platform.typical().unit(table)[0], data.genes)
    # The shipped markers have been set against bulk RNA more closely than the atlas's other genes.
    shift = (data.gene_table["single_cell_effect"].fillna(0) - genes["single_cell_effect"]).fillna(0)
    cpm = own.cpm * np.exp(np.outer(shift[own.cpm.index], own.single_cell))
    # Normal tissue's share is of all its RNA, of which a few genes may be most.
    unit, normal = platform.typical().unit(table.loc[cpm.index])[0], homes.index[homes == NORMAL]
    cpm[normal] *= unit @ in_tumors[cpm.index] / (unit @ cpm[normal])

    shipped = _remaining(shipped, genes[shipped.index], cpm.drop(columns=normal))
    # A type also stands for what it is named as. "fibroblast" means the type, not the whole compartment.
    whole = shipped["compartment"].isin(homes.index.difference(shipped["cell_type"]))
    shipped = shipped[~(whole | shipped["cell_type"].isin(homes.index) | shipped.index.isin(homes.index))]
    names = _unlike(homes.index, [CANCER, NORMAL, *shipped.index, *parents.difference(homes)])
    added = pd.DataFrame({"cell_type": names, "compartment": homes.to_numpy()}, names)
    usual = 1 / added.groupby("compartment")["cell_type"].transform("size")
    subtypes = pd.concat([shipped, added.assign(usual=usual, logit_sd=priors.user_subtype_sd)])
    subtypes = subtypes.iloc[np.argsort(parents.get_indexer(subtypes["compartment"]), kind="stable")]

    # Where a subtype's level is not known, it is its compartment's.
    known = pd.DataFrame(data.compartment_profiles.T, data.genes, data.compartments)
    stand_in = known.reindex(columns=subtypes["compartment"], fill_value=0.0).set_axis(subtypes.index, axis=1)
    levels = (
        genes[shipped.index].join(cpm[homes.index].set_axis(names, axis=1))[subtypes.index].fillna(stand_in)
    )
    of_parent = pd.Series(parent_shares(data, step1["theta"].values).mean(axis=0) + 1e-3, parents)
    weights = subtypes["usual"] / subtypes.groupby("compartment")["usual"].transform("sum")
    signal = levels * (weights * subtypes["compartment"].map(of_parent).fillna(0))

    genes = genes.assign(
        marker_of=genes["marker_of"].where(genes["marker_of"].isin(shipped.index)).astype(object)
    )
    # Against these tumours' own levels, the best genes would be those that the user's table overstates.
    usual_level = np.exp(table["typical"]).fillna(in_tumors)
    free = cpm.index[genes.loc[cpm.index, "marker_of"].isna()]
    new = _best_markers(signal.loc[free, names], (signal.sum(axis=1) + usual_level)[free])
    genes.loc[new.index, "marker_of"] = new
    new = new.index[genes.loc[new.index, CANCER].isna()]
    lowest = data.tumors[:, data.genes.get_indexer(new)] / data.tumors.sum(axis=1, keepdims=True)
    lowest = np.quantile(lowest / platform.unit(table.loc[new]), _LOW_QUANTILE, axis=0)
    # The cancer has what the subtypes leave unexplained, if it shows in nearly every tumour.
    genes.loc[new, CANCER] = (in_tumors - signal.sum(axis=1))[new].clip(0, lowest)
    # It may have any of normal tissue's markers, and step 1's m says how much of them.
    epithelial = genes.index[genes["marker_of"].map(subtypes["compartment"]) == NORMAL]
    genes.loc[epithelial, CANCER] = (in_tumors * step1["m"].values / (mean_share(data) + 1e-300))[epithelial]
    genes.loc[new, "marker_sd"] = _MARKER_SD
    return subtypes, levels, genes


def _remaining(shipped: pd.DataFrame, levels: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Less the subtypes that the user's stand for. A whole type goes with its commonest, or with two."""
    levels = levels.reindex(own.index).dropna()
    if len(levels) < _FEWEST_GENES or shipped.empty:
        return shipped
    scale, gone = levels.max(axis=1) + _FAINT_CPM, pd.Series(False, shipped.index)
    for _, profile in own.loc[levels.index].items():
        amounts = nnls(levels.div(scale, axis=0), np.minimum(profile / scale, _MOST_FOLD))[0]
        # A type that has little of any marker is none of them.
        gone |= amounts >= _STANDS_FOR * max(amounts.sum(), 1 / _MOST_FOLD)
    commonest = shipped.groupby("cell_type")["usual"].transform("idxmax")
    several = gone.groupby(shipped["cell_type"]).transform("sum") > 1
    return shipped[~(gone | several | commonest.map(gone))]


def _unlike(names: pd.Index, taken: list[str]) -> list[str]:
    """A name that would repeat another gains a "_"."""
    found: list[str] = []
    for name in names:
        while name in taken or name in found:
            name += "_"
        found.append(name)
    return found


def _best_markers(signal: pd.DataFrame, total: pd.Series) -> pd.Series:
    """By gene, its type: for each, the genes of which it gives the largest part in the mean tumour."""
    parts = signal.div(total + _FAINT_CPM, axis=0)
    best = parts.where(parts.rank(ascending=False, method="first") <= _MARKERS).where(parts > 0)
    return best.dropna(how="all").idxmax(axis=1)
