"""The pages of `compare survival`, `compare class` and `compare purity`."""

import pandas as pd

from isopure_pm.data.screening.findings import Screening
from isopure_pm.prognosis import Agreement, ClassComparison, SurvivalComparison
from isopure_pm.prognosis.learning_curve import summarize_curve
from isopure_pm.report.page import render
from isopure_pm.report.prognosis import comparison_plots as plots
from isopure_pm.report.prognosis.survival_plots import plot_hazard_ratios, plot_survival

_LEVEL = 0.05
_PAPERS_SUBGROUP = "stage IB"
_SUBGROUP_COLUMNS = ["subgroup", "method", "patients", "events", "hazard_ratio", "lower", "upper", "wald_p"]
_SUBGROUP_COLUMNS += ["c_index", "adds_to_baseline_p"]


def survival_verdict(study: SurvivalComparison) -> str:
    """One sentence on which methods add to the baseline, allowing for how many were tried."""
    if study.signatures[study.baseline].empty:
        return f"The {study.baseline} signature is empty, so no method can be tested against it."
    tested = study.table.drop(study.baseline)
    if tested.empty:
        return "With one method there is nothing to compare."
    # A signature that points the wrong way can add to a model too.
    adds = (tested["adds_to_baseline_p"] < _LEVEL / len(tested)) & (tested["hazard_ratio"] > 1)
    rule = f"likelihood-ratio p below {_LEVEL / len(tested):.3g}, first seed"
    if not adds.any():
        return f"No method's risk groups add to the {study.baseline} ones ({rule})."
    return f"The risk groups of {', '.join(tested.index[adds])} add to the {study.baseline} ones ({rule})."


def class_verdict(study: ClassComparison) -> str:
    tested = study.table.drop(study.baseline)
    if tested.empty:
        return "With one method there is nothing to compare."
    clear = tested[tested["corrected_p"] < _LEVEL / len(tested)]
    rule = f"corrected resampled t-test, p below {_LEVEL / len(tested):.3g}"
    if clear.empty:
        return f"No method's accuracy differs clearly from that of {study.baseline} ({rule})."
    findings = [f"{m} is {'more' if d > 0 else 'less'} accurate" for m, d in clear["difference"].items()]
    return f"Against {study.baseline}: {', '.join(findings)} ({rule})."


def survival_page(study: SurvivalComparison) -> str:
    tests = study.likelihood_ratios
    subgroups = [
        {"subgroup": name, "method": method, **evaluation.subgroups.loc[name]}
        for name in study.test.subgroups
        for method, evaluation in study.evaluations.items()
    ]
    by_subgroup = pd.DataFrame(subgroups)
    if subgroups:
        added = tests[tests["held"] == study.baseline].set_index(["patients", "added"])["p"]
        by_subgroup = by_subgroup.join(added.rename("adds_to_baseline_p"), on=["subgroup", "method"])
        by_subgroup = by_subgroup.dropna(subset="hazard_ratio")[_SUBGROUP_COLUMNS]
    has_curve = study.learning_curve["c_index"].notna().any()
    return render(
        "comparison_survival.html",
        study=study,
        verdict=survival_verdict(study),
        forest=plot_hazard_ratios(study.table),
        curves=plot_survival(study.evaluations),
        seeds=plots.plot_seeds(study),
        pairs=tests[tests["patients"] == "all"].drop(columns="patients"),
        subgroups=by_subgroup,
        stage_ib=plot_survival(study.evaluations, _PAPERS_SUBGROUP)
        if _PAPERS_SUBGROUP in study.test.subgroups
        else None,
        learning=plots.plot_learning_curve(study) if has_curve else None,
        learning_table=summarize_curve(study.learning_curve),
    )


def class_page(study: ClassComparison, dropped: pd.Series) -> str:
    return render(
        "comparison_class.html",
        study=study,
        verdict=class_verdict(study),
        accuracy=plots.plot_accuracy(study),
        dropped=dropped,
    )


def agreement_page(agreement: Agreement, screening: Screening | None = None) -> str:
    return render(
        "comparison_purity.html",
        agreement=agreement,
        screening=screening or Screening(),
        scatter=plots.plot_agreement(agreement),
    )
