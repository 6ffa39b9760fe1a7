"""From a request to labelled draws and intervals."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.model.compat import TUMOR
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.checks.check import warn_of_failed
from isopure_pm.purify.registry import ModelSource, model_of
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.sampling.request import Request
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty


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
    started, fit = time.perf_counter(), fit.passing()
    request = Request.checked(fit.data, method, level, seed, draws, **options)
    if request.method != "calibrated":
        from isopure_pm.purify.sampling.posterior import draw_posterior

        drawn = draw_posterior(fit, request, model_of(fit, model), progress)
    else:
        from isopure_pm.purify.sampling.calibrated import draw_calibrated

        drawn = draw_calibrated(fit, request, model, progress)
    warn_of_failed(drawn.checks)
    return Uncertainty(
        _groups(fit, drawn, request.level),
        request.method,
        request.level,
        drawn.description,
        drawn.checks,
        {"seed": request.seed, "draws": request.draws} | request.nuts | drawn.settings,
        drawn.diagnostics,
        time.perf_counter() - started,
        fit.checksum,
        drawn.allowances,
    )


def _groups(fit: FitState, drawn: Drawn, level: float) -> dict[str, xr.Dataset]:
    theta = drawn.variables["theta"]
    composition = theta.copy(data=fit.on_all_genes(theta.values))
    purity = composition.isel(component=fit.data.components.cancer, drop=True).astype(float)
    # A known purity is the user's own number, not one that rounding has touched.
    purity.values[..., ~np.isnan(fit.data.known_purity)] = fit.purity[~np.isnan(fit.data.known_purity)]
    posterior = xr.Dataset({"purity": purity, "composition": composition.astype(np.float32)})
    repeated = [*posterior] if "theta" in drawn.free else ["theta", *posterior]
    posterior = posterior.assign(drawn.variables.drop_vars(repeated, errors="ignore"))

    intervals = interval_columns(np.concatenate(purity.values), drawn.columns, level)
    labels = fit.data.coords | {dim: range(theta.sizes[dim]) for dim in ("chain", "draw")}
    labels = {dim: labels[dim] for dim in ("chain", "draw", "sample", "component")}
    groups = {"posterior": posterior, "sample_stats": drawn.stats, "intervals": intervals}
    groups["log_likelihood"] = drawn.log_likelihood
    return {name: _labelled(group, labels) for name, group in groups.items() if group is not None}


def interval_columns(purity: Floats, columns: xr.Dataset, level: float) -> xr.Dataset:
    """From draw × sample, and `columns` with each sample's `common_sd` and `own_sd`."""
    quantiles = np.quantile(purity, [(1 - level) / 2, (1 + level) / 2, 0.5], axis=0)
    intervals = xr.Dataset(
        {n: ("sample", q) for n, q in zip(("lower", "upper", "median"), quantiles, strict=True)}
    )
    common, own = columns["common_sd"], columns["own_sd"]
    variance = common**2 + own**2
    share = common**2 / variance.where(variance > 0)
    return intervals.assign(common_sd=common, own_sd=own, common_share=share).assign(columns)


def _labelled(group: xr.Dataset, labels: Mapping[str, Sequence[object]]) -> xr.Dataset:
    group = group.assign_coords({dim: values for dim, values in labels.items() if dim in group.dims})
    return group.rename(sample=TUMOR) if "sample" in group.dims else group
