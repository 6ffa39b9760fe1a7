"""The pages of `compare`, and their plots, which set methods side by side."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from isopure_pm.prognosis import Agreement, ClassComparison, SurvivalComparison
from isopure_pm.prognosis.train_test import summarize_curve
from isopure_pm.qc.verdicts import Screening
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, PANEL, legend, new_figure, new_panels, short_labels
from isopure_pm.report.survival import plain_log_ticks, plot_hazard_ratios, plot_survival

_LEVEL = 0.05
_PAPERS_SUBGROUP = "stage IB"
_SUBGROUP_COLUMNS = ["subgroup", "method", "patients", "events", "hazard_ratio", "lower", "upper", "wald_p"]
_SUBGROUP_COLUMNS += ["c_index", "adds_to_baseline_p"]
_MEASURES = (("hazard_ratio", "Hazard ratio", 1.0), ("c_index", "C-index", 0.5))
_CHANCE = {"color": PALETTE[6], "linewidth": 0.8, "linestyle": ":"}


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
        seeds=plot_seeds(study),
        pairs=tests[tests["patients"] == "all"].drop(columns="patients"),
        subgroups=by_subgroup,
        stage_ib=plot_survival(study.evaluations, _PAPERS_SUBGROUP)
        if _PAPERS_SUBGROUP in study.test.subgroups
        else None,
        learning=plot_learning_curve(study) if has_curve else None,
        learning_table=summarize_curve(study.learning_curve),
    )


def class_page(study: ClassComparison, dropped: pd.Series) -> str:
    return render(
        "comparison_class.html",
        study=study,
        verdict=class_verdict(study),
        accuracy=plot_accuracy(study),
        dropped=dropped,
    )


def agreement_page(agreement: Agreement, screening: Screening | None = None) -> str:
    return render(
        "comparison_purity.html",
        agreement=agreement,
        screening=screening or Screening(),
        scatter=plot_agreement(agreement),
    )


def plot_seeds(study: SurvivalComparison) -> Figure:
    """Each method's test figures under every division into folds."""
    methods = list(study.table.index)
    figure, axes = new_panels(2, 0.7 + 0.32 * len(methods))
    for axis, (measure, label, chance) in zip(axes, _MEASURES, strict=True):
        for line, (method, colour) in enumerate(zip(methods, cycle(PALETTE))):
            values = study.repeats.loc[study.repeats["method"] == method, measure]
            axis.plot(values, line + _spread(len(values)), "o", color=colour, alpha=0.7, markersize=5)
        axis.axvline(chance, **_CHANCE)
        axis.set_yticks(range(len(methods)), _labels(methods))
        axis.set(xlabel=label, ylim=(len(methods) - 0.5, -0.5))
    return figure


def plot_learning_curve(study: SurvivalComparison) -> Figure:
    """The median and middle half over random training subsets, without the empty signatures."""
    figure, axes = new_panels(2, 3)
    for axis, (measure, label, chance) in zip(axes, _MEASURES, strict=True):
        for method, colour in zip(study.table.index, cycle(PALETTE)):
            own = study.learning_curve[study.learning_curve["method"] == method]
            low, median, high = (own.groupby("size")[measure].quantile(q) for q in (0.25, 0.5, 0.75))
            axis.fill_between(median.index, low, high, color=colour, alpha=0.1, linewidth=0)
            axis.plot(median.index, median, "o-", color=colour, markersize=4)
        axis.axhline(chance, **_CHANCE)
        axis.set(xlabel="Training patients", ylabel=label)
    axes[0].set_yscale("log")
    plain_log_ticks(axes[0].yaxis)
    legend(figure, axes[0].lines[:-1], _labels(study.table.index))
    return figure


def plot_accuracy(study: ClassComparison) -> Figure:
    """Held-out accuracy in each round, beside that of always naming the larger class."""
    rounds = study.rounds
    figure, axis = new_figure(PANEL, 0.7 + 0.36 * rounds.shape[1])
    for line, (method, colour) in enumerate(zip(rounds, cycle(PALETTE))):
        axis.plot(rounds[method], line + _spread(len(rounds)), "o", color=colour, alpha=0.7, markersize=5)
        axis.plot([rounds[method].mean()] * 2, [line - 0.35, line + 0.35], color="black")
    axis.axvline(study.majority_accuracy, label="always the larger class", **_CHANCE)
    axis.set_yticks(range(rounds.shape[1]), _labels(rounds))
    axis.set(ylim=(rounds.shape[1] - 0.5, -0.5), xlabel="Held-out accuracy")
    legend(figure, *axis.get_legend_handles_labels())
    return figure


def plot_agreement(agreement: Agreement) -> Figure:
    """Purity against the pathologists' mean; a line spans the two readings."""
    figure, axis = new_figure(PANEL, 3.8)
    axis.plot([0, 1], [0, 1], **_CHANCE)
    read = agreement.samples.dropna(subset=["purity", "pathologists"])
    for status, colour in (("used", 0), ("pathologists disagree", 1), ("one reading only", 6)):
        shown = read[read["status"] == status]
        if not shown.empty:
            readings, style = shown.filter(like="reading_"), {"color": PALETTE[colour]}
            axis.hlines(shown["purity"], readings.min(axis=1), readings.max(axis=1), alpha=0.3, **style)
            label = f"{status} ({len(shown)})"
            axis.plot(shown["pathologists"], shown["purity"], "o", ms=4, alpha=0.7, label=label, **style)
    measure = "Cell purity" if agreement.of_cells else "Purity (share of RNA)"
    axis.set(xlabel="Pathologists' share of cancer cells", ylabel=measure)
    legend(figure, *axis.get_legend_handles_labels())
    return figure


def _labels(methods: Iterable[str]) -> list[str]:
    return short_labels(methods, "method", 24)


def _spread(count: int) -> np.ndarray:
    """Offsets that keep equal values from hiding each other."""
    return np.linspace(-0.22, 0.22, count) if count > 1 else np.zeros(count)
