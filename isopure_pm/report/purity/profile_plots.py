"""Plots of what purification did to the profiles. `changes` saves working them out again for each plot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.changes import Changes
from isopure_pm.report.style import PALETTE, new_figure, short_labels

FEWEST_FOR_CORRELATION = 8
_CANCER, _MEASURED = PALETTE[0], "#8a949d"


def plot_before_after(fit: FitState, *, changes: Changes | None = None) -> Figure:
    """Tumours and normals on two principal components, as measured and purified, on the same axes.

    Args:
        fit: a `Fit`.
        changes: `Changes(fit)`, if it is at hand already.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_before_after(fit).savefig("before_after.png")
    """
    changes = changes or Changes(fit)
    found = changes.projection()
    figure, axes = new_figure(9.4, 3.9, columns=2, sharex=True, sharey=True)
    size = 14 if len(found.tumors) > 150 else 36
    for panel, points, title in zip(
        axes, (found.tumors, found.purified), ("As measured", "Purified"), strict=True
    ):
        normals = panel.scatter(*found.normals.T, s=size, marker="s", color="none", edgecolors=PALETTE[1])
        tumors = panel.scatter(*points.T, c=changes.purity, s=size, vmin=0, vmax=1, cmap="viridis_r", lw=0)
        panel.set_title(title, fontsize=11)
        panel.set_xlabel(f"Component 1 ({found.explained[0]:.0%} of the variance)")
    axes[0].set_ylabel(f"Component 2 ({found.explained[1]:.0%})")
    figure.colorbar(tumors, ax=axes, label="Purity", pad=0.02).ax.tick_params(labelsize=9)
    tumor = Line2D([], [], marker="o", color="#21918c", linestyle="none")
    figure.legend(
        [normals, tumor], ["Normals", "Tumours"], loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def plot_purity_dependence(fit: FitState, *, changes: Changes | None = None) -> Figure:
    """Over the well-expressed genes: each one's correlation with purity, and its spread, before and after.

    Args:
        fit: a `Fit` of at least 8 tumours.
        changes: `Changes(fit)`, if it is at hand already.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_purity_dependence(fit).savefig("purity_dependence.png")
    """
    if len(fit.purity) < FEWEST_FOR_CORRELATION:
        raise InputError(f"Correlations with purity need at least {FEWEST_FOR_CORRELATION} tumours.")
    genes = (changes or Changes(fit)).expressed
    figure, (left, right) = new_figure(9.4, 2.9, columns=2)
    widest = max(float(genes[["sd_before", "sd_after"]].quantile(0.99).max()), 0.01)
    for panel, measure, edges in (
        (left, "r", np.linspace(-1, 1, 41)),
        (right, "sd", np.linspace(0, widest, 41)),
    ):
        for when, label, colour in (("before", "As measured", _MEASURED), ("after", "Purified", _CANCER)):
            heights = np.histogram(genes[f"{measure}_{when}"], edges)[0]
            panel.stairs(heights, edges, fill=True, color=colour, alpha=0.55, label=label)
    left.set(xticks=[-1, -0.5, 0, 0.5, 1], xlabel="A gene's correlation with purity", ylabel="Genes")
    right.set(xlabel="A gene's spread between patients (SD of log2)")
    right.legend(frameon=False)
    return figure


def plot_changed_genes(fit: FitState, each_way: int = 15, *, changes: Changes | None = None) -> Figure:
    """The genes that purification lowered and raised most, each with its level in the normals.

    Args:
        fit: a `Fit`.
        each_way: how many lowered genes to show, and how many raised.
        changes: `Changes(fit)`, if it is at hand already.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_changed_genes(fit, each_way=5).savefig("changed_genes.png")
    """
    changes = changes or Changes(fit)
    lowered, raised = changes.most_changed(each_way)
    rows = max(len(lowered), len(raised), 1)
    figure, axes = new_figure(9.4, 1.3 + 0.21 * rows, columns=2)
    labels = pd.Series(short_labels(pd.Index(changes.names), "gene", 22), changes.genes.index)
    for panel, genes, title in zip(axes, (lowered, raised), ("Lowered most", "Raised most"), strict=True):
        _draw_levels(panel, genes, changes.floor)
        panel.set_yticks(range(len(genes)), labels[genes.index])
        panel.set_ylim(rows - 0.4, -0.6)
        panel.set_title(title, fontsize=11)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_levels(panel: Any, genes: pd.DataFrame, floor: float) -> None:
    places = np.arange(len(genes))
    normals, tumors, purified = (np.log2(genes[name] + floor) for name in ("normals", "tumors", "purified"))
    panel.hlines(places, tumors, purified, color="#aab2b9")
    panel.plot(normals, places, "s", color=PALETTE[1], markerfacecolor="none", ms=5, label="Normals")
    panel.plot(tumors, places, "o", color=_MEASURED, ms=5, label="As measured")
    panel.plot(purified, places, "o", color=_CANCER, ms=5, label="Purified")
    panel.set_xlabel(f"log2(mean per million + {floor:g})")
    panel.tick_params(axis="y", length=0)
    panel.grid(axis="y", color="#eef0f2")
    panel.set_axisbelow(True)
