"""`apply`: new tumours against a fit's reference, with nothing refitted."""

from collections.abc import Mapping
from typing import Any

from isopure_pm.data import align_to_reference, read_sample_table
from isopure_pm.data.limits import check_fit_size
from isopure_pm.progress import Progress, silent
from isopure_pm.purify.checks import solution
from isopure_pm.purify.checks.distances import PanelView
from isopure_pm.purify.checks.suites import Evidence
from isopure_pm.purify.chunks import HERE, Workplace, solve_tumors
from isopure_pm.purify.inputs import TumorInput, by_measure
from isopure_pm.purify.recording import Run
from isopure_pm.purify.refitting import REFITTED, refitted
from isopure_pm.purify.registry import ModelSource, model_of
from isopure_pm.purify.screening.lineage import sound_lineage
from isopure_pm.purify.screening.samples import sound_new_tumors
from isopure_pm.purify.solving import FINISHED, Steps
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.state import FitState
from isopure_pm.runtime import spill


def purify_new_tumors(
    fit: FitState,
    given: TumorInput,
    *,
    model: ModelSource | None = None,
    options: Mapping[str, Any] | None = None,
    place: Workplace = HERE,
    progress: Progress = silent,
) -> FitState:
    """`Fit.apply` describes the arguments. `options` are for the model's `prepare`."""
    run = Run(fit.record.settings | {"input_scale": given.input_scale, "applied": True})
    if fit.is_outdated:
        run.note(REFITTED)
        fit = refitted(fit, model, progress)
    steps = Steps(
        model_of(fit, model), progress, run.settings["seed"], finishing=fit.record.solver == FINISHED
    )
    with place.spilling(steps.is_built_in):
        return _purify(fit, given, steps, run, options or {}, place)


def _purify(
    fit: FitState, given: TumorInput, steps: Steps, run: Run, options: Mapping[str, Any], place: Workplace
) -> FitState:
    reference = fit.reference
    run.screen(given)

    with run.timed("read"):
        steps.progress("Reading", 0, None)
        read = align_to_reference(given.tumors, reference.data.genes, input_scale=given.input_scale)
        held = 0 if spill.is_mapped(fit.data.tumors) else fit.data.tumors.nbytes + fit.step2.nbytes
        check_fit_size(*read.tumors.shape, beside=held)
        samples = read.tumors.columns
        known = given.known_purity(samples)
        sheet = None if given.sample_sheet is None else read_sample_table(given.sample_sheet, samples=samples)
        data = reference.model_data(read.tumors, *by_measure(known, steps.spec, run.note), sheet)
        run.keep_input(read, given, known)
        del read

    with run.timed("check"):
        data = sound_new_tumors(data, reference, None if fit.applied_to else fit.data, run.findings)

    with run.timed("solve"):
        data = steps.spec.prepare(data, Preparation(run.settings, options, run.note, reference.data))
        data = sound_lineage(data, run.findings, as_cohort=False)
        step1, step2 = solve_tumors(steps, data, reference.shared(data.genes), place)

    with run.timed("check"):
        seen = Evidence(data, PanelView(data, step1["checked"].values), step1, step2)
        checks = [check for suite in steps.spec.applied_checks for check in suite(seen)]
        doubts = solution.sound_reference(fit.record.checks, ignored=fit.checks_ignored)
        checks.append(fit.checks.get("sound_reference", doubts))

    reason = f"Model: {steps.spec.name}, applied from a saved fit."
    applied = run.finish(steps, reason, data, step1, step2, checks, reference)
    return applied if fit.division is None else run.divided(applied, steps, {}, fit.division)
