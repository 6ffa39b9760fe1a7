"""What purification did to the profiles: the numbers, and their plots."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.linalg import eigh

from isopure_pm.arrays import Floats, Ints
from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.report.colours import colours_of
from isopure_pm.report.names import gene_labels
from isopure_pm.report.style import legend, new_panels, short_labels
from isopure_pm.runtime import spill

MAP_GENES = 1000
_DESCRIBED_CELLS, _FEWEST_DESCRIBED = 10_000_000, 100
_BLOCK_CELLS = 100_000
_MILLION = 1e6
_COLUMNS = ["normals", "tumors", "purified", "log2_change", "measured_variance"]
_COLUMNS += ["sd_before", "r_before", "sd_after", "r_after"]
# Added before taking logs, as a fraction of the median gene, so that faint genes' noise does not lead.
_FLOOR = 0.1
FEWEST_FOR_CORRELATION = 8
_CANCER, _NORMAL = colours_of(["cancer", "normal"]).values()
_MEASURED = "#1d2329"
_NORMALS: dict[str, Any] = {"marker": "s", "mfc": _NORMAL, "mec": "#5b6670", "ls": "none", "label": "Normals"}


@dataclass(frozen=True)
class Projection:
    """Samples × two principal components, with each component's share of the variance."""

    normals: Floats
    tumors: Floats
    purified: Floats
    explained: Floats


class Changes:
    """A fit's normals, tumours and purified profiles per million, a block of genes at a time."""

    def __init__(self, fit: FitState) -> None:
        fit = described_tumors(fit.passing())
        self._groups = (fit.data.panel, fit.data.tumors, fit.step2["c"].values)
        self._units = [_MILLION / group.sum(axis=1) for group in self._groups]
        self._fit = fit
        self.purity = fit.purity.to_numpy()
        """Of the tumours that these numbers describe: all, unless the cohort is very large."""
        level = self._units[1] @ fit.data.tumors / len(self.purity)
        self.floor = float(f"{_FLOOR * np.median(level[level > 0]):.1g}")
        blocks = spill.blocks(len(level), max(map(len, self._groups)), _BLOCK_CELLS)
        described = np.vstack([self._describe(genes) for genes in blocks])
        self.genes = pd.DataFrame(described, fit.data.genes.rename("gene"), _COLUMNS)
        """By gene: each group's geometric mean, log2 change, and SD and r with purity before and after."""

    @cached_property
    def names(self) -> pd.Series:
        """By gene: its symbol where its ID is not one."""
        return gene_labels(self.genes.index)

    @property
    def expressed(self) -> pd.DataFrame:
        """The rows of `genes` in the tumours' upper half."""
        return self.genes[self.genes["tumors"] >= self.genes["tumors"].median()]

    def most_changed(self, each_way: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The genes lowered most, and those raised most."""
        change = self.genes["log2_change"]
        return (
            self.genes[change < 0].nsmallest(each_way, "log2_change"),
            self.genes[change > 0].nlargest(each_way, "log2_change"),
        )

    def projection(self) -> Projection:
        """One set of axes for all three groups, from the genes that vary most as measured."""
        chosen = np.argsort(-self.genes["measured_variance"].to_numpy(), kind="stable")[:MAP_GENES]
        groups = [np.log2(group + self.floor) for group in self._per_million(chosen)]
        logged = np.vstack(groups)
        logged -= logged.mean(axis=0)
        scatter = logged.T @ logged
        variances, directions = eigh(scatter, subset_by_index=(len(scatter) - 2, len(scatter) - 1))
        scores = logged @ directions[:, ::-1]
        normals, tumors = len(groups[0]), len(groups[1])
        # A component's sign is arbitrary: put the normals on the left, and below.
        scores *= np.where(scores[:normals].sum(axis=0) > 0, -1, 1)
        explained = np.maximum(variances[::-1], 0) / max(np.trace(scatter), np.finfo(float).tiny)
        return Projection(
            scores[:normals], scores[normals : normals + tumors], scores[normals + tumors :], explained
        )

    def _per_million(self, genes: slice | Ints) -> list[Floats]:
        return [
            group[:, genes] * unit[:, None] for group, unit in zip(self._groups, self._units, strict=True)
        ]

    def _describe(self, genes: slice) -> Floats:
        """genes × `_COLUMNS`. r is zero where the gene or purity is constant."""
        panel, *logged = (
            np.log2(np.add(group, self.floor, out=group), out=group) for group in self._per_million(genes)
        )
        # Of logs, since the plain mean of a gene that one tumour has in excess is that patient's value.
        means = np.array([group.sum(axis=0) / (len(group) or np.nan) for group in (panel, *logged)])
        levels = np.maximum(2**means - self.floor, 0)
        columns = [*levels, means[2] - means[1], np.vstack([panel, logged[0]]).var(axis=0)]
        purity = self.purity - self.purity.mean()
        for values in logged:
            sd = values.std(axis=0)
            scale = sd * purity.std() * len(purity)
            columns += [sd, np.divide(purity @ values, scale, out=np.zeros_like(scale), where=scale > 1e-9)]
        return np.column_stack(columns)


def described_tumors(fit: FitState) -> FitState:
    """Of a cohort that is too large for memory, some tumours, spread evenly over the purities."""
    if not spill.is_large(fit.data.tumors.size):
        return fit
    order = np.argsort(fit.purity.to_numpy(), kind="stable")
    most = max(_DESCRIBED_CELLS // len(fit.data.genes), _FEWEST_DESCRIBED)
    rows = np.sort(order[:: -(-order.size // most)])
    step1, step2 = fit.step1.isel(sample=rows), fit.step2.isel(sample=rows)
    return replace(fit, data=fit.data.subset(rows), step1=step1, step2=step2)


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
    figure, axes = new_panels(2, 3.2)
    axes[1].sharex(axes[0])
    axes[1].sharey(axes[0])
    size = 3.5 if len(found.tumors) > 150 else 6
    for panel, points, title in zip(
        axes, (found.tumors, found.purified), ("As measured", "Purified"), strict=True
    ):
        normals = panel.plot(*found.normals.T, ms=size, **_NORMALS)
        dots = panel.scatter(*points.T, c=changes.purity, s=size**2, vmin=0, vmax=1, cmap="viridis_r", lw=0)
        panel.set_title(title, fontsize=10, y=1)
        panel.set_xlabel(f"PC1 ({found.explained[0]:.0%} of the variance)")
        panel.set_ylabel(f"PC2 ({found.explained[1]:.0%})")
    keys = normals if len(found.normals) else []
    for purity in (0.2, 0.5, 0.8):
        keys.append(
            Line2D([], [], marker="o", color=dots.to_rgba(purity), ls="none", label=f"Purity {purity}")
        )
    legend(figure, keys, [key.get_label() for key in keys])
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
    figure, (left, right) = new_panels(2, 2.4)
    widest = max(float(genes[["sd_before", "sd_after"]].quantile(0.99).max()), 0.01)
    for panel, measure, edges in (
        (left, "r", np.linspace(-1, 1, 41)),
        (right, "sd", np.linspace(0, widest, 41)),
    ):
        for when, label, colour in (("before", "As measured", _MEASURED), ("after", "Purified", _CANCER)):
            heights = np.histogram(genes[f"{measure}_{when}"], edges)[0]
            panel.stairs(
                heights, edges, fill=when == "after", color=colour, zorder=1 + (when == "before"), label=label
            )
    left.set(xticks=[-1, -0.5, 0, 0.5, 1], xlabel="Correlation with purity", ylabel="Genes")
    right.set(xlabel="SD of log2 between tumours", ylabel="Genes")
    legend(figure, *right.get_legend_handles_labels())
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
    figure, axes = new_panels(2, 0.8 + 0.18 * rows)
    labels = pd.Series(short_labels(pd.Index(changes.names), "gene", 22), changes.genes.index)
    for panel, genes, title in zip(axes, (lowered, raised), ("Lowered most", "Raised most"), strict=True):
        _draw_levels(panel, genes, changes.floor)
        panel.set_yticks(range(len(genes)), labels[genes.index])
        panel.set_ylim(rows - 0.4, -0.6)
        panel.set_title(title, fontsize=10, y=1)
    legend(figure, *axes[0].get_legend_handles_labels())
    return figure


def _draw_levels(panel: Any, genes: pd.DataFrame, floor: float) -> None:
    places = np.arange(len(genes))
    normals, tumors, purified = (np.log2(genes[name] + floor) for name in ("normals", "tumors", "purified"))
    panel.hlines(places, tumors, purified, color="#aab2b9")
    if normals.notna().any():
        panel.plot(normals, places, ms=5, **_NORMALS)
    panel.plot(tumors, places, "o", color=_MEASURED, ms=5, label="As measured")
    panel.plot(purified, places, "o", color=_CANCER, ms=5, label="Purified")
    panel.set_xlabel(f"Mean log2(CPM + {floor:g})")
    panel.tick_params(axis="y", length=0)
    panel.grid(axis="y", color="#eef0f2")
    panel.set_axisbelow(True)
