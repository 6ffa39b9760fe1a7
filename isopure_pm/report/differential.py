"""The page of a test for differential expression, and its plots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from isopure_pm.differential.result import DifferentialState
from isopure_pm.differential.table import LEAST_FROM_CANCER
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, dot_size, new_figure, plain, short_labels

_MOST_GENES, _MOST_OF_COMPOSITION = 300, 50
_NAMED, _PANELS_ACROSS = 10, 5
_GREY = "#c5cbd1"


def differential_page(result: DifferentialState) -> str:
    """One self-contained HTML page."""
    table, summary = result.table, result.summary
    by_composition = table[table["composition_effect"]].nsmallest(_MOST_OF_COMPOSITION, "bulk_p")
    on_bulk = [*["bulk_log2_fold_change"] * (not result.contrasts), "bulk_fdr", "from_cancer"]
    means = {side: f"mean in {summary[side]}" for side in ("positive", "negative") if side in summary}
    contrasts = pd.DataFrame(summary.get("contrasts", []))
    return render(
        "differential.html",
        result=result,
        summary=summary,
        least_from_cancer=LEAST_FROM_CANCER,
        genes=result.significant.head(_MOST_GENES)[[*result.leading_columns(), *on_bulk]],
        by_composition=by_composition[["symbol", *on_bulk, "call"]].dropna(axis=1, how="all"),
        composition=result.composition.drop(columns=["p", "within_host_p"]).rename(columns=means),
        contrasts=contrasts.rename(columns={"positive": "group", "negative": "against"})
        .assign(shares=[", ".join(each.summary["changed_components"]) for each in result.contrasts.values()])
        .set_axis(pd.RangeIndex(1, len(contrasts) + 1, name="contrast")),
        volcano=plot_volcano(result),
        composition_plot=composition_plot(result),
        p_values=p_value_plot(result),
    )


def plot_volcano(result: DifferentialState) -> Figure:
    """The test in the cancer cells beside the test on the bulk, with each gene in one colour in both.

    Args:
        result: what `differential` returned.

    Returns:
        Two panels, which set apart changes in the cancer from changes of composition. For several groups,
        each gene has its overall p value and the fold change of its strongest contrast.

    Examples:
        >>> len(plot_volcano(iso.differential(fit, cohort.clinical, "label")).axes)
        2
    """
    table = result.table[result.table["bulk_p"].notna()]
    found = table["fdr"] <= result.summary["fdr"]
    rest = ~found & ~table["composition_effect"]
    kinds = {
        "Not significant": (rest & table["determined"], _GREY),
        "Otherwise undetermined": (rest & ~table["determined"], PALETTE[6]),
        "Change of composition": (table["composition_effect"], PALETTE[4]),
        "Change in the cancer": (found, PALETTE[0]),
    }
    unit = {"number": " for each unit", "several groups": ", strongest contrast"}
    across = "log2 fold change" + unit.get(result.summary["label_kind"], "")
    figure, panels = new_figure(9.4, 4.6, 1, 2)
    for axes, prefix, title in zip(
        panels, ("", "bulk_"), ("In the cancer cells", "On the bulk"), strict=True
    ):
        change, height = table[f"{prefix}log2_fold_change"], -np.log10(table[f"{prefix}p"].clip(1e-300))
        for name, (rows, colour) in kinds.items():
            text = f"{name} ({rows.sum():,})"
            axes.plot(
                change[rows], height[rows], ".", color=colour, markersize=3.5, label=text, rasterized=True
            )
        if (called := table[f"{prefix}fdr"] <= result.summary["fdr"]).any():
            axes.axhline(height[called].min(), color="grey", linewidth=0.8, linestyle="--")
        axes.set(title=title, xlabel=across, ylabel="−log10 p")
        axes.margins(x=0.12, y=0.07)
        leaders = height[found if not prefix else called].nlargest(3 * _NAMED).index
        _name_points(axes, table["symbol"][leaders], change[leaders], height[leaders])
    handles, names = panels[1].get_legend_handles_labels()
    figure.legend(
        handles[::-1], names[::-1], loc="outside lower center", ncols=2, frameon=False, markerscale=3
    )
    return figure


def _name_points(axes: Any, symbols: pd.Series, x: pd.Series, y: pd.Series) -> None:
    """The first few whose names would not overlap."""
    names = short_labels(symbols.where(symbols.notna(), symbols.index.to_series()), "gene", 18)
    room = np.ptp(axes.get_xlim()) / 5, np.ptp(axes.get_ylim()) / 25
    placed: list[tuple[float, float]] = []
    for name, *point in zip(names, x, y, strict=True):
        if len(placed) < _NAMED and all((np.abs(np.subtract(point, other)) > room).any() for other in placed):
            placed.append((point[0], point[1]))
            axes.annotate(name, point, xytext=(0, 3), textcoords="offset points", fontsize=7.5, ha="center")


def composition_plot(result: DifferentialState) -> Figure:
    """Each sample's shares against its label, with a panel for each component."""
    samples, components = result.samples[result.samples["left_out"].isna()], result.composition.index
    groups = result.groups if result.contrasts else result.groups[::-1]
    columns = min(len(components), _PANELS_ACROSS)
    rows = -(-len(components) // columns)
    figure, panels = new_figure(1.8 * columns + 0.4, 1.7 * rows + 0.6, rows, columns, squeeze=False)
    size, titles = dot_size(len(samples)), short_labels(components, "component", 22)
    for axes, title, (_, shares), fdr in zip(
        panels.flat,
        titles,
        samples.iloc[:, -len(components) :].items(),
        result.composition["fdr"],
        strict=False,
    ):
        for place, group in enumerate(groups):
            values = shares[samples["group"] == group]
            spread = place + np.linspace(-0.25, 0.25, len(values))
            axes.plot(spread, values, ".", color=PALETTE[place % len(PALETTE)], markersize=size)
            axes.hlines(values.median(), place - 0.35, place + 0.35, color="black", zorder=3)
        if groups:
            slant = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if len(groups) > 2 else {}
            axes.set_xticks(range(len(groups)), short_labels(groups, "group", 11), fontsize=7.5, **slant)
        else:
            axes.plot(samples["value"], shares, ".", color=PALETTE[0], markersize=size)
        weight = "bold" if fdr <= result.summary["fdr"] else "normal"
        axes.set_title(f"{title}\nFDR {fdr:.2g}", fontsize=8.5, fontweight=weight)
    for axes in panels.flat[len(components) :]:
        axes.remove()
    figure.supxlabel(plain(result.summary["label"]), fontsize=10)
    figure.supylabel("Share of RNA", fontsize=10)
    return figure


def p_value_plot(result: DifferentialState) -> Figure:
    figure, panels = new_figure(7, 2.4, 1, 2, sharey=True)
    for axes, column, title in zip(
        panels, ("p", "bulk_p"), ("In the cancer cells", "On the bulk"), strict=True
    ):
        axes.hist(result.table[column].dropna(), np.linspace(0, 1, 21), color=PALETTE[0])
        axes.set(title=title, xlabel="p")
    panels[0].set_ylabel("Genes")
    return figure
