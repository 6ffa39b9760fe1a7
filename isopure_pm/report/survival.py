"""The pages of `signature`, and their plots: training, scores, and survival by risk group."""

from collections.abc import Mapping
from dataclasses import asdict
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from isopure_pm.prognosis import Evaluation, Outcomes, Signature, kaplan_meier
from isopure_pm.prognosis.cohorts import leave_out
from isopure_pm.prognosis.evaluation import performance
from isopure_pm.report.names import with_names
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, PANEL, legend, new_figure, new_panels, short_labels

_MOST_PANELS = 12
GROUP_COLOURS = {"low": PALETTE[0], "high": PALETTE[1]}


def training_page(signature: Signature, outcomes: Outcomes) -> str:
    return render(
        "signature_training.html",
        signature=signature,
        dropped=leave_out(outcomes, signature.screening.withheld).dropped,
        genes=with_names(signature.table().drop(columns="symbol"), signature.labels()),
        curve=None if signature.curve is None else plot_cross_validation(signature),
        coefficients=None if signature.empty else plot_coefficients(signature),
    )


def evaluation_page(signature: Signature, evaluation: Evaluation) -> str:
    everyone = pd.DataFrame([asdict(evaluation.overall)], ["all patients"])
    figures = pd.DataFrame(everyone.to_dict("records") + evaluation.subgroups.to_dict("records"))
    figures.index = pd.Index([*everyone.index, *evaluation.subgroups.index], name="subgroup")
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
        curves=plot_survival(evaluation) if has_curves else None,
        forest=plot_hazard_ratios(figures) if shown else None,
        subgroup_curves=plot_subgroup_survival(evaluation, shown) if shown else None,
    )


def plot_survival(evaluations: Evaluation | Mapping[str, Evaluation], subgroup: str | None = None) -> Figure:
    """Kaplan-Meier curves with numbers at risk: a panel for each evaluation, in everyone or a subgroup."""
    named = {"All patients": evaluations} if isinstance(evaluations, Evaluation) else evaluations
    if subgroup is not None and isinstance(evaluations, Evaluation):
        named = {subgroup: evaluations}
    return _panels([(title, e, _members(e, subgroup)) for title, e in named.items()])


def plot_subgroup_survival(evaluation: Evaluation, subgroups: list[str]) -> Figure:
    """A Kaplan-Meier panel for each of the named subgroups."""
    return _panels([(name, evaluation, _members(evaluation, name)) for name in subgroups])


def _members(evaluation: Evaluation, subgroup: str | None) -> Outcomes:
    outcomes = evaluation.outcomes
    return outcomes if subgroup is None else outcomes.subset(outcomes.subgroups[subgroup])


def _panels(panels: list[tuple[str, Evaluation, Outcomes]]) -> Figure:
    figure, axes = new_panels(len(panels), 3.5, nrows=2, height_ratios=[6, 1])
    titles = short_labels([title for title, _, _ in panels], "panel", 40)
    for (above, below), title, (_, evaluation, outcomes) in zip(axes, titles, panels, strict=True):
        _draw_panel(above, below, title, evaluation, outcomes)
    return figure


def _draw_panel(axis: Any, below: Any, title: str, evaluation: Evaluation, outcomes: Outcomes) -> None:
    result = performance(evaluation.scores, outcomes, evaluation.covariates)
    verdict = result.note or f"HR {result.hazard_ratio:.2f} ({result.lower:.2f} to {result.upper:.2f})"
    end = max(outcomes.time.max(initial=0) * 1.02, 1e-9)
    ticks = [tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, end) if tick <= end]
    axis.set(xlim=(-0.05 * end, end), ylim=(0, 1.03), xticks=ticks, ylabel="Event-free share")
    axis.set_title(f"{title}\n{fill(verdict, 44)}", fontsize=9)
    axis.set_xlabel(short_labels([outcomes.time_name], "column", 40)[0], fontsize=9, labelpad=1)
    below.set(xlim=axis.get_xlim(), ylim=(1.6, -0.6), xticks=[], frame_on=False)
    below.set_yticks([0, 1], list(GROUP_COLOURS))
    below.tick_params(length=0)
    below.set_title("At risk", fontsize=9, loc="left", pad=1)
    curves = kaplan_meier(evaluation.groups, outcomes)
    for line, (group, colour) in enumerate(GROUP_COLOURS.items()):
        below.get_yticklabels()[line].set_color(colour)
        curve = curves[curves["risk_group"] == group]
        if curve.empty:
            continue
        time = np.r_[0, curve["time"]]
        survival, lower, upper = (np.r_[1, curve[name]] for name in ("survival", "lower", "upper"))
        axis.step(time, survival, where="post", color=colour)
        axis.fill_between(time, lower, upper, step="post", color=colour, alpha=0.12, linewidth=0)
        leaving = -np.diff(curve["at_risk"], append=0)
        censored = curve[leaving > curve["events"]]
        axis.plot(censored["time"], censored["survival"], "|", color=colour, markersize=4)
        at_risk = np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            below.text(tick, line, str(count), ha="center", va="center", fontsize=9, color=colour)


def plot_hazard_ratios(table: pd.DataFrame) -> Figure:
    """A forest plot of rows that have `hazard_ratio`, `lower` and `upper`."""
    figure, axis = new_figure(PANEL, 0.8 + 0.28 * len(table))
    for line, row in enumerate(table.itertuples()):
        if np.isnan(row.hazard_ratio):
            place = axis.get_yaxis_transform()
            axis.text(0.02, line, "no estimate", transform=place, va="center", fontsize=9, color=PALETTE[6])
        else:
            axis.plot([row.lower, row.upper], [line, line], color=PALETTE[0])
            axis.plot(row.hazard_ratio, line, "s", color=PALETTE[0])
    axis.axvline(1, color=PALETTE[6], linewidth=0.8, linestyle=":")
    axis.set_yticks(range(len(table)), short_labels(table.index, "row", 24))
    axis.set(xscale="log", ylim=(len(table) - 0.5, -0.5), xlabel="Hazard ratio (95% CI)")
    plain_log_ticks(axis.xaxis)
    return figure


def plain_log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    steps = (1,) if high > 100 * low else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps) if high > 5 * low else MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def plot_cross_validation(signature: Signature) -> Figure:
    """Held-out deviance along the penalty path, and the penalty chosen."""
    curve = signature.curve
    if curve is None:
        raise ValueError("This signature's penalty was fixed, so it has no cross-validation curve.")
    figure, axis = new_figure(PANEL, 3)
    penalty, deviance, error = curve["penalty"], curve["deviance"], curve["standard_error"]
    axis.fill_between(penalty, deviance - error, deviance + error, color=PALETTE[0], alpha=0.15, linewidth=0)
    axis.plot(penalty, deviance, color=PALETTE[0], label="mean ± standard error")
    axis.axvline(signature.penalty, color=PALETTE[1], label=f"chosen: {len(signature.coefficients)} genes")
    # Overfitted models reach deviances that would flatten the part that matters.
    dip = max(deviance.iloc[0] - deviance.min(), error[deviance.idxmin()], 0.01)
    axis.set_ylim(deviance.min() - 1.5 * dip, min((deviance + error).max(), deviance.min() + 6 * dip) + 0.01)
    axis.set(xscale="log", xlabel="Penalty (more genes to the left)", ylabel="Held-out deviance per event")
    plain_log_ticks(axis.xaxis)
    legend(figure, *axis.get_legend_handles_labels())
    return figure


def plot_coefficients(signature: Signature, most: int = 25) -> Figure:
    """The strongest genes; those that raise the hazard take the high-risk colour."""
    shown = signature.coefficients.head(most)
    figure, axis = new_figure(PANEL, 0.7 + 0.18 * len(shown))
    axis.barh(range(len(shown)), shown, color=[GROUP_COLOURS["high" if c > 0 else "low"] for c in shown])
    axis.set_yticks(range(len(shown)), short_labels(signature.labels().head(most), "gene", 24))
    axis.set(ylim=(len(shown), -1), xlabel="Log hazard ratio per SD")
    return figure
