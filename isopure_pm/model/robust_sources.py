"""What the robust model expects the cancer and the normal tissue to give of each gene, per million."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isopure_pm.arrays import shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.sources import PURITY_MARGIN, Singles, Sources, expect, host_restraint

# `tau` is an SD. The Student-t that best fits Gaussian values has this scale.
_SCALE_PER_SD = 0.8
# The cancer keeps its share of the floor, which would lift the genes that it lacks.
_FINER_FLOOR = 0.05
_MOST_HOST_SCALE = 0.3


def robust_sources(data: ModelData, given: Mapping[Any, Any]) -> Sources:
    """`given` is both steps' solutions for these tumours, step 2's names winning."""

    def single(values: Any, unit: float = 1) -> Singles:
        return (np.asarray(values) * unit).astype(np.float32)

    parts, theta = data.components, np.asarray(given["theta"])
    size = np.exp(np.asarray(given["offset"]))[:, None]
    purity = single(parts.purity(theta)[:, None].clip(PURITY_MARGIN, 1 - PURITY_MARGIN))
    cancer = single(size * purity * np.asarray(given["centre"]), 1e6)
    host = single(size * theta[:, parts.normals] @ shares(data.panel) * np.asarray(given["normal_gain"]), 1e6)
    host_variance = single(given["normal_sd"]) ** 2
    variances = (
        single(given["tau"], _SCALE_PER_SD) ** 2,
        host_variance * host_restraint(host_variance, purity, _MOST_HOST_SCALE),
    )
    count, floor = single(given["counting"], 1e6), single(given["profile_floor"], _FINER_FLOOR * 1e6)
    return expect(single(shares(data.tumors), 1e6), purity, (cancer, host), variances, count, floor)


def is_format_1(given: Mapping[Any, Any]) -> bool:
    """Such a fit's step 2 has Gaussian fold changes, and keeps them, so that it applies as it did."""
    return "centre_sd" not in given
