"""`fit`: from tumours and normals to a checked result."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from isopure_pm.arrays import Floats
from isopure_pm.data import load_cohort
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.checks import Check, solution
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.checks.suites import Evidence
from isopure_pm.purify.chunks import HERE, Workplace, solve_tumors
from isopure_pm.purify.compartment_input import CompartmentInput
from isopure_pm.purify.inputs import TumorInput, by_measure
from isopure_pm.purify.large_cohorts import core_of, extended, shared_by_all
from isopure_pm.purify.own_compartments import UndeclaredCompartments
from isopure_pm.purify.recording import Run
from isopure_pm.purify.registry import AUTO, ModelSource, find_model
from isopure_pm.purify.screening.cohort import screen_cohort
from isopure_pm.purify.solving import Steps
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.state import FitState
from isopure_pm.runtime import spill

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
    place: Workplace = HERE,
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

    with place.spilling(spec.separable and steps.is_built_in), run.timed("read"):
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
        of_rna, of_cells = by_measure(known, spec, run.note)
        data = ModelData.from_frames(
            read.tumors, read.normals, read.origins, of_rna, read.sample_table, of_cells
        )
        run.keep_input(read, given, known)
        del read
        options = {**(options or {}), **compartments.read(data.genes, run)}
    if len(data.genes) < _FEWEST_GENES:
        raise InputError(
            f"Only {len(data.genes)} genes are shared; purification needs at least {_FEWEST_GENES}."
        )

    preparation, reason = Preparation(run.settings, options, run.note), f"Model: {spec.name}."
    in_chunks, large = spec.separable and steps.is_built_in, spill.is_mapped(data.tumors)
    with spill.spilling(place.folder) if in_chunks else nullcontext():
        steps, seen, checks = _fit_together(core_of(data) if large else data, steps, run, preparation)
        if large:
            seen, checks = extended(seen, checks, data, steps, run, preparation, place)
        elif in_chunks and place.shares_out:
            with run.timed("solve"):
                step1, step2 = solve_tumors(steps, seen.data, shared_by_all(seen), place)
            seen = replace(seen, step1=step1, step2=step2)
        del data
        fit = run.finish(steps, reason, seen.data, seen.step1, seen.step2, checks)
        return run.divided(fit, steps, preparation.prepared)


def _fit_together(
    data: ModelData, steps: Steps, run: Run, preparation: Preparation
) -> tuple[Steps, Evidence, list[Check]]:
    spec = steps.spec
    with run.timed("check"):
        data, yardstick = screen_cohort(data, spec, preparation, run.findings)

    with run.timed("solve"):
        logger.info("Model: %s.", spec.name)
        steps.import_pymc_meanwhile()
        try:
            step1 = steps.first(data)
        except UndeclaredCompartments as found:
            data = found.data
            step1 = steps.first(data)
        step2 = steps.second(data, step1)

    if steps.is_built_in and spec.with_posterior is not None:
        # Only now, as PyMC was being imported meanwhile.
        with run.timed("verify"):
            run.confirmed = steps.confirm(data, step1)
        if run.confirmed is None:
            run.note(
                "The declared model did not confirm the tuned solver, so the general engine finished step 1."
            )
            with run.timed("solve"):
                steps = replace(steps, finishing=True)
                step1 = steps.first(data)
                step2 = steps.second(data, step1)

    if data.origin_panel is not None and "omega" not in step1:
        step1 = step1.assign(omega=("origin", _origin_weights(data, step1)))
        run.note(f"{spec.name} has no ω of its own, so ω is equation 8's for the fitted m.")
    with run.timed("check"):
        steps.progress("Checking the result", 0, None)
        view = PanelView(data)
        step1 = solution.with_misfit(data, view, step1).assign(yardstick.to_dataset())
        seen = Evidence(data, view, step1, step2)
        checks = [check for suite in spec.checks for check in suite(seen)]
    return steps, seen, checks


def _origin_weights(data: ModelData, step1: xr.Dataset) -> Floats:
    from isopure_pm.inference.published.hyper import best_omega

    origins = data.origin_shares
    log_m = np.log(np.maximum(step1["m"].values, origins.min()))
    return best_omega(log_m, origins, 1 / origins.min(), np.full(len(origins), 1 / len(origins)))
