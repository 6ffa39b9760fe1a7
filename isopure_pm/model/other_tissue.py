"""What each tumour's other tissue expresses: its organs' profiles, and for unknown tissue the tumour's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.organs import organ_levels, organ_shares
from isopure_pm.model.platform import Platform


def other_tissue_cpm(
    data: ModelData, given: Mapping[Any, Any], measured: Floats, genes: Ints | slice = slice(None)
) -> Floats:
    """sample × gene, as `measured` is, in the atlas's CPM."""
    mixture = np.asarray(given["other_mixture"])
    organs = _by_organ(data, given, mixture * np.asarray(given["organ_gain"]))
    return organs @ organ_levels(data.gene_table)[:, genes] + mixture[:, -1:] * measured


def mean_other_tissue(data: ModelData, given: Mapping[Any, Any], weights: Any) -> Any:
    """The tumours' other tissue as shares, summed with these weights: an array or a tensor."""
    mixture = np.asarray(given["other_mixture"])
    platform = Platform(*(np.asarray(given[name]) for name in Platform.__annotations__)).typical()
    organs = _by_organ(data, given, mixture * (np.asarray(given["organ_gain"]) > 0))
    unknown = mixture[:, -1] / data.tumors.sum(axis=1)
    return weights @ organs @ organ_shares(data.gene_table, platform) + (weights * unknown) @ data.tumors


def _by_organ(data: ModelData, given: Mapping[Any, Any], by_slot: Floats) -> Floats:
    return np.sum(by_slot[:, :, None] * np.eye(len(data.organs))[np.asarray(given["organ"])], axis=1)
