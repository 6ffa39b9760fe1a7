"""What is believed of each gene's level in each component before the cohort is seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats, shares
from isopure_pm.data.atlas import shipped_atlas
from isopure_pm.data.atlas.levels import INTERFERON_GENES, shipped_levels
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.model.data import ModelData
from isopure_pm.model.tissue_sources import FLOOR_CPM, Makeup

CENTRE, RESPONSE, NORMAL_GAIN, COMPARTMENTS = 0, 1, 2, slice(3, None)
"""The columns of a gene's coefficients. All but the response are logs."""

_CENTRE_SD, _RESPONSE_SD, _NORMAL_GAIN_SD, _COMPARTMENT_SD = 0.8, 0.15, 0.15, 0.8
# The cohort cannot tell an answer to lymphocytes from the lymphocytes' own RNA, so here the priors decide.
_INTERFERON_RESPONSE, _INTERFERON_RESPONSE_SD, _INTERFERON_COMPARTMENT_SD = 0.3, 0.4, 0.6
# A reference's zero only says that a gene is faint: it is raised by this part of the gene's level in tumours.
_SPILL, _TRACE_CPM = 0.05, 0.05
# The best mixture of the panel accounts for about half of a normal's variance.
_UNEXPLAINED, _USUAL_NORMAL_SD, _NORMAL_POOLING = 0.5, 0.35, 2
# The levels were fitted mostly to one organ's tumours, so they count for as much as the healthy cells do.
_FITTED_WEIGHT = 0.5
# Part of a gene's difference from the atlas's tumours is the platform's, and so holds in any cell.
_PLATFORM_PART, _MOST_DIFFERENCE = 0.4, 2.0


@dataclass(frozen=True)
class GenePriors:
    mean: Floats
    sd: Floats
    """gene × coefficient."""
    tau_shift: Floats
    """The log of each gene's τ over a usual gene's."""
    normal_sd: Floats


def gene_priors(data: ModelData, tumors: Makeup, unit: Floats, background: Floats) -> GenePriors:
    """`unit` is the share at which 1 CPM shows in a typical tumour, and `background` an array's own."""
    seen = np.exp(np.log(tumors.measured + FLOOR_CPM).mean(axis=0, dtype=float)) - FLOOR_CPM + _TRACE_CPM
    names = symbols(data.genes)
    known = shipped_levels().reindex(names)
    compartments = _compartment_levels(data, known, seen, background / unit)
    # Without compartments, what they express has to count as the cancer's.
    centre = np.log(seen) + known["cancer"].fillna(0).to_numpy() * bool(len(compartments))
    mean = np.vstack([centre, np.zeros((2, seen.size)), compartments]).T
    sd = np.tile(
        [_CENTRE_SD, _RESPONSE_SD, _NORMAL_GAIN_SD, *[_COMPARTMENT_SD] * len(compartments)], (seen.size, 1)
    )
    answers = names.isin(INTERFERON_GENES)
    mean[answers, RESPONSE], sd[answers, RESPONSE] = _INTERFERON_RESPONSE, _INTERFERON_RESPONSE_SD
    sd[answers, COMPARTMENTS] = _INTERFERON_COMPARTMENT_SD
    return GenePriors(
        mean, sd, _FITTED_WEIGHT * known["tau"].fillna(0).to_numpy(), _normal_sd(shares(data.panel) / unit)
    )


def _compartment_levels(data: ModelData, known: pd.DataFrame, seen: Floats, background: Floats) -> Floats:
    """compartment × gene, as logs. What tumours have shown moves the atlas's healthy cells, not a user's."""
    if data.compartment_profiles is None:
        return np.empty((0, seen.size))
    atlas = shipped_atlas().genes.reindex(known.index)
    typical = np.exp(atlas["typical"].to_numpy())
    levels = data.compartment_profiles + _SPILL * np.fmin(seen, typical) + _TRACE_CPM
    for row, name in enumerate(data.compartments):
        if name in known:
            unchanged = ((data.compartment_profiles[row] == atlas[name]) & known[name].notna()).to_numpy()
            fitted = np.exp(known[name].to_numpy()[unchanged])
            levels[row, unchanged] *= (fitted / levels[row, unchanged]) ** _FITTED_WEIGHT
    difference = np.nan_to_num(np.log(seen / (typical + _TRACE_CPM))).clip(
        -_MOST_DIFFERENCE, _MOST_DIFFERENCE
    )
    return np.log(levels * np.exp(_PLATFORM_PART * difference) + background)


def _normal_sd(panel: Floats) -> Floats:
    freedom = max(len(panel) - 1, 0)
    variance = np.log(panel + FLOOR_CPM).var(axis=0, ddof=1) if freedom else np.zeros(panel.shape[1])
    pooled = (freedom * variance + _NORMAL_POOLING * _USUAL_NORMAL_SD**2) / (freedom + _NORMAL_POOLING)
    return np.sqrt(_UNEXPLAINED * pooled)
