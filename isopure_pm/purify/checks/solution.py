"""Checks of a fitted solution."""

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.model.data import ModelData
from isopure_pm.model.other_tissue import other_tissue
from isopure_pm.purify.checks.check import Check, about_samples
from isopure_pm.purify.checks.distances import PanelView, log_ratios, spread

_PINNED = 0.98
# Misfits this small, in log2, are within what repeating one measurement gives.
_NEVER_BAD = 0.3


def with_misfit(data: ModelData, view: PanelView, step1: xr.Dataset) -> xr.Dataset:
    """Add each tumour's RMS log2 distance from step 1's mixture and, for a new reference, its limit."""
    profiles = data.components.stack(data.as_fitted(step1).host_B, step1["m"].values)[:, view.genes]
    theta, other = step1["theta"].values, data.components.other
    mixed = theta @ profiles
    if data.components.has_other:
        measured = data.tumors[:, view.genes] / data.tumors.sum(axis=1, keepdims=True)
        mixed += theta[:, other] * (other_tissue(data, step1, measured, view.genes) - profiles[other])
    misfit = spread(log_ratios(view.tumors, mixed))
    step1 = step1.assign(misfit=("sample", misfit), checked=("gene", view.genes))
    return step1 if "misfit_limit" in step1 else step1.assign(misfit_limit=_limit(misfit))


def _limit(misfit: Floats) -> float:
    lower, median, upper = np.quantile(misfit, [0.25, 0.5, 0.75])
    return float(max(upper + 3 * (upper - lower), 2 * median, _NEVER_BAD))


def purity_within_bounds(data: ModelData, step1: xr.Dataset) -> Check:
    return about_samples(
        "purity_within_bounds",
        data.samples[
            (data.components.purity(step1["theta"].values) >= _PINNED) & np.isnan(data.known_purity)
        ],
        quiet="No purity is pinned at its bound of 1.",
        fired="Purity is pinned at its bound of 1 for {}. Their true purity may be lower. Under the "
        "published model, or where many samples are pinned, all purities are probably too high.",
    )


def samples_fit(data: ModelData, step1: xr.Dataset) -> Check:
    return about_samples(
        "samples_fit",
        data.samples[step1["misfit"].values > float(step1["misfit_limit"])],
        quiet="No sample fits unusually badly.",
        fired="These fit unusually badly: {}. They are sound profiles, but may be of another subtype or of "
        "poor quality, so their purities are less sure than the others'.",
    )


def sound_reference(reference_checks: list[Check], *, ignored: bool) -> Check:
    """Doubts about a reference as a whole are doubts about whatever is purified against it."""
    about_own_samples = ["told_from_normals", "samples_fit"]
    about_own_samples += [check.name for check in reference_checks if check.reasons and not ignored]
    failed = [
        check.name for check in reference_checks if not check.passed and check.name not in about_own_samples
    ]
    if not failed:
        return Check("sound_reference", True, "The reference passed its checks when it was fitted.")
    return Check(
        "sound_reference",
        False,
        f"The reference failed these checks when it was fitted: {', '.join(failed)}. Its own report explains "
        "them, and they bear on these results too.",
    )


def converged(is_converged: bool, residual: float) -> Check:
    if is_converged:
        return Check("converged", True, "The solution is a maximum of the declared PyMC model.")
    return Check(
        "converged",
        False,
        f"The solver stopped at least {residual:.3g} nats short of a maximum of the declared PyMC model. "
        "Try more --restarts, and treat these numbers as approximate.",
    )
