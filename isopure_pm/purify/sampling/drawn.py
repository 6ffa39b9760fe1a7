"""What every method hands back, and the labelled draws and intervals that are made of it."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.inference.tissue.intervals import cancer_seen
from isopure_pm.model.compat import TUMOR
from isopure_pm.model.components import OF_CELLS
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import Uncertainty
from isopure_pm.qc.verdicts import Check


@dataclass(frozen=True)
class Drawn:
    variables: xr.Dataset
    """`theta` and whatever else was drawn, each beginning with the dims chain and draw."""
    columns: xr.Dataset
    """For purity.tsv: `common_sd`, `own_sd`, and any diagnostics of each sample."""
    kind: str
    description: str
    checks: list[Check] = field(default_factory=list)
    diagnostics: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    stats: xr.Dataset | None = None
    log_likelihood: xr.Dataset | None = None
    keeps_theta: bool = False
    """θ is one of the model's own unknowns, which PyMC will look for."""
    systematic_errors: dict[str, str] = field(default_factory=dict)

    def uncertainty(
        self,
        fit: FitState,
        groups: dict[str, xr.Dataset],
        method: str,
        level: float,
        settings: dict[str, Any],
        started: float,
    ) -> Uncertainty:
        """With `groups` labelled for ArviZ. `started` is a reading of `time.perf_counter`."""
        return Uncertainty(
            {name: _labelled(group, fit) for name, group in groups.items()},
            method,
            level,
            self.description,
            self.checks,
            settings | self.settings,
            self.diagnostics,
            time.perf_counter() - started,
            fit.checksum,
            self.systematic_errors,
            self.kind,
        )


def groups_of(fit: FitState, drawn: Drawn, method: str, level: float) -> dict[str, xr.Dataset]:
    theta = drawn.variables["theta"]
    composition = theta.copy(data=fit.on_all_genes(theta.values))
    purity = composition.isel(component=fit.data.components.cancer, drop=True).astype(float)
    # A known purity is the user's own number, not one that rounding has touched.
    purity.values[..., ~np.isnan(fit.data.known_purity)] = fit.purity[~np.isnan(fit.data.known_purity)]
    posterior = xr.Dataset({"purity": purity, "composition": composition.astype(np.float32)})
    repeated = [*posterior] if drawn.keeps_theta else ["theta", *posterior]
    repeated += OF_CELLS * (not fit.has_cell_purity)
    posterior = posterior.assign(drawn.variables.drop_vars(repeated, errors="ignore"))

    intervals = interval_columns(np.concatenate(purity.values), drawn.columns, level)
    if "rna_per_cell" in posterior:
        posterior["rna_per_cell"] = posterior["rna_per_cell"] * fit.odds_on_all_genes
    if "cell_purity" in posterior:
        ends = np.quantile(posterior["cell_purity"], [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
        intervals = intervals.assign(cell_lower=("sample", ends[0]), cell_upper=("sample", ends[1]))
    # The calibrated draws are of the fit's own Gaussian, whose verdict has no Monte Carlo error.
    if "cancer_seen" in fit.step1 and method != "calibrated":
        intervals["cancer_seen"] = "sample", cancer_seen(partial(np.quantile, purity.values, axis=(0, 1)))
    groups = {"posterior": posterior, "sample_stats": drawn.stats, "intervals": intervals}
    groups["log_likelihood"] = drawn.log_likelihood
    return {name: group for name, group in groups.items() if group is not None}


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


def _labelled(group: xr.Dataset, fit: FitState) -> xr.Dataset:
    labels: dict[str, Any] = {dim: range(group.sizes.get(dim, 0)) for dim in ("chain", "draw")}
    labels |= {dim: fit.data.coords[dim] for dim in ("sample", "component")}
    group = group.assign_coords({dim: values for dim, values in labels.items() if dim in group.dims})
    return group.rename(sample=TUMOR) if "sample" in group.dims else group
