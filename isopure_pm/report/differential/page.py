"""The page of a test for differential expression."""

from isopure_pm.differential.result import DifferentialState
from isopure_pm.differential.table import LEAST_FROM_CANCER
from isopure_pm.report.differential import plots
from isopure_pm.report.page import render

_MOST_GENES, _MOST_OF_COMPOSITION = 300, 50
_EFFECT = ["symbol", "log2_fold_change", "lower", "upper", "fdr", "bulk_log2_fold_change", "bulk_fdr"]


def differential_page(result: DifferentialState) -> str:
    """One self-contained HTML page."""
    table, summary = result.table, result.summary
    by_composition = table[table["composition_effect"]].nsmallest(_MOST_OF_COMPOSITION, "bulk_p")
    means = {side: f"mean in {summary[side]}" for side in ("positive", "negative")}
    return render(
        "differential.html",
        result=result,
        summary=summary,
        least_from_cancer=LEAST_FROM_CANCER,
        genes=result.significant.head(_MOST_GENES)[[*_EFFECT, "from_cancer"]].dropna(axis=1, how="all"),
        by_composition=by_composition[["symbol", *_EFFECT[-2:], "from_cancer", "call"]].dropna(
            axis=1, how="all"
        ),
        composition=result.composition.rename(columns=means),
        volcano=plots.plot_volcano(result),
        composition_plot=plots.composition_plot(result),
        p_values=plots.p_value_plot(result),
    )
