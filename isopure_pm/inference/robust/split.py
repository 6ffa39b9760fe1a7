"""Split each measured value between its two sources, into cancer profiles that add up to the tumours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isopure_pm.arrays import Floats
from isopure_pm.inference.solution import Step2, variable
from isopure_pm.model.data import ModelData
from isopure_pm.model.quadrature import Moments, moments
from isopure_pm.model.sources import CANCER_DOF, HOST_DOF, Singles, Sources, cancer_odds, conserved
from isopure_pm.runtime.kernels import kernel
from isopure_pm.runtime.threads import map_blocks

_MAX_STEPS, _LONGEST_STEP, _SMALL_STEP = 100, 1.0, 1e-3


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


def modes(sources: Sources, start: Floats) -> Floats:
    """The maximum that lies uphill of `start`."""
    split = start.flatten()
    _climb(*(each.ravel() for each in sources.logged()), split)
    return split.reshape(start.shape)


@kernel
def _climb(
    over_cancer: Singles, over_host: Singles, cancer_scale: Singles, host_scale: Singles, splits: Floats
) -> None:
    """Newton's method, kept between the points where the slope was last seen to have each sign."""
    for cell in range(splits.size):
        split, low, high = splits[cell], -np.inf, np.inf
        cancer_width = CANCER_DOF * np.float64(cancer_scale[cell]) ** 2
        host_width = HOST_DOF * np.float64(host_scale[cell]) ** 2
        for _ in range(_MAX_STEPS):
            rest = 1 / (1 + np.exp(split))
            share, log_rest = 1 - rest, np.log(rest)
            cancer, host = over_cancer[cell] + split + log_rest, over_host[cell] + log_rest
            p, q = 1 / (cancer_width + cancer * cancer), 1 / (host_width + host * host)
            cancer_pull, host_pull = (CANCER_DOF + 1) * p * cancer, (HOST_DOF + 1) * q * host
            slope = host_pull * share - cancer_pull * rest
            bend = (
                (CANCER_DOF + 1) * p * (1 - 2 * cancer * cancer * p) * rest * rest
                + (HOST_DOF + 1) * q * (1 - 2 * host * host * q) * share * share
                - (cancer_pull + host_pull) * share * rest
            )
            low, high = (split, high) if slope > 0 else (low, split)
            step = slope / max(bend, abs(slope) / _LONGEST_STEP, 1e-300)
            if abs(step) < _SMALL_STEP:
                split += step
                break
            # The longest steps could otherwise go back and forth between the two points.
            split = split + step if abs(step) < 0.9 * (high - low) else (low + high) / 2
        splits[cell] = split
