"""The two ways to a fit's `Uncertainty`: our `sample`, and draws that the user made with PyMC."""

import logging
import time
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.model.compat import TUMOR, from_arviz
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.registry import ModelSource, model_of, require_current
from isopure_pm.purify.sampling.calibrated import draw_calibrated
from isopure_pm.purify.sampling.diagnostics import common_and_own, diagnose
from isopure_pm.purify.sampling.drawn import Drawn, groups_of
from isopure_pm.purify.sampling.request import NUTS_DEFAULTS, Request, checked_level
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import POSTERIOR, Uncertainty
from isopure_pm.qc.verdicts import Check, warn_of_failed

logger = logging.getLogger(__name__)

_THETA_DIMS = ("chain", "draw", TUMOR, "component")


def sample(
    fit: FitState,
    method: str = "calibrated",
    *,
    level: float = 0.9,
    seed: int = 0,
    draws: int | None = None,
    model: ModelSource | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Uncertainty:
    """`Fit.sample` describes the arguments."""
    require_current(fit)
    started, fit = time.perf_counter(), fit.passing()
    request = Request.checked(fit.data, method, level, seed, draws, **options)
    if request.method != "calibrated":
        from isopure_pm.purify.sampling.posterior import draw_posterior

        drawn = draw_posterior(fit, request, model_of(fit, model), progress)
    else:
        if fit.record.model_checksum is None:
            model_of(fit, model)  # refuses the name of another model
        elif model is not None:
            logger.info("The calibrated method does not run a model file; NUTS and Laplace's method do.")
        drawn = draw_calibrated(fit, request.draws, request.seed, progress)
    settings = {"seed": request.seed, "draws": request.draws} | request.nuts
    return _uncertainty(fit, drawn, request.method, request.level, settings, started)


def uncertainty_of(fit: FitState, posterior: Any, level: float | None) -> Uncertainty:
    """`Fit.with_posterior` describes the arguments."""
    groups = from_arviz(posterior)
    ours = posterior if isinstance(posterior, Uncertainty) else Uncertainty.from_arviz(groups)
    if ours is not None:
        if level not in (None, ours.level):
            raise InputError(
                f"These draws have {ours.level:.0%} intervals. Give `level` to `sample` instead."
            )
        return ours
    started, fit, level = time.perf_counter(), fit.passing(), checked_level(0.9 if level is None else level)
    return _uncertainty(fit, _drawn_by_pymc(fit, groups), "nuts", level, {}, started)


def _uncertainty(
    fit: FitState, drawn: Drawn, method: str, level: float, settings: dict[str, Any], started: float
) -> Uncertainty:
    warn_of_failed(drawn.checks)
    return drawn.uncertainty(fit, groups_of(fit, drawn, method, level), method, level, settings, started)


def _drawn_by_pymc(fit: FitState, groups: dict[str, xr.Dataset]) -> Drawn:
    """`groups` are those of what `pm.sample` returned."""
    posterior, stats = groups.get("posterior", xr.Dataset()), groups.get("sample_stats", xr.Dataset())
    if "theta" not in posterior or posterior["theta"].dims != _THETA_DIMS:
        raise InputError(
            "That is not a posterior from isopure-pm. Pass what `fit.sample()` returned, whole, or what "
            "`pm.sample` returned for `fit.posterior_model()`, with `theta` among its variables."
        )
    coords = fit.data.coords
    if [list(posterior[dim].values) for dim in _THETA_DIMS[2:]] != [coords["sample"], coords["component"]]:
        raise InputError("That posterior is of other tumours or components. Sample this fit's model.")
    # As `sample` does, leave out what has a value for each gene.
    variables = posterior.drop_dims("gene", errors="ignore").drop_attrs().rename({TUMOR: "sample"})
    variables = variables.assign_coords({dim: np.arange(variables.sizes[dim]) for dim in _THETA_DIMS[:2]})
    purity = fit.data.components.purity(variables["theta"].values)
    columns = common_and_own(purity, variables)
    checks: list[Check] = []
    figures: dict[str, float] = {}
    is_nuts = "diverging" in stats and "n_steps" in stats and len(purity) > 1
    if is_nuts:
        mixing, checks, figures = diagnose(purity, stats, fit.data, NUTS_DEFAULTS["target_accept"])
        columns = columns.assign(mixing)
    chains, draws, _ = purity.shape
    return Drawn(
        variables,
        columns,
        POSTERIOR,
        f"Intervals are central quantiles of draws that were made with PyMC: {chains} × {draws:,} of them.",
        checks,
        figures,
        {"chains": chains, "draws": draws},
        stats[["diverging", "n_steps"]].drop_attrs().drop_vars(_THETA_DIMS[:2]) if is_nuts else None,
        keeps_theta=True,
    )
