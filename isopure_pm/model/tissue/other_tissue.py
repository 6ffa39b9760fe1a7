"""What each tumour's other tissue expresses: its organs' profiles. Unknown tissue has the tumour's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isopure_pm.arrays import Bools, Floats, Ints
from isopure_pm.model.data import ModelData
from isopure_pm.model.organs import organ_shares
from isopure_pm.model.platform import Platform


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


def mean_other_tissue(data: ModelData, given: Mapping[Any, Any], weights: Any) -> Any:
    """The tumours' other tissue as shares, summed with these weights: an array or a tensor."""
    mixture = np.asarray(given["other_mixture"])
    platform = Platform.stored(given).typical()
    organs = by_organ(data, given["organ"], mixture * (np.asarray(given["organ_gain"]) > 0))
    unknown = mixture[:, -1] / data.tumors.sum(axis=1)
    return weights @ organs @ organ_shares(data.gene_table, platform) + (weights * unknown) @ data.tumors


def by_organ(data: ModelData, organ: Any, by_slot: Floats) -> Floats:
    """sample × organ, from sample × slot."""
    return np.sum(by_slot[:, :, None] * np.eye(len(data.organs))[np.asarray(organ)], axis=1)
