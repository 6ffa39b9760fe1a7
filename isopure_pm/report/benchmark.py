"""The page of a benchmark, and its plots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from isopure_pm.benchmarking.differences import ALL
from isopure_pm.benchmarking.runner import BenchmarkResult
from isopure_pm.errors import InputError
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, dot_size, new_figure, short_labels

_SHOWN = ["data", "model", "mae", "bias", "r", "cell_mae", "cell_r", "coverage", "width"]
_SHOWN += ["rmse", "gene_r", "spread", "profile_coverage", "seconds"]
_ERRORS = {"mae": "purities", "rmse": "profiles"}
_TITLES = {
    "mae": "Purity: mean absolute error",
    "rmse": "Profiles: RMSE of log2",
    "coverage": "Coverage of 90% intervals",
    "seconds": "Seconds",
}
_MARKERS = "osD^vP"
_PANELS_A_ROW = 4


def benchmark_page(trials: BenchmarkResult) -> str:
    """One self-contained HTML page."""
    scores = trials.scores
    first, answered = scores["model"].iloc[0], scores["status"] == "ok"
    against_first = trials.differences[trials.differences["against"] == first]
    flagged = scores[scores["failed_checks"].notna() | (scores["withheld"] > 0)]
    return render(
        "benchmark.html",
        trials=trials,
        models=list(scores["model"].unique()),
        verdicts=_verdicts(against_first),
        unanswered=scores.loc[~answered, ["model", "data", "status", "message"]],
        flagged=flagged[["model", "data", "withheld", "failed_checks"]].astype({"withheld": int}),
        scores=scores[answered].filter(_SHOWN).dropna(axis=1, how="all"),
        overview=plot_benchmark(scores) if answered.any() else None,
        purities=purities_plot(scores, trials.purities) if answered.any() else None,
        differences=differences_plot(scores, against_first) if len(against_first) else None,
    )


def _verdicts(differences: pd.DataFrame) -> list[str]:
    sentences = []
    errors = differences[differences["figure"].isin(_ERRORS) & (differences["data"] != ALL)]
    for (model, against, figure), rows in errors.groupby(["model", "against", "figure"], sort=False):
        better, worse = int((rows["upper"] < 0).sum()), int((rows["lower"] > 0).sum())
        sentences.append(
            f"The {_ERRORS[figure]} of {model} are better than those of {against} on {better} of {len(rows)} "
            f"data sets, worse on {worse}, and not told apart on {len(rows) - better - worse}."
        )
    return sentences


def plot_benchmark(scores: pd.DataFrame) -> Figure:
    """Each model's errors, coverage and time on each data set.

    Args:
        scores: what `benchmark` returned.

    Returns:
        A panel for each figure that some model has.

    Examples:
        >>> len(plot_benchmark(iso.benchmark(["robust"], scenarios="plain")).axes) >= 3
        True
    """
    figures = [name for name in _TITLES if scores[name].notna().any()]
    if not figures:
        raise InputError("No model gave an answer, so there is nothing to plot.")
    figure, panels = _panels(scores, figures)
    for name, axes in zip(figures, panels, strict=True):
        _dots(axes, scores, scores, name)
        axes.set_xlim(left=-0.03 * axes.get_xlim()[1])
        if name == "coverage":
            axes.axvline(0.9, color="grey", linewidth=0.8)
            axes.set_xlim(-0.04, 1.04)
    _legend(figure, scores)
    return figure


def differences_plot(scores: pd.DataFrame, differences: pd.DataFrame) -> Figure:
    """Differences from one model, with their intervals."""
    figures = [name for name in _TITLES if (differences["figure"] == name).any()]
    layout = pd.concat([scores[["model", "data"]], differences[["model", "data"]]])
    figure, panels = _panels(layout, figures)
    for name, axes in zip(figures, panels, strict=True):
        axes.axvline(0, color="grey", linewidth=0.8)
        _dots(axes, layout, differences[differences["figure"] == name], "difference")
    _legend(figure, scores, skip=1)
    return figure


def purities_plot(scores: pd.DataFrame, purities: pd.DataFrame) -> Figure:
    """Estimated against true purity, a panel a data set."""
    data_sets = purities["data"].unique()
    columns = min(len(data_sets), _PANELS_A_ROW)
    rows = -(-len(data_sets) // columns)
    figure, grid = new_figure(max(2.3 * columns, 4), 2.3 * rows + 0.8, rows, columns, squeeze=False)
    for axes in grid.flat[len(data_sets) :]:
        axes.set_visible(False)
    for data, title, axes in zip(data_sets, short_labels(data_sets, "data set"), grid.flat, strict=False):
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        for place, model in enumerate(scores["model"].unique()):
            shown = purities[(purities["data"] == data) & (purities["model"] == model)]
            axes.plot(shown["truth"], shown["purity"], markersize=dot_size(len(shown)) * 0.7, **_look(place))
        axes.set(xlim=(0, 1.03), ylim=(0, 1.03), aspect=1)
        axes.set_title(title, fontsize=10)
    figure.supxlabel("True purity", fontsize=10)
    figure.supylabel("Estimated purity", fontsize=10)
    _legend(figure, scores)
    return figure


def _panels(layout: pd.DataFrame, figures: list[str]) -> tuple[Figure, np.ndarray]:
    data_sets = layout["data"].unique()
    height = 1.3 + len(data_sets) * (0.16 + 0.08 * layout["model"].nunique())
    figure, grid = new_figure(1.4 + 2.1 * len(figures), height, 1, len(figures), sharey=True, squeeze=False)
    grid[0, 0].set_yticks(range(len(data_sets)), short_labels(data_sets, "data set"))
    grid[0, 0].set_ylim(len(data_sets) - 0.5, -0.5)
    for name, axes in zip(figures, grid[0], strict=True):
        axes.set_xlabel(_TITLES[name], fontsize=9)
        for row in range(0, len(data_sets), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0)
    return figure, grid[0]


def _dots(axes: Any, layout: pd.DataFrame, table: pd.DataFrame, column: str) -> None:
    models, data_sets = layout["model"].unique(), pd.Index(layout["data"].unique())
    for place, model in enumerate(models):
        rows = table[table["model"] == model]
        heights = data_sets.get_indexer(rows["data"]) + 0.7 * ((place + 0.5) / len(models) - 0.5)
        axes.plot(rows[column], heights, markersize=4.5, **_look(place))
        if "lower" in rows:
            axes.hlines(heights, rows["lower"], rows["upper"], color=_look(place)["color"])


def _look(place: int) -> dict[str, Any]:
    return {
        "color": PALETTE[place % len(PALETTE)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "linestyle": "",
    }


def _legend(figure: Figure, scores: pd.DataFrame, skip: int = 0) -> None:
    names = short_labels(scores["model"].unique(), "model")
    handles = [Line2D([], [], **_look(place)) for place in range(len(names))]
    figure.legend(
        handles[skip:], names[skip:], loc="outside upper center", ncols=4, frameon=False, fontsize=9
    )
