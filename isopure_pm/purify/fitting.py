"""`fit`: from tumours and normals to a checked result."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.api.fit import Fit, ModelSource
from isopure_pm.arrays import Floats
from isopure_pm.data import load_cohort, read_purity
from isopure_pm.data.samples.estimates import read_estimates
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.checks import Check, cohort, solution
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.recording import Run, purity_checksum
from isopure_pm.purify.registry import find_method
from isopure_pm.purify.solving import Steps

logger = logging.getLogger(__name__)

_FEWEST_GENES = 20


def fit(
    tumors: Any,
    normals: Any = None,
    *,
    model: ModelSource = "auto",
    input_scale: str = "linear",
    purity: Any = None,
    purity_column: str | None = None,
    estimates: Any = None,
    estimates_column: str | None = None,
    origins: Any = None,
    sample_sheet: Any = None,
    normal_column: str | None = None,
    normal_value: str | None = None,
    solver: str = "tuned",
    seed: int = 0,
    restarts: int = 1,
    progress: Progress = silent,
) -> Fit:
    """Estimate each tumour's purity and its own cancer profile.

    Args:
        tumors, normals: paths, DataFrames or arrays (genes × samples), or AnnData.
        model: "auto", "isopure", "evenprior", "robust", a model file, or a `Variant`.
        input_scale: "linear", "log2" or "log2p1".
        purity: known purities, for some tumours or all: a table, a Series or a dict.
        estimates: your own estimates of purity, in the same forms. Only the report uses them.
        origins: candidate tissues of origin, which take the normals' place in m's prior.
        sample_sheet: columns about the samples. Without `normals`, it marks the normals among `tumors`.
        solver: "general" solves a built-in model through PyTensor's gradients, not its tuned solver.
        restarts: the number of starts for step 1; all but the first are random.
    """
    if solver not in ("tuned", "general") or restarts < 1 or seed < 0:
        raise InputError("`solver` must be tuned or general, `restarts` at least 1, and `seed` not negative.")
    automatic = isinstance(model, str) and model.lower() == "auto"
    steps = Steps(
        find_method("isopure" if automatic else model), progress, seed, restarts, solver == "general"
    )
    asked = "auto" if automatic else steps.method.name
    run = Run({"model": asked, "input_scale": input_scale, "seed": seed, "restarts": restarts})

    with run.timed("read"):
        progress("Reading", 0, None)
        read = load_cohort(
            tumors,
            normals,
            sample_sheet=sample_sheet,
            normal_column=normal_column,
            normal_value=normal_value,
            origins=origins,
            input_scale=input_scale,
        )
        known = None if purity is None else read_purity(purity, read.tumors.columns, column=purity_column)
        data = ModelData.from_frames(read.tumors, read.normals, read.origins, known, read.sample_table)
        run.estimates = read_estimates(estimates, data.samples, estimates_column)
        run.note(*read.notes)
        run.checksums, run.unmatched = read.checksums | purity_checksum(known), read.unmatched
        del read
    if len(data.genes) < _FEWEST_GENES:
        raise InputError(
            f"Only {len(data.genes)} genes are shared; purification needs at least {_FEWEST_GENES}."
        )

    with run.timed("check"):
        progress("Comparing tumours with normals", 0, None)
        view = PanelView(data)
        if automatic:
            cohort.require_determined(data, view)
        checks = cohort.check_cohort(data, view)
        spread_out = cohort.counts_spread_out(data)

    with run.timed("solve"):
        if automatic:
            steps, step1, reason = _choose(steps, data, [*checks, spread_out])
        else:
            step1, reason = steps.first(data), f"Model: {asked}, as asked."
        logger.info("%s", reason)
        step2 = steps.second(data, step1)

    if data.origin_panel is not None and "omega" not in step1:
        step1 = step1.assign(omega=("origin", _origin_weights(data, step1)))
        run.note(f"{steps.method.name} has no ω of its own, so ω is equation 8's for the fitted m.")
    if steps.method.name in ("isopure", "evenprior"):
        checks.append(spread_out)
    step1 = solution.with_misfit(view, step1)
    checks += [solution.purity_within_bounds(data, step1), solution.samples_fit(data, step1)]
    return run.finish(steps, reason, data, step1, step2, checks)


def _origin_weights(data: ModelData, step1: xr.Dataset) -> Floats:
    from isopure_pm.inference.published.hyper import best_omega

    origins = data.origin_shares
    log_m = np.log(np.maximum(step1["m"].values, origins.min()))
    return best_omega(log_m, origins, 1 / origins.min(), np.full(len(origins), 1 / len(origins)))


def _choose(published: Steps, data: ModelData, checks: list[Check]) -> tuple[Steps, xr.Dataset, str]:
    """The published model if it passes its own checks, else the robust one; with its step 1, and why."""
    by_name = {check.name: check for check in checks}
    if not by_name["counts_spread_out"].passed:
        because = "a few highly expressed genes would decide the published model's answer"
    elif not by_name["enough_tumors"].passed:
        because = "there are too few tumours for the published model to fix the scale of purity"
    elif not solution.purity_within_bounds(data, step1 := published.first(data)).passed:
        because = "the published model pinned a purity at its bound of 1"
    elif not solution.normals_near_zero(data, step1, by_name["told_from_normals"].samples):
        because = "the published model found cancer in samples that cannot be told from normals"
    else:
        return published, step1, "Model: isopure, because the published model passes its own checks here."
    robust = replace(published, method=find_method("robust"))
    return robust, robust.first(data), f"Model: robust, because {because}."
