"""How often NUTS's 90% intervals hold the truth, on small cohorts drawn from the sampled model's own prior.

    python benchmarks/nuts_coverage.py [--cohorts 20] [--model isopure|robust]

A fit of a simulated cohort supplies what the model holds fixed, and its tumours are then drawn afresh.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from isopure_pm import simulate
from isopure_pm.inference.nuts import profiles
from isopure_pm.inference.nuts.chains import ChainSettings
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.forward import Simulator
from isopure_pm.inference.nuts.sampler import sample_cohort
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model import posterior
from isopure_pm.model.data import ModelData
from isopure_pm.purify.registry import find_model

NORMALS, GENES, DEPTH = 3, 150, 1_000_000
SETTINGS = ChainSettings(draws=150, tune=60, chains=2, target_accept=0.8)


def ranks(
    model: str, seed: int, tumors: int = 10, settings: ChainSettings = SETTINGS
) -> dict[str, np.ndarray]:
    """For one cohort: the share of each unknown's draws that lie below its true value."""
    cohort = simulate(tumors, NORMALS, GENES, seed=seed)
    data = ModelData.from_frames(cohort.tumors, cohort.normals)
    given, rng = find_model(model).solver.solve_step1(data).to_dataset(data), np.random.default_rng([seed, 1])
    if model == "isopure":
        declare, (data, theta, cancer) = posterior.isopure, _written_out(data, given, rng)
    else:
        declare, theta = _drawn_by_pymc(data, given, seed)
    sampled = sample_cohort(Declaration(declare, separable=True), data, given, settings, seed=seed).variables
    below = (sampled["theta"].values < theta).mean(axis=(0, 1))
    found = {"purity": below[:, -1], "normals": below[:, :-1].ravel()}
    if model == "isopure":
        pooled = sampled.isel(chain=0).rename(sample="tumor", draw="sample")
        drawn = [profiles.isopure(data.subset([n]), given, pooled.isel(tumor=n), rng) for n in range(tumors)]
        # Below this a share is zero in all but name, and draws tie with it.
        found["cancer profile"] = (np.array(drawn) < cancer[:, None]).mean(axis=1)[cancer > 1e-200]
    return found


def _written_out(data, given, rng):
    """The published target with nothing integrated out, in NumPy, so that the integration is checked too."""
    theta = rng.dirichlet(given["nu"].values, len(data.samples))
    counts, cancer = np.empty((2, *data.tumors.shape))
    for n, (*normals, purity) in enumerate(theta):
        kappa = rng.lognormal(np.log(10 * GENES), 2)
        cancer[n] = rng.dirichlet(kappa * purity * given["m"].values)
        normal = rng.dirichlet(kappa * np.array(normals) @ data.B)
        share = rng.beta(kappa * purity, kappa * (1 - purity))
        counts[n] = rng.multinomial(DEPTH, share * cancer[n] + (1 - share) * normal)
    return replace(data, tumors=counts, scale=np.ones(len(counts))), theta, cancer


def _drawn_by_pymc(data, given, seed):
    """The robust model observes logs of shares, which need not sum to 1, so they go in past the reader."""
    theta, logged = Simulator(Target(Declaration(posterior.robust), data, given), seed=seed)()

    def declare(part, given):
        model = posterior.robust(part, given)
        model.rvs_to_values[model["x"]] = pt.as_tensor(logged[data.samples.get_indexer(part.samples)])
        return model

    return declare, theta


def covered(ranks: np.ndarray, level: float) -> float:
    return float(np.mean(np.abs(ranks - 0.5) <= level / 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--model", choices=["isopure", "robust"], action="append")
    options = parser.parse_args()
    rows = {}
    for model in options.model or ["isopure", "robust"]:
        cohorts = [ranks(model, seed) for seed in range(options.cohorts)]
        for name in cohorts[0]:
            pooled = np.concatenate([cohort[name] for cohort in cohorts])
            rows[model, name] = {"values": pooled.size} | {f"{p:.0%}": covered(pooled, p) for p in (0.5, 0.9)}
            rows[model, name] |= {"too low": np.mean(pooled > 0.95), "too high": np.mean(pooled < 0.05)}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
