"""The page of a biomarker discovery."""

import pandas as pd

from isopure_pm.discovery.grid import Model
from isopure_pm.discovery.result import DiscoveryState
from isopure_pm.discovery.winner import describe
from isopure_pm.report.discovery import plots
from isopure_pm.report.page import render
from isopure_pm.stats.classification import MEASURES

LEADERS = 50


def discovery_page(result: DiscoveryState) -> str:
    """One self-contained HTML page."""
    models, summary = result.models, result.summary
    leaders = pd.concat([models[models["best"]], models[~models["best"]].head(LEADERS)])
    leaders = leaders[[*Model._fields, "test_auc", "overfitting", "consistency", "mcc"]]
    unscored = result.unscored.groupby(["status", "reason"]).agg(
        selectors=("selector", lambda names: ", ".join(names.unique())),
        models=("splits", "size"),
        fits=("splits", "sum"),
    )
    controls = result.controls
    negative = controls["analysis"] == "negative control"
    positive = controls["analysis"] == "positive control"
    return render(
        "discovery.html",
        result=result,
        summary=summary,
        best=describe(result.signature.model),
        measures=pd.DataFrame([{name: summary[f"validation_{name}"] for name in MEASURES}], dtype=float),
        genes=result.genes,
        leaders=leaders,
        controls=controls[
            ["analysis", "label", "splits", "mean_test_auc", "best_test_auc", "validation_auc", "top_genes"]
        ],
        passed_negatives=int((controls.loc[negative, "validation_auc_lower"] > 0.5).sum()),
        negatives=int(negative.sum()),
        missed_positives=list(controls.loc[positive & ~(controls["validation_auc_lower"] > 0.5), "label"]),
        unscored=unscored.reset_index(),
        roc=plots.roc_plot(result),
        leaderboard=plots.leaderboard_plot(result),
        choices=plots.choices_plot(result),
        stability=plots.stability_plot(result),
        control_plot=plots.controls_plot(result),
    )
