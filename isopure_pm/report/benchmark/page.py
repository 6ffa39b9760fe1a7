"""The page of a benchmark."""

import pandas as pd

from isopure_pm.benchmarking.differences import ALL
from isopure_pm.benchmarking.trials import Trials
from isopure_pm.report.benchmark import plots
from isopure_pm.report.page import render

_SHOWN = ["data", "model", "mae", "bias", "r", "cell_mae", "cell_r", "coverage", "width"]
_SHOWN += ["rmse", "gene_r", "spread", "profile_coverage", "seconds"]
_ERRORS = {"mae": "purities", "rmse": "profiles"}


def benchmark_page(trials: Trials) -> str:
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
        overview=plots.plot_benchmark(scores) if answered.any() else None,
        purities=plots.purities_plot(scores, trials.purities) if answered.any() else None,
        differences=plots.differences_plot(scores, against_first) if len(against_first) else None,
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
