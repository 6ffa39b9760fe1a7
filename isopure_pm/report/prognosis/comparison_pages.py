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
    """Which methods add to the baseline, allowing for how many were tried."""
    if study.signatures[study.baseline].empty:
        return f"The {study.baseline} signature is empty, so no method can be tested against it."
    tested = study.table.drop(study.baseline)
    if tested.empty:
        return "With one method there is nothing to compare."
    p = tested["adds_to_baseline_p"].dropna()
    if p.empty:
        return f"Every other signature is empty, so none can be tested against the {study.baseline} one."
    # A signature that points the wrong way can add to a model too.
    p = p[tested["hazard_ratio"] > 1]
    nothing = f"No method's risk groups were shown to add to the {study.baseline} ones"
    if p.empty:
        return f"{nothing}: none has a hazard ratio above 1 under the first seed."
    limit, rule = _limit(len(tested))
    if (adds := p[p < limit]).empty:
        best = f"The nearest is {p.idxmin()}, with a likelihood-ratio p of {p.min():.3g} under the first seed"
        return f"{nothing}. {best}; it would have to be {rule}."
    found = ", ".join(f"{method} (p = {value:.3g})" for method, value in adds.items())
    return (
        f"The risk groups of {found} add to the {study.baseline} ones, by a likelihood-ratio test under the "
        f"first seed. A p had to be {rule}."
    )


def class_verdict(study: ClassComparison) -> str:
    tested = study.table.drop(study.baseline)
    if tested.empty:
        return "With one method there is nothing to compare."
    p, (limit, rule) = tested["corrected_p"].fillna(1), _limit(len(tested))
    if not (p < limit).any():
        return (
            f"No method's accuracy was shown to differ from that of {study.baseline}. The nearest is "
            f"{p.idxmin()}, with a corrected p of {p.min():.3g}; it would have to be {rule}."
        )
    findings = [
        f"{method} is {'more' if difference > 0 else 'less'} accurate (corrected p = {p[method]:.3g})"
        for method, difference in tested.loc[p < limit, "difference"].items()
    ]
    return f"Against {study.baseline}: {', '.join(findings)}. A p had to be {rule}."


def _limit(methods: int) -> tuple[float, str]:
    """Bonferroni's limit, and words for it."""
    shared = f", which is {_LEVEL} shared among {methods} methods" if methods > 1 else ""
    return _LEVEL / methods, f"under {_LEVEL / methods:.3g}{shared}"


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
