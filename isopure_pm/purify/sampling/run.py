"""From a request to labelled draws and intervals."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.errors import InputError
from isopure_pm.inference.tissue.intervals import cancer_seen
from isopure_pm.model.compat import TUMOR, from_arviz
from isopure_pm.model.components import OF_CELLS
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.registry import ModelSource, model_of, require_current
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.sampling.request import Request, checked_level
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.qc.verdicts import warn_of_failed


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
        from isopure_pm.purify.sampling.calibrated import draw_calibrated

        drawn = draw_calibrated(fit, request, model, progress)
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
    from isopure_pm.purify.sampling.from_pymc import drawn_by_pymc

    started, fit, level = time.perf_counter(), fit.passing(), checked_level(0.9 if level is None else level)
    return _uncertainty(fit, drawn_by_pymc(fit, groups), "nuts", level, {}, started)


def _uncertainty(
    fit: FitState, drawn: Drawn, method: str, level: float, settings: dict[str, Any], started: float
) -> Uncertainty:
    warn_of_failed(drawn.checks)
    return Uncertainty(
        _groups(fit, drawn, level),
        method,
        level,
        drawn.description,
        drawn.checks,
        settings | drawn.settings,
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
    repeated += OF_CELLS * (not fit.has_cell_purity)
    posterior = posterior.assign(drawn.variables.drop_vars(repeated, errors="ignore"))

    intervals = interval_columns(np.concatenate(purity.values), drawn.columns, level)
    if "rna_per_cell" in posterior:
        posterior["rna_per_cell"] = posterior["rna_per_cell"] * fit.odds_on_all_genes
    if "cell_purity" in posterior:
        ends = np.quantile(posterior["cell_purity"], [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
        intervals = intervals.assign(cell_lower=("sample", ends[0]), cell_upper=("sample", ends[1]))
    if "cancer_seen" in fit.step1 and "kind" not in drawn.settings:
        intervals["cancer_seen"] = "sample", cancer_seen(np.concatenate(purity.values))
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
