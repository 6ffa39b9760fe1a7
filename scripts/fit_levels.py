"""Fit the genes' levels that step 2 of the tissue model starts from. Run it after fit_atlas.py.

    python scripts/fit_levels.py ../shared/data

benchmarks/profiles.py fits them again without the cancer type that it measures.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from training_data import TrainingCohort, read_cohorts

from isopure_pm.data.atlas import COMPARTMENTS
from isopure_pm.data.atlas.levels import LEVELS_FILE
from isopure_pm.inference.tissue import gene_priors, solve_step1, solve_step2
from isopure_pm.model.data import ModelData
from isopure_pm.purify.spec import Preparation
from isopure_pm.purify.tissue.preparation import prepare

COLUMNS = [*COMPARTMENTS, "cancer", "tau"]
FULL_WEIGHT = 200
"""A cohort counts by its size, up to this many tumours."""


@contextmanager
def using_levels(levels: pd.DataFrame) -> Iterator[None]:
    """In the place of the shipped ones."""
    with patch.object(gene_priors, "shipped_levels", lambda: levels):
        yield


def cohort_levels(cohort: TrainingCohort) -> pd.DataFrame:
    """Step 2's regression, from the atlas's healthy cells alone."""
    data = prepare(ModelData.from_frames(cohort.tumors, cohort.normals), Preparation({}, {}, lambda _: None))
    step1 = solve_step1(data)
    with using_levels(pd.DataFrame(columns=COLUMNS, dtype=float)):
        found = solve_step2(data, step1)
    levels = pd.DataFrame(np.log(found.compartment_cpm.T), data.genes, data.compartments)
    # Normal tissue is left out, since its genes in one organ are the cancer's in another.
    amounts, purity = (
        np.median(step1.theta[:, data.components.compartments], axis=0),
        np.median(data.components.purity(step1.theta)),
    )
    mixed = (purity * found.centre + amounts @ found.compartment_cpm) / (purity + amounts.sum())
    return levels.assign(cancer=np.log(found.centre / mixed), tau=np.log(found.tau / np.median(found.tau)))


def pool(levels: dict[str, pd.DataFrame], cohorts: dict[str, TrainingCohort]) -> pd.DataFrame:
    """Each gene's mean over the cohorts that have it."""
    weights = {name: min(cohorts[name].tumors.shape[1], FULL_WEIGHT) for name in levels}
    stacked = pd.concat(levels)
    weight = pd.Series(stacked.index.get_level_values(0).map(weights), stacked.index)
    sums = stacked.mul(weight, axis=0).groupby(level=1).sum()
    return sums.div(weight.groupby(level=1).sum(), axis=0)[COLUMNS]


def fit_levels(cohorts: dict[str, TrainingCohort]) -> pd.DataFrame:
    return pool({name: cohort_levels(cohort) for name, cohort in cohorts.items()}, cohorts)


def main(data: Path) -> None:
    levels = fit_levels(read_cohorts(data)).rename_axis("symbol")
    levels.to_csv(LEVELS_FILE, sep="\t", float_format="%.1f", compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
