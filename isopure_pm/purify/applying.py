"""`apply`: new tumours against a fit's reference, with nothing refitted."""

from typing import Any

from isopure_pm.api.fit import Fit, ModelSource
from isopure_pm.data import align_to_reference, read_purity, read_sample_table
from isopure_pm.data.limits import check_size
from isopure_pm.data.samples.estimates import read_estimates
from isopure_pm.progress import Progress
from isopure_pm.purify.checks import cohort, solution
from isopure_pm.purify.checks.distances import PanelView, unexplained
from isopure_pm.purify.recording import Run, purity_checksum
from isopure_pm.purify.solving import Steps


def apply(
    fit: Fit,
    tumors: Any,
    input_scale: str,
    purity: Any,
    purity_column: str | None,
    estimates: Any,
    estimates_column: str | None,
    sample_sheet: Any,
    model: ModelSource | None,
    progress: Progress,
) -> Fit:
    steps = Steps(fit.resolve_method(model), progress, fit.record.settings["seed"])
    reference = fit.reference
    run = Run(fit.record.settings | {"input_scale": input_scale, "applied": True})

    with run.timed("read"):
        progress("Reading", 0, None)
        read = align_to_reference(tumors, reference.data.genes, input_scale=input_scale)
        check_size(*read.tumors.shape, beside=fit.data.tumors.nbytes + fit.step2.nbytes)
        samples = read.tumors.columns
        known = None if purity is None else read_purity(purity, samples, column=purity_column)
        sheet = None if sample_sheet is None else read_sample_table(sample_sheet, samples=samples)
        data = reference.model_data(read.tumors, known, sheet)
        run.estimates = read_estimates(estimates, samples, estimates_column)
        run.note(*read.notes)
        run.checksums, run.unmatched = read.checksums | purity_checksum(known), read.unmatched
        del read

    with run.timed("solve"):
        step1, step2 = steps.for_new_tumors(data, *reference.shared(data.genes))

    with run.timed("check"):
        # The reference chooses the genes, so that a tumour's checks do not depend on the others either.
        view = PanelView(data, reference.step1["checked"].values[reference.positions(data.genes)])
        step1 = solution.with_misfit(view, step1)
        toward_cancer = unexplained(step1["m"].values[view.genes], view.normals)
        checks = [cohort.told_from_normals(data, view, toward_cancer), solution.samples_fit(data, step1)]
        checks.append(fit.checks.get("sound_reference") or solution.sound_reference(fit.record.checks))

    reason = f"Model: {steps.method.name}, applied from a saved fit."
    return run.finish(steps, reason, data, step1, step2, checks, reference)
