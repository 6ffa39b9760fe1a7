"""Cohorts with known answers: simulations that each break one assumption, and dilutions of a user's own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from isopure_pm.benchmarking.known import KnownCohort
from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.names import listing
from isopure_pm.data.simulate import SimulatedCohort, simulate
from isopure_pm.errors import InputError
from isopure_pm.stats.splits import stream

_SIZE: dict[str, Any] = {"n_tumors": 24, "n_normals": 6, "n_genes": 800}
_PATHOLOGIST_SD = 0.15
# Of the dilutions.
_MOST_TUMORS, _MOST_IN_PANEL, _FEWEST_NORMALS = 20, 12, 4
_SHARES = (0.2, 0.9)

Change = Callable[[SimulatedCohort, np.random.Generator], SimulatedCohort]


@dataclass(frozen=True)
class Scenario:
    description: str
    settings: dict[str, Any] = field(default_factory=dict)
    """For `simulate`."""
    change: Change | None = None


def _with_cancers_scaled(cohort: SimulatedCohort, factors: Any, rng: np.random.Generator) -> SimulatedCohort:
    """The cancer's genes multiplied by `factors`, at the same purities and with the same relative noise."""
    before = cohort.cancer_profiles
    after = before * factors
    after *= before.sum() / after.sum()
    non_tumor = cohort.normal_profiles * (1 - cohort.purity)
    ratio = (after * cohort.purity + non_tumor) / (before * cohort.purity + non_tumor)
    return replace(cohort, tumors=_recounted(cohort.tumors * ratio, rng), cancer_profiles=after)


def _recounted(values: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return np.floor(values + rng.random(values.shape))


def _two_subtypes(cohort: SimulatedCohort, rng: np.random.Generator) -> SimulatedCohort:
    second = np.arange(len(cohort.purity)) % 2
    changed = _with_cancers_scaled(cohort, rng.lognormal(0, 1, (len(cohort.tumors), 1)) ** second, rng)
    return replace(changed, clinical=cohort.clinical.assign(subtype=np.array(["A", "B"])[second]))


def _amplified(cohort: SimulatedCohort, rng: np.random.Generator) -> SimulatedCohort:
    return _with_cancers_scaled(cohort, np.where(rng.random(cohort.tumors.shape) < 0.01, 30, 1), rng)


def _normals_of_another_batch(cohort: SimulatedCohort, rng: np.random.Generator) -> SimulatedCohort:
    factors = rng.lognormal(0, 0.4, (len(cohort.normals), 1))
    return replace(cohort, normals=_recounted(cohort.normals * factors, rng))


def _cancer_in_normals(cohort: SimulatedCohort, rng: np.random.Generator) -> SimulatedCohort:
    normals, cancers = cohort.normals, cohort.cancer_profiles.iloc[:, : cohort.normals.shape[1]].to_numpy()
    share = rng.uniform(0, 0.2, normals.shape[1])
    added = cancers / cancers.sum(axis=0) * normals.sum().to_numpy()
    return replace(cohort, normals=_recounted(normals * (1 - share) + added * share, rng))


SCENARIOS = {
    "plain": Scenario("One kind of cancer in normal tissue, at purities from 0.15 to 0.95."),
    "infiltrate": Scenario(
        "The tumours hold immune and stromal cells that the normals lack. The genes have real symbols.",
        {"infiltrate": True, "n_genes": 1500},
    ),
    "subtypes": Scenario("Half of the tumours are of a second kind of cancer.", change=_two_subtypes),
    "amplified": Scenario("In each cancer, 1% of the genes are 30 times higher.", change=_amplified),
    "narrow-purity": Scenario("All purities are from 0.3 to 0.5.", {"purity_range": (0.3, 0.5)}),
    "foreign-normals": Scenario(
        "The normals are of another batch: each gene is off by a factor with a log SD of 0.4.",
        change=_normals_of_another_batch,
    ),
    "impure-normals": Scenario("Up to a fifth of each normal is cancer.", change=_cancer_in_normals),
    "shallow": Scenario("A sample has 20,000 counts.", {"depth": 2e4}),
}


def scenario(name: str, seed: int = 0) -> KnownCohort:
    """One of `SCENARIOS`. With one seed they all start from the same people."""
    if name not in SCENARIOS:
        raise InputError(f"There is no scenario {name!r}. Choose among {listing(SCENARIOS, 20)}.")
    chosen, rng = SCENARIOS[name], stream(seed, name)
    cohort = simulate(seed=seed, **_SIZE | chosen.settings)
    cohort = replace(cohort, clinical=cohort.clinical[["batch"]].assign(subtype="A"))
    if chosen.change is not None:
        cohort = chosen.change(cohort, rng)
    seen = np.clip(cohort.purity + rng.normal(0, _PATHOLOGIST_SD, len(cohort.purity)), 0.05, 0.95)
    return KnownCohort(
        name,
        cohort.tumors,
        cohort.normals,
        cohort.purity,
        1e6 * cohort.cancer_profiles / cohort.cancer_profiles.sum(),
        cohort.composition.filter(COMPARTMENTS),
        sample_sheet=cohort.clinical.assign(pathologist=np.round(seen, 2)),
        description=chosen.description,
    )


def dilutions(tumors: pd.DataFrame, normals: pd.DataFrame, seed: int = 0) -> KnownCohort:
    """Some tumours, each also diluted with a normal that the panel lacks. The tables have the same genes.

    No real tumour's purity is known. But diluted to a share s, it has s times the purity that it had.
    """
    if normals.shape[1] < _FEWEST_NORMALS:
        raise InputError(
            f"Blends need at least {_FEWEST_NORMALS} normals, half to dilute with and half for the panel, "
            f"and there are {normals.shape[1]}."
        )
    rng = stream(seed, "dilutions")
    tumors = tumors.iloc[:, rng.permutation(tumors.shape[1])[:_MOST_TUMORS]]
    kept, held_out = np.array_split(rng.permutation(normals.shape[1]), 2)
    added = normals.to_numpy()[:, np.resize(held_out, tumors.shape[1])]
    share = rng.uniform(*_SHARES, tumors.shape[1])
    blends = tumors * share + added / added.sum(axis=0) * tumors.sum().to_numpy() * (1 - share)
    if (tumors % 1 == 0).all(axis=None):
        blends = _recounted(blends, rng)
    blends = blends.add_suffix(" diluted")
    return KnownCohort(
        "own-dilutions",
        pd.concat([tumors, blends], axis=1),
        normals.iloc[:, kept[:_MOST_IN_PANEL]],
        pd.Series(share, blends.columns, name="purity"),
        undiluted=pd.Series(tumors.columns, blends.columns),
        description="Your tumours, each also diluted with a normal that is not in the panel. What is scored "
        "is the blend's purity over its tumour's, which should be the share of the tumour in the blend.",
    )
