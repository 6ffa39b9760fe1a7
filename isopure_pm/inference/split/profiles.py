"""From what is expected of each value's sources to cancer profiles that add up to the measured tumours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.inference.solution import Step2, variable
from isopure_pm.inference.split.modes import modes
from isopure_pm.model.conservation import cancer_odds, conserved
from isopure_pm.model.data import ModelData
from isopure_pm.model.quadrature import Moments, moments
from isopure_pm.model.sources import Singles, Sources
from isopure_pm.runtime.threads import map_blocks


@dataclass(frozen=True, kw_only=True)
class SplitStep2(Step2):
    """`c` is from the posterior mean of the log of the cancer's share of each value."""

    split: Floats = variable("sample", "gene")
    """The posterior mode of log(the cancer's part / the host's), which the declaration checks."""
    profile_sd: Floats = variable("sample", "gene")
    """The SD of log2 c."""
    centre: Floats = variable("gene")
    """Each gene's median level in the cancers."""
    centre_sd: Floats = variable("gene")
    """The standard error of its log."""
    tau: Floats = variable("gene")
    """The scale of its log between patients."""
    normal_sd: Floats = variable("gene")
    """How far a patient's normal tissue lies from the best mixture of the panel, on the log scale."""


def split_tumors(
    data: ModelData, theta: Floats, sources_of: Callable[[slice], Sources], centre_sd: Floats
) -> dict[str, Any]:
    """`theta`, `c`, `split` and `profile_sd`. A tumour's values do not depend on the others."""
    purity = data.components.purity(theta)
    c, split, sd = (np.empty(data.tumors.shape, kind) for kind in (float, np.float32, np.float32))

    def solve(rows: slice) -> None:
        sources = sources_of(rows)
        found = moments(*sources.logged())
        split[rows] = modes(sources, np.log(cancer_odds(found.mean)))
        sd[rows] = _log2_sd(sources, found, centre_sd.astype(np.float32))
        c[rows] = conserved(data.tumors[rows], found.mean, purity[rows])

    map_blocks(solve, *data.tumors.shape)
    return {"theta": theta, "c": c, "split": split, "profile_sd": sd}


def _log2_sd(sources: Sources, found: Moments, centre_sd: Singles) -> Singles:
    """From the split, from counting, and from the cohort's `centre`, as far as the value leans on that."""
    share = np.exp(found.mean)
    leaning = np.minimum((1 - share) * (sources.cancer + sources.host) / sources.host, 1)
    variance = found.variance + sources.counting_variance(share) + (centre_sd * leaning) ** 2
    return np.sqrt(variance) / np.float32(np.log(2))
