"""The page of a biomarker discovery, and its plots. Each takes the result of `discover`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.result import DiscoveryState
from isopure_pm.report.names import gene_labels, headed, with_names
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, PANEL, legend, new_figure, new_panels, short_labels
from isopure_pm.stats.classification import MEASURES

LEADERS = 50
_BLUE, _RED, _GREY = PALETTE[0], PALETTE[1], PALETTE[6]
_BOXES: dict[str, Any] = {
    "orientation": "horizontal",
    "widths": 0.6,
    "showfliers": False,
    "medianprops": {"color": _BLUE, "linewidth": 2},
}


def discovery_page(result: DiscoveryState) -> str:
    """One self-contained HTML page."""
    models, summary = result.models, result.summary
    leaders = pd.concat([models[models["best"]], models[~models["best"]].head(LEADERS)])
    leaders.insert(0, "rank", leaders.index + 1)
    leaders = leaders[["rank", *Model._fields, "test_auc", "overfitting", "consistency", "mcc"]]
    unscored = result.unscored.groupby(["status", "reason"]).agg(
        selectors=("selector", lambda names: ", ".join(names.unique())),
        models=("splits", "size"),
        fits=("splits", "sum"),
    )
    names = _names(result)
    top_genes = [", ".join(names[genes.split(", ")]) for genes in result.controls["top_genes"]]
    controls = result.controls.assign(top_genes=top_genes)
    negative = controls["analysis"] == "negative control"
    positive = controls["analysis"] == "positive control"
    return render(
        "discovery.html",
        result=result,
        summary=summary,
        best=result.signature.model.describe(),
        measures=headed(
            pd.DataFrame({name: [summary[f"validation_{name}"]] for name in MEASURES}, dtype=float)
        )
        .T.set_axis(["value"], axis=1)
        .rename_axis("measure"),
        genes=with_names(result.genes, names),
        leaders=leaders,
        controls=controls[
            ["analysis", "label", "splits", "mean_test_auc", "best_test_auc", "validation_auc", "top_genes"]
        ],
        passed_negatives=int((controls.loc[negative, "validation_auc_lower"] > 0.5).sum()),
        negatives=int(negative.sum()),
        missed_positives=list(controls.loc[positive & ~(controls["validation_auc_lower"] > 0.5), "label"]),
        unscored=unscored.reset_index(),
        roc=roc_plot(result),
        leaderboard=leaderboard_plot(result),
        choices=choices_plot(result),
        stability=stability_plot(result),
        control_plot=controls_plot(result),
    )


def _names(result: DiscoveryState) -> pd.Series:
    """Of every gene that the page may show."""
    of_controls = result.controls["top_genes"].str.split(", ").explode()
    ids = [*result.signature.background.index, *result.stability.index, *of_controls]
    return gene_labels(pd.Index(ids).unique())


def roc_plot(result: DiscoveryState) -> Figure:
    """The validation set's ROC curve, and its scores by true class."""
    summary, table = result.summary, result.validation.dropna(subset="score")
    positive = table["label"] == summary["positive"]
    figure, (curve, scores) = new_panels(2, 3.3)
    curve.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
    curve.plot(*roc_curve(positive, table["score"])[:2], color=_BLUE, linewidth=2)
    called = 1 - summary["validation_specificity"], summary["validation_sensitivity"]
    curve.plot(*called, "o", color=_RED, label="calls at score > 0")
    curve.set(xlabel="1 − specificity", ylabel="Sensitivity")
    curve.set_title(f"Validation AUC {summary['validation_auc']:.3f}", fontsize=10)
    curve.legend(frameon=False, fontsize=9, loc="lower right")
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(table))
    scores.axhline(0, color=_GREY, linestyle=":")
    scores.scatter(positive + jitter, table["score"], c=np.where(positive, _RED, _BLUE), alpha=0.8)
    scores.set_xticks([0, 1], short_labels([summary["negative"], summary["positive"]], "class", 20))
    scores.set(xlim=(-0.6, 1.6), xlabel="True class", ylabel="Score")
    return figure


def leaderboard_plot(result: DiscoveryState) -> Figure:
    """Every model by the three things that the rule weighs."""
    models = result.models
    across = "consistency" if models["consistency"].notna().any() else "test_auc"
    figure, axes = new_figure(PANEL, 3.2)
    colours = {"c": models["test_auc"], "vmin": min(models["test_auc"].min(), 0.95), "vmax": 1}
    dots = axes.scatter(models[across], models["overfitting"], s=18, alpha=0.8, **colours)
    best = models[models["best"]]
    axes.scatter(
        best[across],
        best["overfitting"],
        s=160,
        facecolors="none",
        edgecolors=_RED,
        linewidths=2,
        label="chosen",
    )
    axes.set(xlabel="Consistency of gene selection" if across == "consistency" else "Test AUC")
    axes.set(ylabel="Overfitting (train − test AUC)")
    legend(figure, *axes.get_legend_handles_labels(), markerscale=0.7)
    figure.colorbar(dots, label="Test AUC")
    return figure


def choices_plot(result: DiscoveryState) -> Figure:
    """The spread of the models' test AUC at each level of each choice that the grid varied."""
    models = result.models
    varied = [choice for choice in Model._fields if models[choice].nunique() > 1] or ["selector"]
    heights = [models[choice].nunique() + 0.5 for choice in varied]
    figure, axes = new_figure(
        PANEL,
        0.6 + 0.2 * sum(heights) + 0.25 * len(varied),
        len(varied),
        sharex=True,
        squeeze=False,
        height_ratios=heights,
    )
    for choice, panel in zip(varied, axes[:, 0], strict=True):
        groups = list(models.groupby(choice)["test_auc"])
        panel.boxplot([aucs for _, aucs in groups], **_BOXES)
        names = short_labels(
            [f"{level}%" if choice == "filter" else level for level, _ in groups], choice, 22
        )
        panel.set_yticks(range(1, len(groups) + 1), names)
        panel.invert_yaxis()
        panel.set_title(choice.capitalize(), loc="left", fontsize=9, fontweight="bold")
    axes[-1, 0].set_xlim(min(models["test_auc"].min(), 0.9) - 0.02, 1.005)
    axes[-1, 0].set_xlabel("Test AUC")
    return figure


def stability_plot(result: DiscoveryState, count: int = 30) -> Figure:
    """How often the chosen model picked its commonest genes."""
    top = result.stability.head(count)
    figure, axes = new_figure(PANEL, 0.7 + 0.18 * len(top))
    for kept, colour, name in ((True, _BLUE, "in the final signature"), (False, "#b8c0c7", "not in it")):
        if (rows := np.flatnonzero(top["in_signature"] == kept)).size:
            axes.barh(rows, top["stability"].iloc[rows], color=colour, label=name)
    axes.set_yticks(range(len(top)), short_labels(_names(result)[top.index], "gene", 22))
    axes.set(xlim=(0, 1), ylim=(len(top) - 0.4, -0.6), xlabel="Splits that picked the gene")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend(figure, *axes.get_legend_handles_labels())
    return figure


def controls_plot(result: DiscoveryState) -> Figure:
    """For the label and each control: all models' test AUCs, and the winner's validation AUC."""
    table = result.controls
    rows = np.arange(1, len(table) + 1)
    figure, axes = new_figure(PANEL, 0.7 + 0.5 * len(table))
    axes.axvline(0.5, color=_GREY, linestyle=":")
    boxes = axes.boxplot(result.control_aucs, positions=rows - 0.15, **_BOXES | {"widths": 0.3})
    axes.hlines(rows + 0.2, table["validation_auc_lower"], table["validation_auc_upper"], color=_RED)
    (dots,) = axes.plot(table["validation_auc"], rows + 0.2, "o", color=_RED)
    labels = dict(
        zip(table["label"].unique(), short_labels(table["label"].unique(), "label", 20), strict=True)
    )
    names = [labels[row.label] + ",\nshuffled" * row.shuffled for row in table.itertuples()]
    axes.set_yticks(rows, names)
    axes.set(xlim=(0, 1.02), ylim=(len(table) + 0.6, 0.4), xlabel="AUC")
    captions = ["all models, on test splits", "the chosen one, on the validation set (95% CI)"]
    legend(figure, [boxes["medians"][0], dots], captions)
    return figure
