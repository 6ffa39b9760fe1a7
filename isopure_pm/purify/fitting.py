"""`fit`: from tumours and normals to a checked result."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.data import load_cohort
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.checks import solution
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.checks.suites import Evidence
from isopure_pm.purify.compartment_input import CompartmentInput
from isopure_pm.purify.inputs import TumorInput
from isopure_pm.purify.own_compartments import UndeclaredCompartments
from isopure_pm.purify.recording import Run
from isopure_pm.purify.registry import AUTO, ModelSource, find_model
from isopure_pm.purify.screening.cohort import screen_cohort
from isopure_pm.purify.solving import Steps
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.state import FitState

logger = logging.getLogger(__name__)

_FEWEST_GENES = 20


def purify_cohort(
    given: TumorInput,
    normals: Any = None,
    *,
    model: ModelSource = AUTO,
    no_normals: bool = False,
    origins: Any = None,
    normal_column: str | None = None,
    normal_value: str | None = None,
    solver: str = "tuned",
    seed: int = 0,
    restarts: int = 1,
    compartments: CompartmentInput | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> FitState:
    """`isopure_pm.fit` describes the arguments. `options` are for the model's `prepare`."""
    if solver not in ("tuned", "general") or restarts < 1 or seed < 0:
        raise InputError("`solver` must be tuned or general, `restarts` at least 1, and `seed` not negative.")
    spec = find_model(model)
    if no_normals and spec.needs_normals:
        raise InputError(f"The model {spec.name} needs normals. Give some, or leave --model out.")
    compartments = compartments or CompartmentInput()
    compartments.check(spec)
    steps = Steps(spec, progress, seed, restarts, general=solver == "general")
    run = Run({"model": spec.name, "input_scale": given.input_scale, "seed": seed, "restarts": restarts})
    run.screen(given)

    with run.timed("read"):
        progress("Reading", 0, None)
        read = load_cohort(
            given.tumors,
            normals,
            sample_sheet=given.sample_sheet,
            normal_column=normal_column,
            normal_value=normal_value,
            no_normals=no_normals,
            origins=origins,
            input_scale=given.input_scale,
        )
        known = given.known_purity(read.tumors.columns)
        data = ModelData.from_frames(read.tumors, read.normals, read.origins, known, read.sample_table)
        run.keep_input(read, given, known)
        del read
        options = {**(options or {}), **compartments.read(data.genes, run)}
    if len(data.genes) < _FEWEST_GENES:
        raise InputError(
            f"Only {len(data.genes)} genes are shared; purification needs at least {_FEWEST_GENES}."
        )

    with run.timed("check"):
        preparation = Preparation(run.settings, options, run.note)
        data, yardstick = screen_cohort(data, spec, preparation, run.findings)

    with run.timed("solve"):
        reason = f"Model: {spec.name}."
        logger.info("%s", reason)
        try:
            step1 = steps.first(data)
        except UndeclaredCompartments as found:
            data = found.data
            step1 = steps.first(data)
        step2 = steps.second(data, step1)

    if data.origin_panel is not None and "omega" not in step1:
        step1 = step1.assign(omega=("origin", _origin_weights(data, step1)))
        run.note(f"{spec.name} has no ω of its own, so ω is equation 8's for the fitted m.")
    with run.timed("check"):
        progress("Checking the result", 0, None)
        view = PanelView(data)
        step1 = solution.with_misfit(data, view, step1).assign(yardstick.to_dataset())
        seen = Evidence(data, view, step1, step2)
        checks = [check for suite in spec.checks for check in suite(seen)]
    return run.finish(steps, reason, data, step1, step2, checks)


def _origin_weights(data: ModelData, step1: xr.Dataset) -> Floats:
    from isopure_pm.inference.published.hyper import best_omega

    origins = data.origin_shares
    log_m = np.log(np.maximum(step1["m"].values, origins.min()))
    return best_omega(log_m, origins, 1 / origins.min(), np.full(len(origins), 1 / len(origins)))
