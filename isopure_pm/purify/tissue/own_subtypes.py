"""A user's cell types as subtypes, in the place of the shipped ones that they stand for."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import nnls

from isopure_pm.model.cell_type_markers import CellTypePriors, parent_shares
from isopure_pm.model.components import CANCER, Components
from isopure_pm.model.data import ModelData
from isopure_pm.model.platform import Platform
from isopure_pm.purify.tissue.cell_types import NORMAL, PlacedTypes
from isopure_pm.purify.tissue.compartments import mean_share

_STANDS_FOR = 0.2
"""A user's type stands for each shipped one that makes this part of it, as "T cells" does for several."""
_FEWEST_GENES, _MARKERS, _MARKER_SD = 10, 20, 0.5
_FAINT_CPM, _LOW_QUANTILE, _MOST_FOLD = 1.0, 0.1, 2.0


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
    priors: CellTypePriors,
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
    subtypes = pd.concat([shipped, added.assign(usual=usual, logit_sd=priors.own_sd)])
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
