"""Divide a fit's compartments and normal tissue into cell types, each with its interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit, ndtri

from isopure_pm.arrays import Floats
from isopure_pm.data.atlas.cell_types import shipped_markers
from isopure_pm.inference.tissue.cell_types import solve_cell_types
from isopure_pm.inference.tissue.intervals import LEVEL, PURITY, compartment_intervals
from isopure_pm.model.cell_type_markers import Markers, parent_shares
from isopure_pm.model.data import ModelData
from isopure_pm.model.landmarks import kinds_of
from isopure_pm.purify.state import FitState
from isopure_pm.purify.tissue.signature import make_signature
from isopure_pm.runtime import spill

_BLOCK_NUMBERS = 500_000
_REACH, _EDGE = ndtri((1 + LEVEL) / 2), 1e-12


def divide(fit: FitState, prepared: Mapping[str, Any], earlier: xr.Dataset | None) -> xr.Dataset | None:
    """The signature, the solution, and each type's `share`, `lower` and `upper`.

    `prepared` is what `prepare` left, and `earlier` the division of the fit that is being applied.
    """
    if not len(fit.data.compartments):
        return None
    if earlier is None:
        signature = make_signature(fit.data, fit.step1, shipped_markers(), prepared.get("cell_types"))
    else:
        signature = earlier.drop_dims("sample")
    width = signature.sizes["subtype"] * (signature.sizes["marker"] + 4 * signature.sizes["subtype"])
    blocks = spill.blocks(len(fit.data.samples), max(width, len(fit.data.genes) // 4), _BLOCK_NUMBERS)
    markers = (Markers(fit.data.subset(rows), fit.step1.isel(sample=rows), signature) for rows in blocks)
    found = xr.concat(map(solve_cell_types, markers), "sample")
    found = signature.assign(found).assign_coords(sample=fit.data.coords["sample"])
    return with_shares(found, fit.data, fit.step1, fit.passing().composition.to_numpy())


def with_shares(found: xr.Dataset, data: ModelData, step1: xr.Dataset, composition: Floats) -> xr.Dataset:
    """A type's share is its parent's times its fraction. The log of each end is off by both their errors."""
    whole = np.column_stack([parent_shares(data, composition), data.components.purity(composition)])
    # The cancer is the last parent, and holds the types of a compartment that left the model.
    parent = np.full(found.sizes["cell_type"], -1)
    parent[found["reported_in"].values] = found["parent_of"].values
    fraction, sd = found["type_fraction"].values.copy(), found["type_logit_sd"].values
    fraction[:, 0] = 1
    share, inside = whole[:, parent] * fraction, fraction.clip(_EDGE, 1 - _EDGE)
    ends = []
    for side, of_parent in zip((-1, 1), _parents_log_errors(data, step1), strict=True):
        of_fraction = np.log(expit(logit(inside) + side * _REACH * sd) / inside + _EDGE)
        ends.append(share * np.exp(side * np.hypot(of_parent[:, parent], of_fraction)))
    ceiling = np.minimum(whole * np.exp(of_parent), 1)[:, parent]
    upper = np.where(fraction > 0, np.minimum(ends[1], ceiling), ceiling)
    dims = ("sample", "cell_type")
    return found.assign(share=(dims, share), lower=(dims, ends[0]), upper=(dims, np.maximum(upper, share)))


def _parents_log_errors(data: ModelData, step1: xr.Dataset) -> list[Floats]:
    """The log of each end of step 1's interval over its share: sample × (compartments, normal, cancer)."""
    kinds, theta, covariance = kinds_of(data), step1["theta"].values, step1["term_covariance"].values
    whole = np.column_stack([parent_shares(data, theta), data.components.purity(theta)]).clip(
        _EDGE, 1 - _EDGE
    )
    tissues = np.exp(step1["term_mean"].values[:, kinds.host]) + 1e-300
    tissues[:, kinds.compartments] = 0
    # How the logs of normal tissue's share and of the cancer's move with the posterior's terms.
    slopes = np.zeros((len(theta), 2, covariance.shape[1]))
    slopes[:, 0, kinds.host] = tissues / (tissues.sum(axis=1, keepdims=True) + 1e-300)
    slopes[..., PURITY] = [0, 1] - whole[:, -1:]
    sd = np.sqrt(np.abs(np.sum(slopes @ covariance * slopes, axis=2))) / (1 - whole[:, -2:])
    return [
        np.log(np.hstack([end, expit(logit(whole[:, -2:]) + side * _REACH * sd)]) / whole + _EDGE)
        for side, end in zip((-1, 1), compartment_intervals(data, step1, LEVEL), strict=True)
    ]
