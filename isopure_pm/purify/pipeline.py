"""The one way from tumours to a result. `fit`, `apply`, `Purifier` and a large cohort all take it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from isopure_pm.arrays import Floats, Ints, evenly_spaced
from isopure_pm.inference.published.hyper import best_omega
from isopure_pm.model.data import ModelData
from isopure_pm.progress import Progress, silent
from isopure_pm.purify import verifying
from isopure_pm.purify.chunks import HERE, Workplace, solve_tumors
from isopure_pm.purify.reading import read_input
from isopure_pm.purify.run import Run
from isopure_pm.purify.sampling.calibrated import measure_intervals
from isopure_pm.purify.settings import Settings
from isopure_pm.purify.state import FitState
from isopure_pm.purify.uncertainty import DefaultIntervals
from isopure_pm.qc.cohort import check_input, check_prepared
from isopure_pm.qc.lineage import check_lineage
from isopure_pm.qc.samples import check_new_tumors
from isopure_pm.qc.solution import Evidence, Suite, sound_reference, with_misfit
from isopure_pm.qc.verdicts import warn_of_failed
from isopure_pm.runtime import spill
from isopure_pm.runtime.threads import one_blas_thread

CORE_TUMORS, CORE_CELLS = 200, 10_000_000
"""A large cohort's core has at least this many tumours, and more while they stay within so many values."""
_REFITTED = (
    "The reference was fitted with an earlier tissue model, so it was fitted again from the input that it "
    "holds. To do that only once, fit it anew and save it."
)


def purify(
    settings: Settings, saved: FitState | None = None, place: Workplace = HERE, progress: Progress = silent
) -> FitState:
    """`fit`; or, with a `saved` fit, `apply`."""
    run = Run(settings, saved, progress)
    if saved is not None and saved.is_outdated:
        run.note(_REFITTED)
        run.saved = _refitted(saved, settings.model, progress)
    with one_blas_thread(), place.spilling(run.works_in_chunks):
        data = read_input(run)
        large = run.works_in_chunks and spill.is_mapped(data.tumors)
        if run.saved is None:
            core = quality_control(run, core_of(data) if large else data)
            fit = fit_reference(run, core)
        else:
            fit = run.saved
        if large or run.saved is not None:
            fit = apply_reference(run, fit, data, place)
        fit = divide_into_cell_types(run, fit)
        fit = verify(run, fit)
    return replace(fit, default_intervals=DefaultIntervals(measure_intervals) if settings.intervals else None)


def core_of(data: ModelData) -> ModelData:
    """The tumours of a cohort that is too large for memory, from which all that they share is estimated.

    Known purities set the scale for all, so those tumours get up to half of the places.
    """
    size = min(max(CORE_TUMORS, CORE_CELLS // len(data.genes)), len(data.tumors))
    order = data.own_order()
    known = evenly_spaced(order[data.is_aided[order]], size // 2)
    return data.subset(np.sort([*known, *evenly_spaced(order[~np.isin(order, known)], size - known.size)]))


def quality_control(run: Run, data: ModelData) -> ModelData:
    """Refuse what can give no right answer, leave out junk, and give the rest the model's compartments."""
    model = run.steps.model
    with run.timed("check", "Checking the input"):
        data, run.qc_reference = check_input(data, run.checks, mends=model.mends)
        run.note(*(check.sentence for check in run.checks.by_name.values() if check.passed and check.samples))
        data = model.prepare(data, run.preparation)
        check_prepared(data, run.checks, needs_normals=model.needs_normals)
    return data


def fit_reference(run: Run, data: ModelData) -> FitState:
    """Solve these tumours together, for what they share and for their own results."""
    model = run.steps.model
    with run.timed("solve"):
        run.steps.import_pymc_meanwhile()
        data, step1 = run.steps.first(data)
        if not (kept := check_lineage(data, step1, run.checks)).all():
            # They must have no say in what the others share.
            data, step1 = run.steps.first(data.subset(np.flatnonzero(kept)))
        step2 = run.steps.second(data, step1)

    with run.timed("verify", "Checking against the PyMC model"):
        finished = verifying.confirms(run.steps, data, step1, run.optimality)
    if not finished:
        run.note(
            "The declared model did not confirm the tuned solver, so the general engine finished step 1."
        )
        with run.timed("solve"):
            run.steps = replace(run.steps, finishing=True)
            data, step1 = run.steps.first(data)
            step2 = run.steps.second(data, step1)
    with run.timed("verify"):
        # Only these tumours can tell, as the genes' levels were fitted to them.
        verifying.assess_gene_levels(run.steps, data, step1, step2, run.optimality)

    if data.origin_panel is not None and "omega" not in step1:
        step1 = step1.assign(omega=("origin", _origin_weights(data, step1)))
        run.note(f"{model.name} has no ω of its own, so ω is equation 8's for the fitted m.")
    with run.timed("check", "Checking the result"):
        step1 = with_misfit(data, step1).assign(run.qc_reference.to_dataset())
        return _checked(run, Evidence(data, step1, step2), model.checks)


def apply_reference(run: Run, fitted: FitState, data: ModelData, place: Workplace) -> FitState:
    """Check and solve each tumour by itself, against what another fit's tumours share."""
    reference, model = fitted.reference, run.steps.model
    if run.saved is None:
        run.note(
            f"What the {len(data.samples):,} tumours share was estimated from {len(fitted.data.samples):,} "
            "of them, and each was then solved by itself."
        )
        run.optimality.pop("step1", None)
    with run.timed("check", "Checking each tumour"):
        data = check_new_tumors(reference.adopt(data), fitted.qc_reference(data.genes), run.checks)
        data = model.prepare(data, replace(run.preparation, reference=reference.data))
    with run.timed("solve"):
        step1, step2 = solve_tumors(run.steps, data, reference.shared(data.genes), place)
    with run.timed("check", "Checking the result"):
        if not (kept := check_lineage(data, step1, run.checks, as_cohort=run.saved is None)).all():
            rows = np.flatnonzero(kept)
            data, step1, step2 = data.subset(rows), step1.isel(sample=rows), _on_rows(step2, rows)
        if run.saved is not None:
            doubts = sound_reference(fitted.record.checks, ignored=fitted.checks_ignored)
            run.checks.add(fitted.checks.get("sound_reference", doubts))
        return _checked(run, Evidence(data, step1, step2), model.applied_checks)


def divide_into_cell_types(run: Run, fit: FitState) -> FitState:
    divide, earlier = run.steps.model.divide, run.saved.division if run.saved else None
    if divide is None or not len(fit.data.compartments) or (run.saved and earlier is None):
        return fit
    with run.timed("solve", "Cell types"):
        composition = fit.passing().composition.to_numpy()
        return replace(fit, division=divide(fit.data, fit.step1, composition, run.preparation, earlier))


def verify(run: Run, fit: FitState) -> FitState:
    """Add the verdict `converged`, which completes the record."""
    with run.timed("verify"):
        run.checks.add(verifying.converged(run.steps, fit, run.optimality))
    warn_of_failed(run.checks.by_name.values())
    return replace(fit, record=run.record(fit.data))


def _checked(run: Run, seen: Evidence, suites: tuple[Suite, ...]) -> FitState:
    run.checks.add(*(check for suite in suites for check in suite(seen)))
    return run.result(seen.data, seen.step1, seen.step2)


def _origin_weights(data: ModelData, step1: xr.Dataset) -> Floats:
    origins = data.origin_shares
    log_m = np.log(np.maximum(step1["m"].values, origins.min()))
    return best_omega(log_m, origins, 1 / origins.min(), np.full(len(origins), 1 / len(origins)))


def _on_rows(step: xr.Dataset, rows: Ints) -> xr.Dataset:
    """`step.isel(sample=rows)`, with what is on disk staying there."""
    large = {name: values for name, values in step.items() if spill.is_mapped(values.values)}
    taken = {name: (values.dims, spill.take_rows(values.values, rows)) for name, values in large.items()}
    return step.drop_vars(list(large)).isel(sample=rows).assign(taken)


def _refitted(fit: FitState, model: object, progress: Progress) -> FitState:
    """A stored fit of an earlier tissue model, fitted again from the input that it holds.

    That input has been checked once, so nothing is refused now, and what fails is recorded.
    """
    fit, data, recorded = fit.passing(), fit.data, fit.record.settings
    types = pd.DataFrame(data.compartment_profiles, data.compartments, data.genes, dtype=float).T
    known = pd.Series(data.known_purity, data.samples, name="share of RNA").dropna()
    settings = Settings(
        tumors=fit.tumors,
        normals=fit.normals if len(data.panel) else None,
        no_normals=not len(data.panel),
        model=model,
        purity=known if len(known) else None,
        sample_sheet=None if data.sample_table.columns.empty else data.sample_table,
        cell_types=types if "cell_types" in recorded else None,
        cancer_lineage=recorded.get("cancer_lineage"),
        seed=recorded["seed"],
        ignore_checks=True,
        intervals=False,
    )
    return purify(settings, progress=progress)
