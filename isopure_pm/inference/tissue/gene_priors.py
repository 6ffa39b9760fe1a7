"""What is believed of each gene's level in each component before the cohort is seen."""

from dataclasses import dataclass

import numpy as np

from isopure_pm.arrays import Floats, shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue_sources import FLOOR_CPM, Makeup

CENTRE, RESPONSE, NORMAL_GAIN, COMPARTMENTS = 0, 1, 2, slice(3, None)
"""The columns of a gene's coefficients. All but the response are logs."""

_TRACE_CPM = 0.05
_CENTRE_SD, _RESPONSE_SD, _NORMAL_GAIN_SD, _COMPARTMENT_SD = 1.5, 0.05, 0.25, 1.0
_SPILL = 0.05
# The best mixture of the panel accounts for about half of a normal's variance.
_UNEXPLAINED, _USUAL_NORMAL_SD, _NORMAL_POOLING = 0.5, 0.35, 2


@dataclass(frozen=True)
class GenePriors:
    mean: Floats
    sd: Floats
    """gene × coefficient."""
    normal_sd: Floats


def gene_priors(data: ModelData, tumors: Makeup, unit: Floats, background: float) -> GenePriors:
    """`unit` is the share at which 1 CPM shows in a typical tumour, and `background` a silent gene's."""
    seen = np.exp(np.log(tumors.measured + FLOOR_CPM).mean(axis=0, dtype=float)) - FLOOR_CPM + _TRACE_CPM
    profiles = np.empty((0, seen.size)) if data.compartment_profiles is None else data.compartment_profiles
    typical = seen
    if data.gene_table is not None:
        typical = np.fmin(seen, np.exp(data.gene_table["typical"].to_numpy()))
    profiles = profiles + _SPILL * typical + background / unit + _TRACE_CPM
    mean = np.vstack([np.log(seen), np.zeros((2, seen.size)), np.log(profiles)]).T
    sd = np.array([_CENTRE_SD, _RESPONSE_SD, _NORMAL_GAIN_SD, *[_COMPARTMENT_SD] * len(profiles)])
    return GenePriors(mean, np.tile(sd, (seen.size, 1)), _normal_sd(shares(data.panel) / unit))


def _normal_sd(panel: Floats) -> Floats:
    freedom = max(len(panel) - 1, 0)
    variance = np.log(panel + FLOOR_CPM).var(axis=0, ddof=1) if freedom else np.zeros(panel.shape[1])
    pooled = (freedom * variance + _NORMAL_POOLING * _USUAL_NORMAL_SD**2) / (freedom + _NORMAL_POOLING)
    return np.sqrt(_UNEXPLAINED * pooled)
