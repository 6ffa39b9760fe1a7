"""One patient's page, which prints on two sheets. It names no other sample."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.data.genes.drug_targets import CLINICAL_NAMES
from isopure_pm.data.names import count
from isopure_pm.purify.outliers import FOLD, Outliers
from isopure_pm.purify.ranges import FEWEST_TUMORS, Ranges, percentile_of
from isopure_pm.purify.state import FitState
from isopure_pm.report.colours import colours_of
from isopure_pm.report.names import cell_type_labels
from isopure_pm.report.page import render
from isopure_pm.report.purity.checks import all_checks, topic_of
from isopure_pm.report.purity.methods import methods_paragraph

# What the sheets have room for.
_GENE_ROWS, _LISTED_ROWS, _UNDER_ROWS, _LETTERS, _CELL_TYPE_ROWS = 18, 12, 4, 320, 14
_AXIS_FOLDS = 1 / 32, 256


def patient_page(fit: FitState, row: int) -> str:
    """Of the tumour in this row of `fit.data`, as HTML that needs no other file and no network."""
    withheld, fit = len(fit.withheld), fit.passing()
    name, comparison = fit.data.samples[row], fit.comparison
    tumor, outliers = fit.purity_table.iloc[row], comparison.table(row)
    return render(
        "patient.html",
        fit=fit,
        name=name,
        withheld=withheld,
        tumor=tumor,
        count=count,
        reference=comparison.ranges,
        fewest=FEWEST_TUMORS,
        fold=FOLD,
        purity=_purity(fit, row, tumor, comparison.ranges),
        estimate=np.nan if fit.estimates is None else fit.estimates.iloc[row],
        unknown_tissue=_unknown_tissue(fit, row),
        genes=_gene_tables(comparison, outliers),
        cell_types=_cell_types(fit, row, comparison.ranges),
        origin=fit.omega.idxmax() if fit.data.origin_panel is not None and "omega" in fit.step1 else None,
        findings=_findings(fit, name),
        methods=methods_paragraph(fit),
        on_axis=_on_axis,
        rounded=_rounded,
    )


def _purity(fit: FitState, row: int, tumor: pd.Series, reference: Ranges | None) -> dict[str, Any]:
    """The share of cells, which a pathologist knows, or else the share of RNA."""
    of_cells, drawn = fit.has_cell_purity, fit.uncertainty
    prefix, known = ("cell_", fit.data.known_cells) if of_cells else ("", fit.data.known_purity)
    share = pd.Series({"cell_purity" if of_cells else "cancer": tumor[f"{prefix}purity"]})
    return {
        "of_cells": of_cells,
        "value": share.iloc[0],
        "lower": tumor.get(f"{prefix}lower"),
        "upper": tumor.get(f"{prefix}upper"),
        "level": drawn.level if drawn is not None and f"{prefix}lower" in drawn.table else 0.9,
        "given": not np.isnan(known[row]),
        **_against(share, reference).iloc[0],
    }


def _unknown_tissue(fit: FitState, row: int) -> float:
    """The share of tissue that is like no normal and no organ. An unusual cancer can pass for it."""
    if not fit.data.components.has_other:
        return 0.0
    other = fit.composition.iloc[row, fit.data.components.other.start]
    return float(other * fit.step1["other_mixture"].values[row, -1])


def _against(shares: pd.Series, reference: Ranges | None) -> pd.DataFrame:
    """Each share's `median` and `percentile` in the reference; NaN where that has none."""
    if reference is None:
        return pd.DataFrame(np.nan, shares.index, ["median", "percentile"])
    ranges = reference.shares.reindex(shares.index)
    return pd.DataFrame(
        {"median": ranges[50], "percentile": percentile_of(shares.to_numpy(), ranges.to_numpy())}
    )


def _gene_tables(comparison: Outliers, outliers: pd.DataFrame) -> dict[str, Any]:
    """The first rows of each kind, and the names of the listed genes that have none."""
    if comparison.ranges is not None:
        ranges = comparison.ranges.genes.reindex(outliers["gene"])
        with np.errstate(all="ignore"):
            usual = ranges[[5, 95]].to_numpy() / ranges[[50]].to_numpy()
            outliers = outliers.assign(usual_low=usual[:, 0], usual_high=usual[:, 1])
    names = outliers["symbol"].fillna(outliers["gene"])
    outliers = outliers.assign(name=names, clinical_name=names.map(lambda name: CLINICAL_NAMES.get(name, "")))
    called, listed = outliers["call"].isin(["over", "under"]), outliers["listed"]
    first = pd.concat([outliers[listed & called], outliers[listed & ~called]])
    over, under = (outliers[~listed & (outliers["call"] == call)] for call in ("over", "under"))
    room = _GENE_ROWS - min(len(first), _LISTED_ROWS)
    under_rows = min(len(under), max(min(_UNDER_ROWS, room // 3), room - len(over)))
    places = comparison.listed
    unremarkable = (places >= 0) & ~comparison.profiles.data.genes[places].isin(first["gene"])
    listed_names = pd.Index(comparison.listed_names)
    return {
        "listed": first[:_LISTED_ROWS],
        "over": over[: room - under_rows],
        "under": under[:under_rows],
        "more": _some(first["name"][_LISTED_ROWS:]),
        "unremarkable": _some(listed_names[unremarkable]),
        "absent": _some(listed_names[places < 0]),
        "counts": outliers["call"].value_counts().to_dict(),
    }


def _some(names: Iterable[str]) -> str:
    """As many as have room."""
    listed = [name[:20] for name in names]
    shown = int(np.searchsorted(np.cumsum([len(name) + 2 for name in listed]), _LETTERS))
    return ", ".join(listed[:shown]) + f" and {len(listed) - shown} more" * (shown < len(listed))


def _cell_types(fit: FitState, row: int, reference: Ranges | None) -> pd.DataFrame | None:
    """The largest, in the order of cell_types.tsv."""
    shares, ends = fit.cell_types, fit.cell_type_intervals
    if shares is None or ends is None:
        return None
    share = shares.iloc[row]
    table = _against(share, reference).assign(
        share=share,
        lower=ends["lower"].iloc[row],
        upper=ends["upper"].iloc[row],
        name=cell_type_labels(share.index),
        colour=pd.Series(colours_of(share.index)),
    )
    return table[table.index.isin(share.nlargest(_CELL_TYPE_ROWS).index)]


def _findings(fit: FitState, name: str) -> list[tuple[str, str]]:
    """The topic and sentence of each failed check that bears on this tumour."""
    found = []
    for check in all_checks(fit):
        of_others = check.of_tumors and check.samples and name not in check.samples
        if not (check.passed or of_others):
            private = set(check.samples) - {name}
            sentence = "This check failed. run.json has its finding, which names other samples."
            found.append((topic_of(check), sentence if private else check.sentence))
    return found


def _on_axis(value: float, median: float = 1) -> float:
    """Where a value is on the axis of folds, in percent of its length."""
    with np.errstate(all="ignore"):
        fold = np.nan_to_num(np.divide(value, median), nan=1).clip(*_AXIS_FOLDS)
    return round(float(100 * np.interp(np.log(fold), np.log(_AXIS_FOLDS), [0, 1])), 1)


def _rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, without an exponent."""
    near = float(f"{value:.{digits}g}")
    return f"{near:,.0f}" if near >= 10 ** (digits - 1) else np.format_float_positional(near, 4, trim="-")
