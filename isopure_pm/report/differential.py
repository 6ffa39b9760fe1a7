"""The page of a test for differential expression, and its plots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from isopure_pm.differential.result import DifferentialState
from isopure_pm.differential.table import LEAST_FROM_CANCER
from isopure_pm.report.colours import colours_of
from isopure_pm.report.lookup import lookup_names
from isopure_pm.report.names import headed, with_names
from isopure_pm.report.page import render
from isopure_pm.report.style import PALETTE, PANEL, dot_size, legend, new_panels, short_labels

_MOST_GENES, _MOST_OF_COMPOSITION = 300, 50
_NAMED, _GROUPS_IN_HALF_A_PANEL = 10, 6
_GREY = "#c5cbd1"
_TESTS = {"": "In the cancer cells", "bulk_": "On the bulk"}
_HEADINGS = {
    "is_bound": "At the ceiling",
    "fdr": "FDR",
    "bulk_log2_fold_change": "log2 fold change on the bulk",
    "bulk_fdr": "FDR on the bulk",
    "from_cancer": "Mean share from cancer",
    "call": "In the cancer cells",
}
_LOOKED_UP = ["log2_fold_change", "lower", "upper", "p", "fdr", "from_cancer", "mean_cpm"]
_LOOKED_UP += ["bulk_log2_fold_change", "bulk_p", "bulk_fdr"]


def differential_page(result: DifferentialState) -> str:
    """One self-contained HTML page. It holds no tumour's level of any gene."""
    table = result.table
    by_composition = table[table["composition_effect"]].nsmallest(_MOST_OF_COMPOSITION, "bulk_p")
    on_bulk = [*["bulk_log2_fold_change"] * (not result.contrasts), "bulk_fdr", "from_cancer"]
    return render(
        "differential.html",
        result=result,
        summary=result.summary,
        least_from_cancer=LEAST_FROM_CANCER,
        names=lookup_names(table["symbol"], result.gene_ids),
        findings=_findings(table),
        genes=_gene_list(result.significant.head(_MOST_GENES), [*result.leading_columns(), *on_bulk]),
        by_composition=_gene_list(by_composition, [*on_bulk, "call"]),
        composition=_composition(result),
        contrasts=_contrasts(result),
        volcano=plot_volcano(result),
        composition_plot=composition_plot(result),
        p_values=p_value_plot(result),
    )


def _findings(table: pd.DataFrame) -> dict[str, Any]:
    """Columns of differential.tsv for the look-up. Numbers are text, since JSON has no infinity."""
    numbers = {name: " ".join(map("{:.3g}".format, table[name])) for name in _LOOKED_UP}
    words = {name: table[name].fillna("").tolist() for name in ("call", "group", "against") if name in table}
    flags = {name: np.flatnonzero(table[name]).tolist() for name in ("is_bound", "composition_effect")}
    return {"numbers": numbers, **words, **flags}


def _gene_list(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    shown = rows.assign(is_bound=np.where(rows["is_bound"], "yes", ""))[[c for c in columns if c != "symbol"]]
    return headed(with_names(shown, _symbols_or_ids(rows["symbol"])), **_HEADINGS)


def _symbols_or_ids(symbols: pd.Series) -> pd.Series:
    return symbols.where(symbols.notna(), symbols.index.to_series())


def _composition(result: DifferentialState) -> pd.DataFrame:
    summary = result.summary
    groups = {f"mean in {group}": group for group in result.groups}
    groups |= {side: summary[side] for side in ("positive", "negative") if side in summary}
    return headed(
        result.composition.drop(columns=["p", "within_host_p"]),
        component="Share of RNA",
        fdr="FDR",
        within_host_fdr="FDR among non-tumour cells",
        difference="Difference" if result.groups else "Change for each unit",
        **{column: f"Mean in {group}" for column, group in groups.items()},
    )


def _contrasts(result: DifferentialState) -> pd.DataFrame:
    rows = {
        f"{number}. {group} against {against}": (
            *(each.summary[key] for key in ("tested", "up", "down")),
            ", ".join(each.summary["changed_components"]),
        )
        for number, ((group, against), each) in enumerate(result.contrasts.items(), 1)
    }
    columns = ["Genes tested", "Up", "Down", "Shares that differ"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="Contrast"), columns)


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
    figure, panels = new_panels(2, 3.8)
    for axes, (prefix, title) in zip(panels, _TESTS.items(), strict=True):
        change, height = table[f"{prefix}log2_fold_change"], -np.log10(table[f"{prefix}p"].clip(1e-300))
        for name, (rows, colour) in kinds.items():
            text = f"{name} ({rows.sum():,})"
            axes.plot(
                change[rows], height[rows], ".", color=colour, markersize=3.5, label=text, rasterized=True
            )
        if (called := table[f"{prefix}fdr"] <= result.summary["fdr"]).any():
            axes.axhline(height[called].min(), color="grey", linewidth=0.8, linestyle="--")
        axes.set(title=title, xlabel=across, ylabel="−log10 p")
        axes.margins(x=0.15, y=0.08)
        leaders = height[found if not prefix else called].nlargest(3 * _NAMED).index
        _name_points(axes, table["symbol"][leaders], change[leaders], height[leaders])
    handles, names = panels[1].get_legend_handles_labels()
    legend(figure, handles[::-1], names[::-1], markerscale=3)
    return figure


def _name_points(axes: Any, symbols: pd.Series, x: pd.Series, y: pd.Series) -> None:
    """The first few whose names would not overlap."""
    names = short_labels(_symbols_or_ids(symbols), "gene", 18)
    room = np.ptp(axes.get_xlim()) / 4, np.ptp(axes.get_ylim()) / 18
    placed: list[tuple[float, float]] = []
    for name, *point in zip(names, x, y, strict=True):
        if len(placed) < _NAMED and all((np.abs(np.subtract(point, other)) > room).any() for other in placed):
            placed.append((point[0], point[1]))
            axes.annotate(name, point, xytext=(0, 3), textcoords="offset points", fontsize=9, ha="center")


def composition_plot(result: DifferentialState) -> Figure:
    """Each sample's shares against its label, with a panel for each component."""
    samples, components = result.samples[result.samples["left_out"].isna()], result.composition.index
    groups = result.groups if result.contrasts else result.groups[::-1]
    width = PANEL / 2 if len(groups) <= _GROUPS_IN_HALF_A_PANEL else PANEL
    ticks = short_labels(groups, "group", 15)
    is_crowded = len(ticks) > 2 or len("".join(ticks)) > 16
    slant = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    figure, panels = new_panels(len(components), 2.5 if is_crowded else 1.9, width)
    kinds = ["cancer", *(name.removesuffix(" (cell type)") for name in components[1:])]
    colours, titles = colours_of(kinds), short_labels(components, "component", 22)
    for axes, title, kind, (_, shares), fdr in zip(
        panels,
        titles,
        kinds,
        samples.iloc[:, -len(components) :].items(),
        result.composition["fdr"],
        strict=True,
    ):
        dots = {"color": colours[kind], "markersize": dot_size(len(samples)) + 1}
        for place, group in enumerate(groups):
            values = shares[samples["group"] == group]
            axes.plot(place + np.linspace(-0.25, 0.25, len(values)), values, ".", **dots)
            axes.hlines(values.median(), place - 0.35, place + 0.35, color="black", zorder=3)
        if groups:
            axes.set_xticks(range(len(groups)), ticks, **slant)
        else:
            axes.plot(samples["value"], shares, ".", **dots)
            axes.set_xlabel(short_labels([result.summary["label"]], "label", 20)[0], fontsize=9)
        weight = "bold" if fdr <= result.summary["fdr"] else "normal"
        axes.set_title(f"{title}\nFDR {fdr:.2g}", fontsize=9, fontweight=weight)
        axes.set_ylabel("Share of RNA", fontsize=9)
    return figure


def p_value_plot(result: DifferentialState) -> Figure:
    figure, panels = new_panels(2, 2.4)
    for axes, (prefix, title) in zip(panels, _TESTS.items(), strict=True):
        axes.hist(result.table[f"{prefix}p"].dropna(), np.linspace(0, 1, 21), color=PALETTE[0])
        axes.set(title=title, xlabel="p", ylabel="Genes")
    return figure
