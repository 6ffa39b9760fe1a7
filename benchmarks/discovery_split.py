"""One split of the full grid at 19,000 genes × 46 training samples, and each selector beside R.

    python benchmarks/discovery_split.py [--no-r]

The counts are 58 tumours of TCGA-LUSC, labelled by stage. That set has no gene lengths and no quality
score, so both are drawn at random: they change the work done, and nothing here reads the AUCs.
"""

import resource
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from isopure_pm.discovery import FULL
from isopure_pm.discovery.analyses import Outcome
from isopure_pm.discovery.evaluation import Job, evaluate_split
from isopure_pm.discovery.measurements import Measurements
from isopure_pm.discovery.preprocessing import Matrices, preprocess
from isopure_pm.discovery.selectors import SELECTORS
from isopure_pm.stats import partial_auc

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "shared" / "data" / "cohorts" / "tcga-lusc"
GENES, SAMPLES = 19_000, 58


def load():
    rng = np.random.default_rng(0)
    table = pd.read_csv(DATA / "samples.tsv", sep="\t", index_col=0)
    counts = pd.read_csv(DATA / "tumors.tsv.gz", sep="\t", index_col=0, usecols=range(2 * SAMPLES))
    table = table.loc[counts.columns].dropna(subset=["stage", "age", "sex"])[:SAMPLES]
    counts = counts.loc[counts[table.index].gt(0).sum(axis=1).nlargest(GENES).index, table.index].round()
    later = ~table["stage"].str.fullmatch("I[AB]?").to_numpy(dtype=bool)
    covariates = np.column_stack([pd.factorize(table["sex"])[0], table["age"], rng.random(SAMPLES) < 0.5])
    everyone = np.arange(SAMPLES)
    outcome = Outcome(everyone, later, everyone, covariates, rng.normal(size=(SAMPLES, 1)), (150112,))
    return Measurements(
        counts.astype(float), True, pd.Series(rng.lognormal(7.7, 0.6, GENES), counts.index)
    ), outcome


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def split(study, outcome, grid):
    return evaluate_split(Job(study, [outcome], grid, grid.models({})[0]), 0, 0)


def beside_r(study, outcome):
    """Each selector once, on the raw counts of every gene. TMM is left out of both sides' times."""
    training = preprocess(study, outcome, ~outcome.test_samples(0), "counts", 0).training
    rng = np.random.default_rng(0)
    labellings = np.array([training.labels, *(rng.permutation(training.labels) for _ in range(10))])
    quality = outcome.quality[~outcome.test_samples(0)]
    with TemporaryDirectory() as folder:
        inputs = {"counts": training.counts, "covariates": training.covariates, "quality": quality}
        for name, array in (inputs | {"labellings": labellings}).items():
            np.savetxt(Path(folder) / f"{name}.txt", array)
        subprocess.run(["Rscript", str(HERE / "discovery_selectors.R")], cwd=folder, check=True)
        theirs, seconds, factors = (
            pd.read_csv(Path(folder) / f"{name}.csv") for name in ("ranks", "seconds", "tmm")
        )
    rows = {}
    for name, selector in SELECTORS.items():
        fresh = training.with_covariates(quality) if selector.needs_quality else replace(training)
        ranking, ours = timed(selector.rank, fresh, rng)
        importance = np.nan_to_num(ranking.importance)
        if name == "partial_auc":
            importance = partial_auc.standardised(partial_auc.partial_areas(training.expression, labellings))
        # Two forests of 100 trees share few genes, whoever grows them.
        agreement = (
            np.nan if name == "forest" else theirs[name].corr(pd.Series(importance), method="spearman")
        )
        rows[name] = {
            "ours": ours,
            "R": seconds[name][0],
            "R / ours": seconds[name][0] / ours,
            "Spearman": agreement,
        }
    print(f"\nOne call on {training.counts.shape}, in CPU seconds")
    print(pd.DataFrame(rows).T.round(4))
    gap = np.abs(training.library_sizes / training.counts.sum(axis=0) - factors["x"]).max()
    print(f"Largest difference in TMM factors: {gap:.1e}")


def main():
    if not DATA.is_dir():
        return print("Skipped: the public data sets are not in ../shared/data.")
    measurements, outcome = load()
    few = replace(measurements, values=measurements.values[::60], lengths=measurements.lengths[::60])
    split(Matrices.of(few, set(FULL.inputs)), outcome, replace(FULL, filters=[5], sizes=[10, 60]))  # compiles
    study, once = timed(Matrices.of, measurements, set(FULL.inputs))
    train = ~outcome.test_samples(0)
    passing = [len(preprocess(study, outcome, train, "counts", share).genes) for share in FULL.filters]
    print(f"{GENES:,} genes × {train.sum()} training samples; {passing} pass the filters")
    result, total = timed(split, study, outcome, FULL)
    print(pd.Series(result.seconds).drop("wall").sort_index().round(2).to_string())
    print(f"Whole split: {total:.1f} CPU s; the mixtures, once a run: {once:.1f} s")
    print(pd.Series(result.problems).replace("", "scored").value_counts().to_string())
    unfiltered = timed(split, study, outcome, replace(FULL, filters=[0]))[1]
    print(f"If every gene passed all four filters: 4 × {unfiltered:.1f} = {4 * unfiltered:.0f} CPU s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    if "--no-r" in sys.argv or not shutil.which("Rscript"):
        return print("The comparison with R was not run.")
    return beside_r(study, outcome)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
