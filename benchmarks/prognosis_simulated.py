"""Purified against unpurified on simulated cohorts, with and without a signal that contamination hides."""

import argparse
import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from isopure_pm import simulate
from isopure_pm.baselines import open_cohort, paired_profiles
from isopure_pm.prognosis import compare_survival, read_outcomes

TRAINING, TEST, GENES = 80, 150, 600
METHODS = ("isopure", "robust")


def ordinary_cohort(seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Tumours, normals and outcomes. Prognostic genes are drawn at random, so some are easy to see."""
    cohort = simulate(TRAINING + TEST, 12, GENES, seed=seed, signal=1.0)
    return cohort.tumors, cohort.normals, cohort.clinical


def hidden_cohort(seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Risk raises 20 genes in cancer cells, but normal tissue has 2 to 5 times more of them.

    In the bulk tumour they therefore follow contamination more than risk.
    """
    cohort = simulate(TRAINING + TEST, 12, GENES, seed=seed, signal=0, normal_variation=0.1)
    rng = np.random.default_rng(seed)
    cancer, normal, purity = cohort.cancer_profiles.copy(), cohort.normal_profiles, cohort.purity
    excess = normal.mean(axis=1) / cancer.mean(axis=1)
    genes = rng.choice(excess.index[excess.between(2, 5)], 20, replace=False)
    risk = rng.normal(size=purity.size)
    cancer.loc[genes] *= np.exp(0.3 * risk)
    mixed = purity * cancer + (1 - purity) * normal
    tumors = pd.DataFrame(
        rng.poisson(mixed * rng.gamma(200, 1 / 200, mixed.shape)), mixed.index, mixed.columns
    )
    death, last_seen = rng.exponential(50 / np.exp(1.5 * risk)), rng.uniform(24, 120, risk.size)
    clinical = pd.DataFrame({"time": np.minimum(death, last_seen), "event": death < last_seen}, purity.index)
    return tumors, cohort.normals, clinical


def figures(
    tumors: pd.DataFrame, normals: pd.DataFrame, clinical: pd.DataFrame, methods: Sequence[str] = METHODS
) -> pd.DataFrame:
    """Purify the two halves apart, train on the first and test on the second."""
    parts = tumors.iloc[:, :TRAINING], tumors.iloc[:, TRAINING:]
    ours, theirs = paired_profiles(*(open_cohort(part, normals) for part in parts), methods)
    training, test = (read_outcomes(clinical.loc[part.columns], part.columns) for part in parts)
    return compare_survival(ours, training, theirs, test, repeats=1, subsets=0, jobs=1).table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=5)
    parser.add_argument("--method", action="append", help="as in `compare`; repeatable")
    arguments = parser.parse_args()
    seeds, methods = range(arguments.cohorts), arguments.method or METHODS
    logging.disable(logging.WARNING)
    for draw in (hidden_cohort, ordinary_cohort):
        table = pd.DataFrame([figures(*draw(seed), methods)["c_index"] for seed in seeds], seeds)
        print(f"\nC-index, {draw.__name__} (an empty signature has none):\n{table.round(3).to_string()}")
        print("Median, with 0.5 for an empty signature:", table.fillna(0.5).median().round(3).to_dict())


if __name__ == "__main__":
    main()
