"""The page of a test for differential expression."""

import pandas as pd

from isopure_pm.differential.result import DifferentialState
from isopure_pm.differential.table import LEAST_FROM_CANCER
from isopure_pm.report.differential import plots
from isopure_pm.report.page import render

_MOST_GENES, _MOST_OF_COMPOSITION = 300, 50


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
        volcano=plots.plot_volcano(result),
        composition_plot=plots.composition_plot(result),
        p_values=plots.p_value_plot(result),
    )
