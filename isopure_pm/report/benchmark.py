"""The page of a benchmark, and its plots."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from isopure_pm.benchmarking.differences import ALL
from isopure_pm.benchmarking.runner import BenchmarkResult
from isopure_pm.data.atlas.patients import count_in_atlas
from isopure_pm.errors import InputError
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, PANEL, dot_size, legend, new_panels, short_labels

_SHOWN = {
    "data": "Data set",
    "model": "Model",
    "mae": "Purity error",
    "bias": "Purity bias",
    "r": "Purity r",
    "cell_mae": "Cell purity error",
    "cell_r": "Cell purity r",
    "coverage": "Interval coverage",
    "width": "Interval width",
    "rmse": "Profile error",
    "gene_r": "Gene r",
    "spread": "Gene SD ratio",
    "profile_coverage": "Profile coverage",
    "seconds": "Seconds",
}
_OF_PROFILES = ["rmse", "gene_r", "spread", "profile_coverage"]
_ERRORS = {"mae": "purities", "rmse": "profiles"}
_TITLES = {
    "mae": "Purity: mean absolute error",
    "rmse": "Profiles: RMSE of log2",
    "coverage": "Coverage of 90% intervals",
    "seconds": "Seconds",
}
_MARKERS = "osD^vP"


def benchmark_page(trials: BenchmarkResult) -> str:
    """One self-contained HTML page."""
    scores = trials.scores
    first, answered = scores["model"].iloc[0], scores["status"] == "ok"
    against_first = trials.differences[trials.differences["against"] == first]
    flagged = scores[scores["failed_checks"].notna() | (scores["withheld"] > 0)]
    shown = scores[answered].filter(list(_SHOWN))
    of_profiles = shown.filter(["data", "model", *_OF_PROFILES]).dropna(subset="rmse")
    tumors = trials.purities.groupby("data", sort=False)["sample"]
    return render(
        "benchmark.html",
        trials=trials,
        models=list(scores["model"].unique()),
        headings=_SHOWN,
        in_training={data: seen for data, names in tumors if (seen := count_in_atlas(names.unique()))},
        has_mean=(against_first["data"] == ALL).any(),
        verdicts=_verdicts(against_first),
        unanswered=scores.loc[~answered, ["data", "model", "status", "message"]],
        flagged=flagged[["data", "model", "withheld", "failed_checks"]].astype({"withheld": int}),
        scores=[shown.drop(columns=_OF_PROFILES, errors="ignore"), of_profiles],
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
    figure, panels = new_panels(len(data_sets), 2.2, PANEL / 2 if len(data_sets) > 1 else PANEL)
    for data, title, axes in zip(data_sets, short_labels(data_sets, "data set", 20), panels, strict=True):
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        for place, model in enumerate(scores["model"].unique()):
            shown = purities[(purities["data"] == data) & (purities["model"] == model)]
            axes.plot(shown["truth"], shown["purity"], markersize=dot_size(len(shown)) * 0.7, **_look(place))
        axes.set(xlim=(0, 1.03), ylim=(0, 1.03), xlabel="True purity", ylabel="Estimated purity")
        axes.set_title(title, fontsize=9, loc="right")
    _legend(figure, scores)
    return figure


def _panels(layout: pd.DataFrame, figures: list[str]) -> tuple[Figure, list[Any]]:
    data_sets = layout["data"].unique()
    figure, panels = new_panels(
        len(figures), 0.8 + len(data_sets) * (0.12 + 0.07 * layout["model"].nunique())
    )
    for name, axes in zip(figures, panels, strict=True):
        axes.set_yticks(range(len(data_sets)), short_labels(data_sets, "data set", 22))
        axes.set_ylim(len(data_sets) - 0.5, -0.5)
        axes.set_title(_TITLES[name], fontsize=10, loc="right")
        axes.locator_params(axis="x", nbins=4)
        for row in range(0, len(data_sets), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0)
    return figure, panels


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
    legend(figure, handles[skip:], names[skip:])
