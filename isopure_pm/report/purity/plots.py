"""Plots with one mark for each sample: purity, composition, fit, and the user's own estimates."""

from itertools import cycle
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.intervals import level_name
from isopure_pm.report.purity.samples import (
    compared,
    compartment_weights,
    normal_weights,
    reference_purities,
    sample_table,
)
from isopure_pm.report.style import INTERVAL_COLOUR, PALETTE, dot_size, new_figure, short_labels

MOST_NAMED = 30
"""Up to this many samples get a named row each; more stand side by side, unnamed."""

_WIDTH = 9.4
_MOST_COLOURED = 6
_HOST_COLOURS = (PALETTE[4], PALETTE[2], PALETTE[3], PALETTE[5], PALETTE[7], PALETTE[1])
_GREY, _GRID, _OWN_PART = "#c3c9ce", "#eef0f2", "#5ea6d1"
_DOT = "#004e7c"
_PURITY = "Purity: the share of the RNA from cancer cells"


def plot_purity(fit: FitState) -> Figure:
    """Each sample's purity, in order, with its interval once the fit has been sampled.

    The interval's darker part is a Gaussian interval at the same level, for the sample's own error alone.

    Args:
        fit: a `Fit`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_purity(fit).savefig("purity.png")
    """
    table = _in_order(fit)
    reference = reference_purities(fit)
    figure, axes, named = _sample_axes(table, _PURITY if len(table) <= MOST_NAMED else "Purity")
    size = 6 if named else float(np.clip(260 / len(table), 2, 5))
    if reference is not None:
        band = axes.axvspan if named else axes.axhspan
        band(
            *reference.quantile([0.1, 0.9]), color=_GRID, zorder=0, label="Middle 80% of the reference cohort"
        )
    if fit.uncertainty is not None:
        label = f"{level_name(fit.uncertainty)} interval ({fit.uncertainty.method})"
        lines = axes.hlines if named else axes.vlines
        width = 3 if named else float(np.clip(450 / len(table), 1.3, 3))
        lines(table["place"], table["lower"], table["upper"], color=INTERVAL_COLOUR, lw=width, label=label)
        if table["common_share"].notna().any():
            reach = NormalDist().inv_cdf((1 + fit.uncertainty.level) / 2) * table["own_sd"]
            ends = ((table["purity"] + side * reach).clip(table["lower"], table["upper"]) for side in (-1, 1))
            lines(table["place"], *ends, color=_OWN_PART, lw=width, label="Without the cohort's common error")
    for rows, style in _kinds(table, size):
        points = (rows["purity"], rows["place"]) if named else (rows["place"], rows["purity"])
        axes.plot(*points, **style)
    axes.grid(axis="both" if named else "y", color="#e2e6e9")
    _legend(figure, axes)
    return figure


def plot_composition(fit: FitState) -> Figure:
    """Each sample as cancer, any compartments, and normals. The least used normals share one colour.

    Args:
        fit: a `Fit`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_composition(fit).savefig("composition.png")
    """
    table, compartments = _in_order(fit), compartment_weights(fit)
    weights, shares = pd.concat([compartments, normal_weights(fit)]), fit.composition.loc[table.index]
    # Beside compartments, the normals are one tissue.
    own_colour = len(compartments) or _MOST_COLOURED
    coloured, rest = weights.index[:own_colour], weights.index[own_colour:]
    layers = [(shares.iloc[:, fit.data.components.cancer], "Cancer", PALETTE[0])]
    layers += [
        (shares[name], weights.at[name, "label"], colour)
        for name, colour in zip(coloured, cycle(_HOST_COLOURS))
    ]
    if len(rest):
        label = f"{len(rest):,} other normals" if len(rest) > 1 else weights["label"].iloc[-1]
        label = "Normal tissue" if len(compartments) else label
        layers.append((shares[rest].sum(axis=1), label, _GREY))

    figure, axes, named = _sample_axes(table, "Share of the RNA")
    start, handles = np.zeros(len(table)), []
    for layer, _, colour in layers:
        if named:
            handles.append(axes.barh(table["place"], layer, left=start, color=colour))
        else:
            edges = np.arange(len(table) + 1) + 0.5
            handles.append(axes.stairs(start + layer, edges, baseline=start, fill=True, color=colour, lw=0))
        start = start + layer.to_numpy()
    labels = [label for _, label, _ in layers]
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def plot_origins(fit: FitState) -> Figure:
    """ω: the weight of each candidate tissue of origin, for the 15 with the most.

    Args:
        fit: a `Fit` that has `omega`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> fit = iso.fit(cohort.tumors, cohort.normals, origins=cohort.normals, model="robust")
        >>> plot_origins(fit).savefig("origins.png")
    """
    omega = fit.omega
    shown = omega.set_axis(short_labels(omega.index, "origin")).nlargest(15)
    figure, axes = new_figure(7, 0.9 + 0.24 * len(shown))
    axes.barh(range(len(shown)), shown, color=PALETTE[2])
    axes.set_yticks(range(len(shown)), shown.index)
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Weight ω")
    return figure


def plot_misfit(fit: FitState) -> Figure:
    """How far each sample lies from its fitted mixture, against its purity.

    Args:
        fit: a `Fit`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_misfit(fit).savefig("misfit.png")
    """
    table, limit = sample_table(fit), float(fit.step1["misfit_limit"])
    figure, axes = new_figure(7, 3.5)
    tallest = max(limit, table["misfit"].max())
    if fit.applied_to is not None:
        misfits = fit.applied_to.step1["misfit"].values
        axes.plot(reference_purities(fit), misfits, ".", color=_GREY, label="Reference cohort")
        tallest = max(tallest, misfits.max())
    for rows, style in _kinds(table, dot_size(len(table))):
        axes.plot(rows["purity"], rows["misfit"], **style)
    axes.axhline(limit, color=PALETTE[1], linestyle="--", linewidth=1, label="Limit for a bad fit")
    axes.set(xlim=(0, 1), ylim=(0, 1.12 * tallest), xlabel="Purity", ylabel="Misfit (RMS of log2 ratios)")
    _name_worst(axes, table[table["fits_badly"]], tallest)
    _legend(figure, axes)
    return figure


def plot_estimates(fit: FitState) -> Figure:
    """Purity against the estimates that the user gave for comparison.

    Args:
        fit: a `Fit` that has estimates.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_estimates(fit.with_estimates(cohort.purity)).savefig("estimates.png")
    """
    table = compared(sample_table(fit))
    if table.empty:
        raise InputError(
            "No estimated purity has an estimate of yours to be compared with. "
            "Give some with fit.with_estimates(...), or with --estimates."
        )
    figure, axes = new_figure(4.4, 4.4)
    axes.plot([0, 1], [0, 1], color=_GREY, linewidth=1)
    if "lower" in table:
        faint = 0.4 if len(table) > 150 else 1
        axes.vlines(
            table["estimate"], table["lower"], table["upper"], color=INTERVAL_COLOUR, lw=1, alpha=faint
        )
    for rows, style in _kinds(table, dot_size(len(table))):
        axes.plot(rows["estimate"], rows["purity"], **style)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Your estimate", ylabel="Purity", aspect="equal")
    _legend(figure, axes)
    return figure


def _in_order(fit: FitState) -> pd.DataFrame:
    table = sample_table(fit).sort_values("purity", kind="stable")
    return table.assign(place=np.arange(1, len(table) + 1))


def _sample_axes(table: pd.DataFrame, measure: str) -> tuple[Figure, Any, bool]:
    """Axes with the samples along one side and shares along the other, and whether samples are named rows."""
    named, span = len(table) <= MOST_NAMED, (0.5, len(table) + 0.5)
    figure, axes = new_figure(_WIDTH, 1.5 + 0.22 * len(table) if named else 3.8)
    if named:
        axes.set_yticks(table["place"], table["label"])
        axes.set(xlim=(0, 1), ylim=span, xlabel=measure)
        axes.tick_params(axis="y", length=0)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.set(xlim=span, ylim=(0, 1), xlabel="Tumours, in order of purity", ylabel=measure)
    axes.set_axisbelow(True)
    return figure, axes, named


def _kinds(table: pd.DataFrame, size: float) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """The samples of each kind that there is, with its marker. The few that matter stay large in a crowd."""
    flagged, given = table["flags"] != "", table["given"]
    kinds = [
        (table[~flagged & ~given], "Estimated purity", "o", _DOT, size),
        (table[~flagged & given], "Purity given", "s", PALETTE[6], size),
        (table[flagged], "Named by a check", "D", PALETTE[1], max(size, 4.5)),
    ]
    return [
        (rows, {"label": label, "marker": marker, "color": colour, "ms": ms, "ls": "none", "clip_on": False})
        for rows, label, marker, colour, ms in kinds
        if len(rows)
    ]


def _legend(figure: Figure, axes: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if labels != ["Estimated purity"]:
        figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=3 if len(labels) > 4 else 4,
            frameon=False,
            fontsize=9,
        )


def _name_worst(axes: Any, bad: pd.DataFrame, tallest: float) -> None:
    """Name the worst fits, as far as their names do not overlap."""
    lowest = np.inf
    for _, row in bad.nlargest(5, "misfit").iterrows():
        if row["misfit"] < lowest - tallest / 18:
            side, align = (-6, "right") if row["purity"] > 0.5 else (6, "left")
            point, lowest = (row["purity"], row["misfit"]), row["misfit"]
            axes.annotate(row["label"], point, (side, 2), textcoords="offset points", ha=align, fontsize=8)
