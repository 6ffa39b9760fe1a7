"""How often 90% intervals hold the truth, on small cohorts drawn from the sampled model's own prior.

    python benchmarks/nuts_coverage.py [--cohorts 20] [--model tissue|isopure|robust] [--method nuts|laplace]

A fit of a simulated cohort supplies what the model holds fixed, and its tumours are then drawn afresh.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from isopure_pm import fit, simulate
from isopure_pm.arrays import shares
from isopure_pm.inference.nuts import profiles
from isopure_pm.inference.nuts.declaration import Declaration
from isopure_pm.inference.nuts.jobs import Task
from isopure_pm.inference.nuts.samplers import ChainSettings, sample_laplace, sample_nuts
from isopure_pm.inference.nuts.target import Target
from isopure_pm.model import posterior
from isopure_pm.model.data import ModelData
from isopure_pm.model.sources import CANCER_DOF, HOST_DOF
from isopure_pm.model.tissue.sources import unit_of
from isopure_pm.purify.registry import find_model

NORMALS, GENES, DEPTH = 3, 150, 1_000_000
TISSUE_GENES = 600
SETTINGS = ChainSettings(draws=150, tune=60, chains=2, target_accept=0.8)


def ranks(
    model: str, seed: int, tumors: int = 10, settings: ChainSettings | None = SETTINGS
) -> dict[str, np.ndarray]:
    """The share of each unknown's draws below its true value, in one cohort. No `settings`: Laplace."""
    if model == "tissue":
        return _tissue_ranks(seed, tumors, settings)
    cohort = simulate(tumors, NORMALS, GENES, seed=seed)
    data = ModelData.from_frames(cohort.tumors, cohort.normals)
    given, rng = find_model(model).solver.solve_step1(data).to_dataset(data), np.random.default_rng([seed, 1])
    if model == "isopure":
        declare, (data, theta, cancer) = posterior.isopure, _written_out(data, given, rng)
    else:
        theta, logged = Target(Declaration(posterior.robust), data, given).simulator(seed=seed)()
        declare = _observing(posterior.robust, data, x=logged)
    sampled = _draws(declare, data, given, settings, seed)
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


def _draws(declare, data, given, settings, seed):
    task = Task(Declaration(declare, separable=True), data, given, seed)
    return (sample_laplace(task, 300) if settings is None else sample_nuts(task, settings)).variables


def _observing(declaration, data, **observed):
    """Simulated logs of shares need not sum to 1, so they go in past the reader."""

    def declare(part, given):
        model = declaration(part, given)
        for name, values in observed.items():
            model.rvs_to_values[model[name]] = pt.as_tensor(values[data.samples.get_indexer(part.samples)])
        return model

    return declare


def _tissue_ranks(seed, tumors, settings):
    """θ from its prior, all that step 1 observes from it, and every gene's two sources from step 2."""
    cohort, rng = (
        simulate(tumors, NORMALS, TISSUE_GENES, seed=seed, infiltrate=True),
        np.random.default_rng(seed),
    )
    fitted = fit(cohort.tumors + 1, cohort.normals)
    data, given = fitted.data, fitted.given_for_sampling
    model = posterior.tissue(data, given)
    wanted = [model["theta"], model["activity"], *model.observed_RVs]
    theta, activity, *seen = pm.draw(wanted, random_seed=seed, mode="FAST_COMPILE")
    observed = {variable.name: values for variable, values in zip(model.observed_RVs, seen, strict=True)}
    sampled = _draws(_observing(posterior.tissue, data, **observed), data, given, settings, seed)
    below, parts = (sampled["theta"].values < theta).mean(axis=(0, 1)), data.components

    truth = xr.Dataset(
        {"theta": (given["theta"].dims, theta), "activity": (given["activity"].dims, activity)}
    )
    pooled, of_profiles = sampled.isel(chain=0).rename(sample="tumor", draw="sample"), []
    for n in range(len(data.samples)):
        tumor, own = data.subset([n]), given.isel(sample=[n])
        sources = profiles.tissue_sources(tumor, own, truth.isel(sample=[n]), programmes=True)
        cancer, host = (
            median * np.exp(scale * rng.standard_t(freedom, median.shape))
            for median, scale, freedom in (
                (sources.cancer, sources.cancer_scale, CANCER_DOF),
                (sources.host, sources.host_scale, HOST_DOF),
            )
        )
        unit = unit_of(tumor, own)
        floor = sources.total - shares(tumor.tumors) / unit
        values = np.maximum(cancer + host - floor, 1e-3) * unit
        # The values need not sum to 1, so the unit and the panel are rescaled with them.
        total = values.sum()
        coefficients = own["coefficients"] - np.log(total) * (own["coefficient"] == "log_normal_gain")
        own = own.assign(steady_level=own["steady_level"] - np.log(total), coefficients=coefficients)
        drawn = profiles.tissue(replace(tumor, tumors=values), own, pooled.isel(tumor=n), rng)
        of_profiles.append((drawn < shares(values * cancer / (cancer + host))).mean(axis=0))
    return {
        "purity": parts.purity(below),
        "normals": below[:, parts.normals].ravel(),
        "compartments": below[:, parts.compartments].ravel(),
        "cancer profile": np.concatenate(of_profiles),
    }


def covered(ranks: np.ndarray, level: float) -> float:
    return float(np.mean(np.abs(ranks - 0.5) <= level / 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--model", choices=["tissue", "isopure", "robust"], action="append")
    parser.add_argument("--method", choices=["nuts", "laplace"], default="nuts")
    options = parser.parse_args()
    rows = {}
    for model in options.model or ["tissue", "isopure", "robust"]:
        settings = SETTINGS if options.method == "nuts" else None
        cohorts = [ranks(model, seed, settings=settings) for seed in range(options.cohorts)]
        for name in cohorts[0]:
            pooled = np.concatenate([cohort[name] for cohort in cohorts])
            rows[model, name] = {"values": pooled.size} | {f"{p:.0%}": covered(pooled, p) for p in (0.5, 0.9)}
            rows[model, name] |= {"too low": np.mean(pooled > 0.95), "too high": np.mean(pooled < 0.05)}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
