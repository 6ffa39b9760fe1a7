"""The default method, and the intervals that a fit has without `sample`. Neither needs PyMC or a user's code.

They come from Laplace's approximation where step 1 holds that, and else from resampling.
"""

import logging
import time

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.inference.solution import ABSENT
from isopure_pm.inference.tissue import intervals as gaussian
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress
from isopure_pm.purify.registry import base_of
from isopure_pm.purify.sampling.drawn import Drawn, interval_columns
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import APPROXIMATE, RESAMPLED, Uncertainty

logger = logging.getLogger(__name__)

LEVEL, DRAWS = 0.9, 1000
_KEPT_DRAWS = 200
"""Enough for the interval of each tumour's rank."""
_BLOCK_TUMORS = 64
_SDS = ["common_sd", "own_sd"]


def measure_intervals(fit: FitState, progress: Progress) -> Uncertainty | None:
    """For purity alone. None where they cannot be measured, which must not cost the user the fit."""
    started, seed, tumors = time.perf_counter(), fit.record.settings["seed"], len(fit.data.samples)
    rng, columns, kept = np.random.default_rng(seed), [], []
    known, odds = ~np.isnan(fit.data.known_purity), fit.odds_on_all_genes
    fitted = fit.data.components.purity(fit.on_all_genes(fit.step1["theta"].values))
    size = _BLOCK_TUMORS if _has_gaussian(fit) else tumors
    for start in range(0, tumors, size):
        rows = slice(start, start + size)
        try:
            drawn = draw_calibrated(fit, DRAWS, seed, progress, purities_of=rows)
        except InputError as error:
            logger.warning("This fit has no intervals. %s", error)
            return None
        purity, common = (drawn.variables[name].values[0] for name in ("purity", "common"))
        # Tumours share their random numbers, so that none depends on the others. Ranks need independent ones.
        shuffled = (common + rng.permuted(purity - common, axis=0))[:_KEPT_DRAWS].clip(0, 1)
        purity, shuffled = (
            np.where(known[rows], fitted[rows], each * odds[rows] / (1 + each * (odds[rows] - 1)))
            for each in (purity, shuffled)
        )
        columns.append(interval_columns(purity, drawn.columns, LEVEL))
        kept.append(shuffled.astype(np.float32))
        progress("Intervals", min(rows.stop, tumors), tumors)
    groups = {
        "intervals": xr.concat(columns, "sample"),
        "posterior": xr.Dataset({"purity": (("chain", "draw", "sample"), np.hstack(kept)[None])}),
    }
    return drawn.uncertainty(fit, groups, "calibrated", LEVEL, {"seed": seed, "draws": DRAWS}, started)


def draw_calibrated(
    fit: FitState, draws: int, seed: int, progress: Progress, purities_of: slice | None = None
) -> Drawn:
    """Draws of θ; or for the rows `purities_of`, of `purity` and its `common` part. Resampling takes all."""
    compositions, rows = purities_of is None, purities_of or slice(None)
    if _has_gaussian(fit):
        data, step1 = fit.data.subset(rows), fit.step1.isel(sample=rows)
        kind, found = APPROXIMATE, gaussian.draw(data, step1, draws, seed, compositions=compositions)
    else:
        kind, found = RESAMPLED, _resample(fit, draws, seed, progress, compositions)
    facts, found = found.attrs, found.drop_attrs()
    return Drawn(
        found.drop_vars(_SDS).expand_dims("chain"),
        found[_SDS],
        kind,
        facts["description"],
        diagnostics={name: float(value) for name, value in facts.items() if isinstance(value, int | float)},
        systematic_errors=facts.get("systematic_errors", {}),
    )


def _has_gaussian(fit: FitState) -> bool:
    return "term_covariance" in fit.step1


def _resample(fit: FitState, draws: int, seed: int, progress: Progress, compositions: bool) -> xr.Dataset:
    from isopure_pm.inference.calibrated import draw

    base, applied = base_of(fit), fit.applied_to

    def as_solved(data: ModelData, step1: xr.Dataset) -> tuple[ModelData, xr.Dataset]:
        """A user's compartments, as the base's solver takes them."""
        if base.view is None or not len(data.compartments):
            return data, step1
        viewed = base.view(data, step1.get("compartment_profiles", ABSENT))
        return viewed, step1.drop_vars("compartment_profiles", errors="ignore")

    found = draw(
        base.solver,
        *as_solved(fit.data, fit.step1),
        reference=None if applied is None else as_solved(applied.data, applied.step1),
        draws=draws,
        seed=seed,
        compositions=compositions,
        progress=progress,
    )
    if fit.record.model_checksum is not None:
        found.attrs["description"] += f" The errors were measured with {base.name}, the base of {fit.model}."
    return found
