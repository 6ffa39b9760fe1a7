"""Each model's accuracy, beside other methods': python benchmarks/accuracy.py [DATA_SET ...]."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import data_set, run_fit

import isopure_pm as iso
from isopure_pm.benchmarking import score_folder

MIXTURES = ["lung-cell-lines", "seqc", "rat-liver", "rat-brain", "lymphoblast-in-lung"]
COHORTS = ["tcga-lusc", "tcga-luad", "tcga-prad"]
BLENDS = ["lymphoblast-in-lung", "squamous-in-lung"]

# Measured elsewhere on the same files, not by this script.
PEER_ERRORS = {
    "ISOpureR 1.1.3": {"lung-cell-lines": 0.251},
    "DeMixT 2.0": {"lung-cell-lines": 0.048, "seqc": 0.369, "rat-liver": 0.206, "lymphoblast-in-lung": 0.115},
}
PEER_CORRELATIONS = {
    "ESTIMATE": {"tcga-lusc": 0.59, "tcga-luad": 0.62, "tcga-prad": 0.32},
    "pathologists": {"tcga-lusc": 0.39, "tcga-luad": 0.31, "tcga-prad": 0.37},
}


def measure(name: str, model: str, out: Path) -> dict:
    run = run_fit(name, out, "--model", model).run
    scores = {figure: round(value, 3) for figure, value in score_folder(data_set(name), out).items()}
    print(
        f"{name}, {model}: ran {run['model']}, converged {run['converged']}{strengths(out)}", file=sys.stderr
    )
    return scores | {"ran": run["model"]}


def strengths(out: Path) -> str:
    fit = iso.load(out)
    if "k" not in fit.step2:
        return ""
    k_prime, k = (
        float(fit.step1["k_prime"]) * fit.data.origin_shares.min(),
        float(fit.step2["k"].max() / fit.step2["k_bound"]),
    )
    return (
        f", largest ν {float(fit.step1['nu'].max()):.0f}, k′ {k_prime:.2f} and k_n {k:.2f} times their bounds"
    )


def all_models(name: str, out: Path) -> dict[str, dict]:
    """The default is one of the other two, so that one is not fitted twice."""
    default = measure(name, "auto", out)
    named = {
        model: default if default["ran"] == model else measure(name, model, out)
        for model in ("isopure", "robust")
    }
    # Its purities are the published model's, so it is run only where profiles are scored.
    even = {"evenprior": measure(name, "evenprior", out)} if name in BLENDS else {}
    return {"auto": default, **named, **even}


def show(title: str, results: dict, names: list[str], score: str, peers: dict) -> None:
    if names := [name for name in names if name in results]:
        models = ("auto", "isopure", "robust")
        ours = {model: {name: results[name][model][score] for name in names} for model in models}
        print(f"\n{title}\n{pd.DataFrame(ours | peers).loc[names].to_string(na_rep='')}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        chosen = sys.argv[1:] or dict.fromkeys(MIXTURES + BLENDS + COHORTS)
        results = {name: all_models(name, Path(scratch)) for name in chosen}
    show("Mean absolute error of purity", results, MIXTURES, "mae", PEER_ERRORS)
    show("Correlation with DNA purity", results, COHORTS, "r", PEER_CORRELATIONS)
    for name in (blend for blend in BLENDS if blend in results):
        scores = ["rmse", "gene_r", "spread"]
        table = pd.DataFrame(results[name]).loc[scores]
        table["unpurified"] = [results[name]["auto"][f"unpurified_{score}"] for score in scores]
        print(f"\nCancer profiles, {name}\n{table.T.to_string()}")
