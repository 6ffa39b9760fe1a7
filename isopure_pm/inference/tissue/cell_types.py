"""Divide compartments and normal tissue into cell types: each tumour's mode, and Laplace's intervals.

`isopure_pm.model.tissue.cell_type_model` declares what this solves.
"""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit, ndtri

from isopure_pm.arrays import Floats, Ints
from isopure_pm.data.atlas.cell_types import shipped_markers
from isopure_pm.inference.tissue.intervals import LEVEL, PURITY, compartment_intervals
from isopure_pm.inference.tissue.newton import descend
from isopure_pm.inference.tissue.signature_matrix import make_signature
from isopure_pm.model.data import ModelData, Preparation
from isopure_pm.model.tissue.cell_type_markers import LEAKS, CellTypeMarkers, parent_shares
from isopure_pm.model.tissue.markers import kinds_of
from isopure_pm.runtime import spill

_BLOCK_NUMBERS = 500_000
_HALF_WIDTH, _EDGE = ndtri((1 + LEVEL) / 2), 1e-12


def divide(
    data: ModelData,
    step1: xr.Dataset,
    composition: Floats,
    preparation: Preparation,
    earlier: xr.Dataset | None,
) -> xr.Dataset:
    """The signature matrix, the solution, and each type's `share`, `lower` and `upper`.

    `earlier` is the division of the fit that is being applied.
    """
    if earlier is None:
        signature = make_signature(data, step1, shipped_markers(), preparation.placed_types)
    else:
        signature = earlier.drop_dims("sample")
    width = signature.sizes["subtype"] * (signature.sizes["marker"] + 4 * signature.sizes["subtype"])
    blocks = spill.blocks(len(data.samples), max(width, len(data.genes) // 4), _BLOCK_NUMBERS)
    markers = (CellTypeMarkers(data.subset(rows), step1.isel(sample=rows), signature) for rows in blocks)
    found = xr.concat(map(solve_cell_types, markers), "sample")
    found = signature.assign(found).assign_coords(sample=data.coords["sample"])
    return with_shares(found, data, step1, composition)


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
        of_fraction = np.log(expit(logit(inside) + side * _HALF_WIDTH * sd) / inside + _EDGE)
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
        np.log(np.hstack([end, expit(logit(whole[:, -2:]) + side * _HALF_WIDTH * sd)]) / whole + _EDGE)
        for side, end in zip((-1, 1), compartment_intervals(data, step1, LEVEL), strict=True)
    ]


def solve_cell_types(markers: CellTypeMarkers) -> xr.Dataset:
    """The declaration's variables, and each reported type's fraction with the SD of its logit."""
    loss: Any = _Loss(markers)
    point, _, hessian, nats_left = descend(loss, loss.start(), np.arange(len(markers.logged)))
    fraction = np.exp(loss.log_fraction(point))

    in_type = np.eye(markers.signature.sizes["cell_type"])[markers["reported_in"]].T
    siblings = (in_type @ loss.siblings > 0) - in_type
    # The logit is the log of the type's subtypes less that of their siblings.
    own, rest = (each * fraction[:, None] for each in (in_type, siblings))
    slopes = own / (own.sum(axis=2, keepdims=True) + 1e-300) - rest / (
        rest.sum(axis=2, keepdims=True) + 1e-300
    )
    covariance = np.linalg.inv(hessian)[:, loss.logit, loss.logit]
    variance = np.sum(slopes @ covariance * slopes, axis=2) * siblings.any(axis=1)
    return xr.Dataset(
        {
            "logit": (("sample", "subtype"), point[:, loss.logit]),
            "level": (("sample", "parent"), point[:, loss.level]),
            "log_shown": (("sample", "subtype"), point[:, loss.shown]),
            "leak_level": (("sample", "leak"), point[:, loss.leak]),
            "nats_left": ("sample", nats_left),
            "fraction": (("sample", "subtype"), fraction),
            "type_fraction": (("sample", "cell_type"), own.sum(axis=2)),
            "type_logit_sd": (("sample", "cell_type"), np.sqrt(np.abs(variance))),
        }
    )


class _Loss:
    """The declaration's negative log density, up to a constant, with its gradient and Hessian."""

    def __init__(self, markers: CellTypeMarkers) -> None:
        self.markers, (subtypes, parents) = markers, markers.by_parent.shape
        ends = np.cumsum([0, subtypes, parents, subtypes, len(LEAKS)])
        self.logit, self.level, self.shown, self.leak = map(slice, ends[:-1], ends[1:])
        self.siblings = markers.by_parent @ markers.by_parent.T
        self.mean = np.zeros(ends[-1])
        self.mean[self.logit] = markers["logit_mean"]
        # `log_shown` has no prior of its own, but one around the other unknowns.
        self.precision = (
            np.r_[markers["logit_sd"], markers.level_sd, [np.inf] * subtypes, markers.leak_sd] ** -2
        )

    def start(self) -> Floats:
        point = np.tile(self.mean, (len(self.markers.logged), 1))
        point[:, self.shown] = self.markers.log_parent + self.log_fraction(point)
        return point

    def log_fraction(self, point: Floats) -> Floats:
        return np.asarray(point[:, self.logit] - np.log(np.exp(point[:, self.logit]) @ self.siblings))

    def __call__(self, point: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        loss, gradient, hessian = self._priors(point, rows)
        markers, sources = self.markers, slice(self.shown.start, None)
        subtypes = np.exp(point[:, self.shown, None]) * markers.levels
        parts = np.concatenate([subtypes, np.exp(point[:, self.leak, None]) * markers.leaks[rows]], axis=1)
        expected = parts.sum(axis=1) + markers.floor[rows]
        parts /= expected[:, None]
        error, dof = markers.logged[rows] - np.log(expected), markers.priors.subtype_dof
        width = dof * markers.sd[rows] ** 2
        loss += (dof + 1) / 2 * np.log1p(error**2 / width).sum(axis=1)
        pull = (dof + 1) * error / (width + error**2)
        bend = (dof + 1) * (width - error**2) / (width + error**2) ** 2
        pulls = (parts @ pull[..., None])[..., 0]
        gradient[:, sources] -= pulls
        hessian[:, sources, sources] += (parts * (bend + pull)[:, None]) @ parts.mT - _diagonal(pulls)
        return loss, gradient, hessian

    def _priors(self, point: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        markers, log_fraction = self.markers, self.log_fraction(point)
        fraction, sd, unit = np.exp(log_fraction), markers.activity_sd[rows], np.eye(len(self.siblings))
        usual = markers.log_parent[rows] + log_fraction + point[:, self.level][:, markers.parent]
        activity = (point[:, self.shown] - usual) / sd
        slopes = np.zeros((*activity.shape, point.shape[1]))
        slopes[..., self.logit] = self.siblings * fraction[:, None] - unit
        slopes[..., self.level], slopes[..., self.shown] = -markers.by_parent, unit
        slopes /= sd[..., None]

        away = point - self.mean
        loss = (away**2 @ self.precision + np.sum(activity**2, axis=1)) / 2
        gradient = away * self.precision + (activity[:, None] @ slopes)[:, 0]
        hessian = np.diag(self.precision) + slopes.mT @ slopes
        of_softmax = _diagonal(fraction) - self.siblings * fraction[:, None] * fraction[..., None]
        hessian[:, self.logit, self.logit] += (activity / sd @ self.siblings)[..., None] * of_softmax
        return loss, gradient, hessian


def _diagonal(values: Floats) -> Floats:
    return values[..., None] * np.eye(values.shape[1])
