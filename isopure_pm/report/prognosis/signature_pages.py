"""The pages of `signature train` and `signature test`."""

from dataclasses import asdict

import pandas as pd

from isopure_pm.prognosis import Evaluation, Outcomes, Signature
from isopure_pm.prognosis.leaving_out import leave_out
from isopure_pm.report.page import render
from isopure_pm.report.prognosis import survival_plots as plots

_MOST_PANELS = 12


def training_page(signature: Signature, outcomes: Outcomes) -> str:
    return render(
        "signature_training.html",
        signature=signature,
        dropped=leave_out(outcomes, signature.screening.withheld).dropped,
        curve=None if signature.curve is None else plots.plot_cross_validation(signature),
        coefficients=None if signature.empty else plots.plot_coefficients(signature),
    )


def evaluation_page(signature: Signature, evaluation: Evaluation) -> str:
    everyone = pd.DataFrame([asdict(evaluation.overall)], ["all patients"])
    figures = pd.DataFrame(everyone.to_dict("records") + evaluation.subgroups.to_dict("records"))
    figures.index = pd.Index([*everyone.index, *evaluation.subgroups.index], name="patients in")
    estimated = evaluation.subgroups.dropna(subset="hazard_ratio")
    largest = estimated["patients"].astype(int).nlargest(_MOST_PANELS).index
    shown = [name for name in estimated.index if name in largest]
    has_curves = not signature.empty and evaluation.overall.patients > 1
    return render(
        "signature_test.html",
        signature=signature,
        evaluation=evaluation,
        result=evaluation.overall,
        figures=figures,
        scores=evaluation.scores.table.join(evaluation.outcomes.patients.astype({"event": "Int64"})),
        curves=plots.plot_survival(evaluation) if has_curves else None,
        forest=plots.plot_hazard_ratios(figures) if shown else None,
        subgroup_curves=plots.plot_subgroup_survival(evaluation, shown) if shown else None,
    )
