"""What each tumour's other tissue expresses, and what the whole host leaves for the cancer.

An organ has its shipped profile, and unknown tissue the tumour's own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Bools, Floats, Ints, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.organs import organ_shares
from isopure_pm.model.platform import Platform

_LEAST_LEFT = 0.01
"""m keeps at least this part of each gene."""


def other_tissue(
    data: ModelData,
    given: Mapping[Any, Any],
    measured: Floats,
    genes: Ints | Bools | slice,
    unit: Floats | None = None,
) -> Floats:
    """sample × gene. Like `measured`, which is the tumours at these genes, it is shares of the whole.

    `unit` is their platform's, if it is at hand.
    """
    mixture = np.asarray(given["other_mixture"])
    organs = by_organ(data, given["organ"], mixture * np.asarray(given["organ_gain"]))
    unit = Platform.stored(given).unit(data.gene_table, genes) if unit is None else unit
    return organs @ data.organ_cpm[:, genes] * unit + mixture[:, -1:] * measured


def leftover(data: ModelData, given: xr.Dataset, theta: Any) -> Any:
    """m: the purity-weighted mean tumour less its host, as shares. `theta` is an array or a tensor."""
    parts = data.components
    weights, known = parts.purity(theta) + 1e-6, slice(parts.other.start)
    mean = (weights / data.tumors.sum(axis=1)) @ data.tumors
    host = weights @ theta[:, known] @ data.as_fitted(given).host_shares[known]
    if parts.has_other:
        host += _mean_other_tissue(data, given, weights * theta[:, parts.other.start])
    return shares((mean - host).clip(_LEAST_LEFT * mean, np.inf) + 1e-12)


def _mean_other_tissue(data: ModelData, given: Mapping[Any, Any], weights: Any) -> Any:
    """The tumours' other tissue as shares, summed with these weights: an array or a tensor."""
    mixture = np.asarray(given["other_mixture"])
    platform = Platform.stored(given).typical()
    organs = by_organ(data, given["organ"], mixture * (np.asarray(given["organ_gain"]) > 0))
    unknown = mixture[:, -1] / data.tumors.sum(axis=1)
    return weights @ organs @ organ_shares(data.gene_table, platform) + (weights * unknown) @ data.tumors


def by_organ(data: ModelData, organ: Any, by_slot: Floats) -> Floats:
    """sample × organ, from sample × slot."""
    return np.sum(by_slot[:, :, None] * np.eye(len(data.organs))[np.asarray(organ)], axis=1)
