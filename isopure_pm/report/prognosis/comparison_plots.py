"""Plots that set methods side by side."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from isopure_pm.prognosis import Agreement, ClassComparison, SurvivalComparison
from isopure_pm.report.prognosis.survival_plots import plain_log_ticks
from isopure_pm.report.style import PALETTE, new_figure, plain

_MEASURES = (("hazard_ratio", "Hazard ratio", 1.0), ("c_index", "C-index", 0.5))
_CHANCE = {"color": PALETTE[6], "linewidth": 0.8, "linestyle": ":"}


def plot_seeds(study: SurvivalComparison) -> Figure:
    """Each method's test figures under every division into folds."""
    methods = list(study.table.index)
    figure, axes = new_figure(8.5, 1.1 + 0.35 * len(methods), 1, 2, sharey=True)
    for axis, (measure, label, chance) in zip(axes, _MEASURES, strict=True):
        for line, (method, colour) in enumerate(zip(methods, cycle(PALETTE))):
            values = study.repeats.loc[study.repeats["method"] == method, measure]
            axis.plot(values, line + _spread(len(values)), "o", color=colour, alpha=0.7, markersize=5)
        axis.axvline(chance, **_CHANCE)
        axis.set_xlabel(label)
    axes[0].set_yticks(range(len(methods)), [plain(method) for method in methods])
    axes[0].set_ylim(len(methods) - 0.5, -0.5)
    return figure


def plot_learning_curve(study: SurvivalComparison) -> Figure:
    """The median and middle half over random training subsets, without the empty signatures."""
    figure, axes = new_figure(9.0, 3.6, 1, 2)
    for axis, (measure, label, chance) in zip(axes, _MEASURES, strict=True):
        for method, colour in zip(study.table.index, cycle(PALETTE)):
            own = study.learning_curve[study.learning_curve["method"] == method]
            low, median, high = (own.groupby("size")[measure].quantile(q) for q in (0.25, 0.5, 0.75))
            axis.fill_between(median.index, low, high, color=colour, alpha=0.1, linewidth=0)
            axis.plot(median.index, median, "o-", color=colour, markersize=4, label=plain(method))
        axis.axhline(chance, **_CHANCE)
        axis.set(xlabel="Training patients", ylabel=label)
    axes[0].set_yscale("log")
    plain_log_ticks(axes[0].yaxis)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False, fontsize=9)
    return figure


def plot_accuracy(study: ClassComparison) -> Figure:
    """Held-out accuracy in each round, beside that of always naming the larger class."""
    rounds = study.rounds
    figure, axis = new_figure(6.5, 1.4 + 0.4 * rounds.shape[1])
    for line, (method, colour) in enumerate(zip(rounds, cycle(PALETTE))):
        axis.plot(rounds[method], line + _spread(len(rounds)), "o", color=colour, alpha=0.7, markersize=5)
        axis.plot([rounds[method].mean()] * 2, [line - 0.35, line + 0.35], color="black")
    axis.axvline(study.majority_accuracy, label="always the larger class", **_CHANCE)
    axis.set_yticks(range(rounds.shape[1]), [plain(method) for method in rounds])
    axis.set(ylim=(rounds.shape[1] - 0.5, -0.5), xlabel="Held-out accuracy in each round, and the mean")
    figure.legend(loc="outside upper right", frameon=False, fontsize=9)
    return figure


def plot_agreement(agreement: Agreement) -> Figure:
    """Purity against the pathologists' mean; a line spans the two readings."""
    figure, axis = new_figure(5.0, 5.0)
    axis.plot([0, 1], [0, 1], **_CHANCE)
    read = agreement.samples.dropna(subset=["purity", "pathologists"])
    for status, colour in (("used", 0), ("pathologists disagree", 1), ("one reading only", 6)):
        shown = read[read["status"] == status]
        if not shown.empty:
            readings, style = shown.filter(like="reading_"), {"color": PALETTE[colour]}
            axis.hlines(shown["purity"], readings.min(axis=1), readings.max(axis=1), alpha=0.3, **style)
            label = f"{status} ({len(shown)})"
            axis.plot(shown["pathologists"], shown["purity"], "o", ms=4, alpha=0.7, label=label, **style)
    axis.set(xlabel="Pathologists' share of cancer cells", ylabel="Purity: share of RNA", aspect="equal")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def _spread(count: int) -> np.ndarray:
    """Offsets that keep equal values from hiding each other."""
    return np.linspace(-0.22, 0.22, count) if count > 1 else np.zeros(count)
