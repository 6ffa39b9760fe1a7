"""How often LOO and the held-out score pick the model that the data were simulated from.

    python benchmarks/model_comparison.py [--runs 20] [--models isopure robust]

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
from isopure_pm.inference.nuts.forward import Simulator
from isopure_pm.inference.nuts.target import Target
from isopure_pm.purify.registry import model_of

TUMORS, NORMALS, GENES, DRAWS = 20, 4, 150, 100


def replicates(model: str, runs: int) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    cohort = iso.simulate(TUMORS, NORMALS, GENES)
    fit = iso.fit(cohort.tumors, cohort.normals, model=model)
    draws = fit.sample("laplace", draws=max(runs, 20))["posterior"]
    target = Target(model_of(fit).target.declaration, fit.data, fit.given_for_sampling)
    names = [variable.name for variable in target.free]
    simulate, cohorts = Simulator(target, names), []
    for run in range(runs):
        x = simulate(*(draws[name].values[0, run] for name in names))[1]
        if x.dtype.kind == "f":
            x = np.rint(1e7 * shares(np.maximum(np.exp(x) - fit.step1["floor"].values, 0)))
        cohorts.append((pd.DataFrame(x.T, cohort.tumors.index, cohort.tumors.columns), cohort.normals))
    return cohorts


def winners(tumors: pd.DataFrame, normals: pd.DataFrame, models: list[str]) -> tuple[str, str]:
    """By `arviz.compare`, and by the held-out score."""
    fits = {model: iso.fit(tumors, normals, model=model) for model in models}
    draws = {model: fit.sample("laplace", draws=DRAWS, log_likelihood=True) for model, fit in fits.items()}
    held_out = {model: fit.held_out_score(draws=DRAWS).mean(axis=None) for model, fit in fits.items()}
    return arviz.compare(draws).index[0], max(held_out, key=held_out.get)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--truth", choices=["isopure", "robust"], action="append")
    parser.add_argument("--models", nargs="+", default=["isopure", "robust"])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", "Estimated shape parameter")
    for truth in options.truth or ["isopure", "robust"]:
        picked = np.array([winners(*cohort, options.models) for cohort in replicates(truth, options.runs)])
        by_loo, by_held_out = (picked == truth).sum(axis=0)
        print(
            f"data from {truth}: LOO is right in {by_loo} of {options.runs}, held out in {by_held_out}",
            flush=True,
        )


if __name__ == "__main__":
    main()
