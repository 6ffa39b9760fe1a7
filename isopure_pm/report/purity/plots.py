"""Each sample's purities and misfit, and how they agree with the user's own estimates."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from isopure_pm.data.samples.purity import says_rna
from isopure_pm.errors import InputError
from isopure_pm.purify.state import FitState
from isopure_pm.report.purity.intervals import cell_level, level_name
from isopure_pm.report.purity.samples import (
    MOST_DRAWN,
    MOST_NAMED,
    draw_band,
    in_order,
    reference_purities,
    sample_axes,
    sample_table,
)
from isopure_pm.report.style import (
    INTERVAL_COLOUR,
    PALETTE,
    PANEL,
    dot_size,
    legend,
    new_figure,
    short_labels,
)

_FEWEST_FOR_CORRELATION, _MOST_LINES = 4, 100
_GREY, _GRID, _OWN_PART = "#c3c9ce", "#eef0f2", "#5ea6d1"
_DOT, _CELL_DOT, _CELL_INTERVAL = "#004e7c", "#00634a", "#a8dccd"


@dataclass(frozen=True)
class Measure:
    """One of the two purities: its name, and its columns in `purity_table`."""

    name: str
    value: str
    lower: str
    upper: str


RNA = Measure("Purity", "purity", "lower", "upper")
CELLS = Measure("Cell purity", "cell_purity", "cell_lower", "cell_upper")


def measures(fit: FitState) -> list[Measure]:
    """Those that the fit has, with first the one that the user's estimates are of."""
    if CELLS.value not in fit.purity_table:
        return [RNA]
    of_rna = fit.estimates is not None and says_rna(fit.estimates.name)
    return [RNA, CELLS] if of_rna else [CELLS, RNA]


@dataclass(frozen=True)
class EstimateAgreement:
    """A purity against the user's estimates. A figure that these samples cannot give is None."""

    measure: Measure
    samples: int
    mean_difference: float
    mean_absolute_difference: float
    pearson: float | None
    spearman: float | None
    inside: int | None
    """How many of the estimates lie inside their sample's interval."""


def compared(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have an estimate. A purity that was given would only be compared with itself."""
    return table[table["estimate"].notna() & ~table["given"] & ~table["cells_given"]]


def agreement(table: pd.DataFrame, measure: Measure = RNA) -> EstimateAgreement | None:
    rows = compared(table)
    if rows.empty:
        return None
    ours, theirs = rows[measure.value], rows["estimate"]
    correlated = len(rows) >= _FEWEST_FOR_CORRELATION and min(ours.std(), theirs.std()) > 1e-9
    inside = theirs.between(rows[measure.lower], rows[measure.upper]) if measure.lower in rows else None
    return EstimateAgreement(
        measure,
        len(rows),
        float((ours - theirs).mean()),
        float((ours - theirs).abs().mean()),
        float(ours.corr(theirs)) if correlated else None,
        float(ours.rank().corr(theirs.rank())) if correlated else None,
        None if inside is None else int(inside.sum()),
    )


def plot_purity(fit: FitState) -> Figure:
    """Each sample's purity, in order, with its interval if the fit has them.

    The interval's darker part is a Gaussian interval at the same level, for the sample's own error alone.

    Args:
        fit: a `Fit`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_purity(fit).savefig("purity.png")
    """
    table, reference = in_order(sample_table(fit)), reference_purities(fit)
    figure, axes, named = sample_axes(table, "Purity (share of RNA)")
    if reference is not None:
        band = axes.axvspan if named else axes.axhspan
        band(*reference.quantile([0.1, 0.9]), color=_GRID, zorder=0, label="Middle 80% of the reference")
    if fit.uncertainty is not None:
        label = f"{level_name(fit.uncertainty)} interval"
        _intervals(axes, table, table["lower"], table["upper"], INTERVAL_COLOUR, label)
        if table["common_share"].notna().any():
            half_width = NormalDist().inv_cdf((1 + fit.uncertainty.level) / 2) * table["own_sd"]
            lower, upper = (
                (table["purity"] + side * half_width).clip(table["lower"], table["upper"]) for side in (-1, 1)
            )
            _intervals(axes, table, lower, upper, _OWN_PART, "Its own error alone")
    _dots(axes, table, RNA, _DOT)
    _legend(figure, axes)
    return figure


def plot_cell_purity(fit: FitState) -> Figure:
    """Each sample's share of cancer cells, in order, with its interval.

    Args:
        fit: a `Fit` that has `cell_purity`.

    Returns:
        A matplotlib figure.

    Examples:
        >>> cohort = iso.simulate(6, 4, 600, infiltrate=True)
        >>> plot_cell_purity(iso.fit(cohort.tumors, cohort.normals)).savefig("cell_purity.png")
    """
    if CELLS not in measures(fit):
        raise InputError(
            "This fit has no cell_purity. It needs --model tissue, and human genes that we know."
        )
    table = in_order(sample_table(fit), CELLS.value)
    figure, axes, named = sample_axes(table, "Cell purity (share of cells)")
    if not named:
        axes.set_xlabel("Tumours, in order of cell purity")
    _intervals(
        axes, table, table[CELLS.lower], table[CELLS.upper], _CELL_INTERVAL, f"{cell_level(fit)} interval"
    )
    _dots(axes, table, CELLS, _CELL_DOT)
    _legend(figure, axes)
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
    figure, axes = new_figure(PANEL, 0.7 + 0.22 * len(shown))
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
    figure, axes = new_figure(PANEL, 2.8)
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
    """The user's estimates against `cell_purity` or, if there is none or their heading says RNA, `purity`.

    Args:
        fit: a `Fit` that has estimates.

    Returns:
        A matplotlib figure.

    Examples:
        >>> plot_estimates(fit.with_estimates(cohort.purity)).savefig("estimates.png")
    """
    table, measure = compared(sample_table(fit)), measures(fit)[0]
    if table.empty:
        raise InputError(
            "No estimated purity has an estimate of yours to be compared with. "
            "Give some with fit.with_estimates(...), or with --estimates."
        )
    figure, axes = new_figure(PANEL, 3.8)
    axes.plot([0, 1], [0, 1], color=_GREY, linewidth=1)
    if measure.lower in table and len(table) <= MOST_DRAWN:
        faint = 0.4 if len(table) > 150 else 1
        axes.vlines(
            table["estimate"],
            table[measure.lower],
            table[measure.upper],
            color=INTERVAL_COLOUR,
            lw=1,
            alpha=faint,
        )
    for rows, style in _kinds(table, dot_size(len(table))):
        axes.plot(rows["estimate"], rows[measure.value], **style)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Your estimate", ylabel=measure.name)
    _legend(figure, axes)
    return figure


def _intervals(
    axes: Any, table: pd.DataFrame, lower: pd.Series, upper: pd.Series, colour: str, label: str
) -> None:
    if len(table) <= MOST_NAMED:
        axes.hlines(table["place"], lower, upper, color=colour, lw=3, label=label)
    elif len(table) <= _MOST_LINES:
        axes.vlines(table["place"], lower, upper, color=colour, lw=min(180 / len(table), 3), label=label)
    else:
        draw_band(axes, pd.concat([lower, upper], axis=1), color=colour, label=label)


def _dots(axes: Any, table: pd.DataFrame, measure: Measure, colour: str) -> None:
    named = len(table) <= MOST_NAMED
    for rows, style in _kinds(table, 6 if named else float(np.clip(160 / len(table), 1.5, 4)), colour):
        axes.plot(*(rows[measure.value], rows["place"])[:: 1 if named else -1], **style)
    axes.grid(axis="both" if named else "y", color="#e2e6e9")


def _kinds(table: pd.DataFrame, size: float, dot: str = _DOT) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """The samples of each kind that there is, with its marker. The few that matter stay large in a crowd."""
    flagged, given = table["flags"] != "", table["given"]
    kinds = [
        (table[~flagged & ~given], "Tumour", "o", dot, size),
        (table[~flagged & given], "Purity given", "s", PALETTE[6], size),
        (table[flagged], "Has a note in the table", "D", PALETTE[1], max(size, 3.5 * (flagged.sum() < 100))),
    ]
    return [
        (rows, {"label": label, "marker": marker, "color": colour, "ms": ms, "ls": "none", "clip_on": False})
        for rows, label, marker, colour, ms in kinds
        if len(rows)
    ]


def _legend(figure: Figure, axes: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if labels != ["Tumour"]:
        legend(figure, handles, labels)


def _name_worst(axes: Any, bad: pd.DataFrame, tallest: float) -> None:
    """Name the worst fits, as far as their names do not overlap."""
    lowest = np.inf
    for _, row in bad.nlargest(5, "misfit").iterrows():
        if row["misfit"] < lowest - tallest / 14:
            side, align = (-6, "right") if row["purity"] > 0.5 else (6, "left")
            point, lowest = (row["purity"], row["misfit"]), row["misfit"]
            axes.annotate(row["label"], point, (side, 2), textcoords="offset points", ha=align, fontsize=9)
