"""The intervals that a fit has without `sample`: the calibrated method, for purity alone."""

import logging
import time

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.model.compat import TUMOR
from isopure_pm.progress import Progress
from isopure_pm.purify.sampling.calibrated import account_of, draw_purities
from isopure_pm.purify.sampling.run import interval_columns
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty

logger = logging.getLogger(__name__)

LEVEL, DRAWS = 0.9, 1000
_KEPT_DRAWS = 200
"""Enough for the interval of each tumour's rank."""


def measure_intervals(fit: FitState, progress: Progress) -> Uncertainty | None:
    """None where they cannot be measured, which must not cost the user the fit."""
    started, seed = time.perf_counter(), fit.record.settings["seed"]
    rng, columns, kept = np.random.default_rng(seed), [], []
    known, odds = ~np.isnan(fit.data.known_purity), fit.odds_on_all_genes
    fitted = fit.data.components.purity(fit.on_all_genes(fit.step1["theta"].values))
    try:
        for rows, found in draw_purities(fit, DRAWS, seed, progress):
            purity, common = (found[name].values for name in ("purity", "common"))
            # Tumours share their random numbers, so that none depends on the others. Ranks need them apart.
            apart = (common + rng.permuted(purity - common, axis=0))[:_KEPT_DRAWS].clip(0, 1)
            purity, apart = (
                np.where(known[rows], fitted[rows], each * odds[rows] / (1 + each * (odds[rows] - 1)))
                for each in (purity, apart)
            )
            columns.append(interval_columns(purity, found[["common_sd", "own_sd"]].drop_attrs(), LEVEL))
            kept.append(apart.astype(np.float32))
    except InputError as error:
        logger.warning("This fit has no intervals. %s", error)
        return None
    labels = {TUMOR: fit.data.coords["sample"]}
    groups = {
        "intervals": xr.concat(columns, "sample").rename(sample=TUMOR).assign_coords(labels),
        "posterior": xr.Dataset({"purity": (("chain", "draw", TUMOR), np.hstack(kept)[None])}, labels),
    }
    description, diagnostics, allowances, settings = account_of(fit, found)
    settings, seconds = {"seed": seed, "draws": DRAWS} | settings, time.perf_counter() - started
    return Uncertainty(
        groups, "calibrated", LEVEL, description, [], settings, diagnostics, seconds, fit.checksum, allowances
    )
