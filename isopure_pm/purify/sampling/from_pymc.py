"""Draws that the user made with PyMC's own sampler, from `fit.posterior_model()` or `fit.pymc_model()`."""

import numpy as np
import xarray as xr

from isopure_pm.errors import InputError
from isopure_pm.model.compat import TUMOR
from isopure_pm.purify.sampling.diagnostics import common_and_own, diagnose
from isopure_pm.purify.sampling.drawn import Drawn
from isopure_pm.purify.state import FitState
from isopure_pm.qc.verdicts import Check

_USUAL_TARGET_ACCEPT = 0.8
_OURS = ("chain", "draw", TUMOR, "component")


def drawn_by_pymc(fit: FitState, groups: dict[str, xr.Dataset]) -> Drawn:
    """`groups` are those of what `pm.sample` returned."""
    posterior, stats = groups.get("posterior", xr.Dataset()), groups.get("sample_stats", xr.Dataset())
    if "theta" not in posterior or posterior["theta"].dims != _OURS:
        raise InputError(
            "That is not a posterior from isopure-pm. Pass what `fit.sample()` returned, whole, or what "
            "`pm.sample` returned for `fit.posterior_model()`, with `theta` among its variables."
        )
    coords = fit.data.coords
    if [list(posterior[dim].values) for dim in _OURS[2:]] != [coords["sample"], coords["component"]]:
        raise InputError("That posterior is of other tumours or components. Sample this fit's model.")
    # As `sample` does, leave out what has a value for each gene.
    variables = posterior.drop_dims("gene", errors="ignore").drop_attrs().rename({TUMOR: "sample"})
    variables = variables.assign_coords({dim: np.arange(variables.sizes[dim]) for dim in _OURS[:2]})
    purity = fit.data.components.purity(variables["theta"].values)
    all_shared_held = all("sample" in each.dims for each in variables.values())
    columns = common_and_own(purity, all_shared_held)
    checks: list[Check] = []
    figures: dict[str, float] = {}
    is_nuts = "diverging" in stats and "n_steps" in stats and len(purity) > 1
    if is_nuts:
        mixing, checks, figures = diagnose(purity, stats, fit.data, _USUAL_TARGET_ACCEPT)
        columns = columns.assign(mixing)
    chains, draws, _ = purity.shape
    return Drawn(
        variables,
        columns,
        f"Intervals are central quantiles of draws that were made with PyMC: {chains} × {draws:,} of them.",
        checks,
        figures,
        {"chains": chains, "draws": draws},
        stats[["diverging", "n_steps"]].drop_attrs().drop_vars(_OURS[:2]) if is_nuts else None,
        free=("theta",),
    )
