"""The tuned solver of `isopure_pm.model.cell_types`: each tumour's mode, and Laplace's approximation."""

from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats, Ints
from isopure_pm.inference.tissue.newton import descend
from isopure_pm.model.cell_type_markers import LEAKS, Markers


def solve_cell_types(markers: Markers) -> xr.Dataset:
    """The declaration's variables, and each reported type's fraction with the SD of its logit."""
    loss: Any = _Loss(markers)
    point, _, hessian = descend(loss, loss.start(), np.arange(len(markers.logged)))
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
            "fraction": (("sample", "subtype"), fraction),
            "type_fraction": (("sample", "cell_type"), own.sum(axis=2)),
            "type_logit_sd": (("sample", "cell_type"), np.sqrt(np.abs(variance))),
        }
    )


class _Loss:
    """The declaration's negative log density, up to a constant, with its gradient and Hessian."""

    def __init__(self, markers: Markers) -> None:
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
        error, freedom = markers.logged[rows] - np.log(expected), markers.priors.freedom
        width = freedom * markers.sd[rows] ** 2
        loss += (freedom + 1) / 2 * np.log1p(error**2 / width).sum(axis=1)
        pull = (freedom + 1) * error / (width + error**2)
        bend = (freedom + 1) * (width - error**2) / (width + error**2) ** 2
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
