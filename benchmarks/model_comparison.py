"""How often LOO, or the held-out score, picks the model that the data were simulated from.

    python benchmarks/model_comparison.py [--runs 20] [--models isopure robust] [--held-out]

Each model is fitted to one cohort from `simulate`, and tumours are drawn from its posterior predictive. In
every run both models are then fitted afresh to those tumours.
"""

import argparse
import logging
import warnings

import arviz
import numpy as np
import pandas as pd

import isopure_pm as iso
from isopure_pm.arrays import shares
from isopure_pm.inference.nuts.target import Target
from isopure_pm.purify.registry import model_of

TUMORS, NORMALS, GENES, DRAWS = 20, 4, 150, 100


def replicates(model: str, runs: int) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    cohort = iso.simulate(TUMORS, NORMALS, GENES)
    fit = iso.fit(cohort.tumors, cohort.normals, model=model)
    draws = fit.sample("laplace", draws=max(runs, 20))["posterior"]
    target = Target(model_of(fit).target.declaration, fit.data, fit.given_for_sampling)
    names = [variable.name for variable in target.free]
    simulate, cohorts = target.simulator(names), []
    for run in range(runs):
        x = simulate(*(draws[name].values[0, run] for name in names))[1]
        if x.dtype.kind == "f":
            x = np.rint(1e7 * shares(np.maximum(np.exp(x) - fit.step1["floor"].values, 0)))
        cohorts.append((pd.DataFrame(x.T, cohort.tumors.index, cohort.tumors.columns), cohort.normals))
    return cohorts


def winner(tumors: pd.DataFrame, normals: pd.DataFrame, models: list[str], held_out: bool) -> str:
    fits = {model: iso.fit(tumors, normals, model=model) for model in models}
    if held_out:
        return max(fits, key=lambda model: fits[model].held_out_score(draws=DRAWS).mean(axis=None))
    genes = tumors.index[::5]
    draws = {model: fit.sample("laplace", draws=DRAWS, log_likelihood=genes) for model, fit in fits.items()}
    return arviz.compare(draws).index[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--truth", choices=["isopure", "robust"], action="append")
    parser.add_argument("--models", nargs="+", default=["isopure", "robust"])
    parser.add_argument("--held-out", action="store_true", help="judge by the held-out score")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", "Estimated shape parameter")
    for truth in options.truth or ["isopure", "robust"]:
        picked = [winner(*each, options.models, options.held_out) for each in replicates(truth, options.runs)]
        print(f"data from {truth}: right in {picked.count(truth)} of {options.runs}", flush=True)


if __name__ == "__main__":
    main()
