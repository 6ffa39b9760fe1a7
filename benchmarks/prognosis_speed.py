"""Training a signature on Beer against R's cv.glmnet, on the same matrix and folds, one core each.

Needs Rscript with glmnet. Our time includes the log and scaling; R's is cv.glmnet alone.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import data_set
from threadpoolctl import threadpool_limits

from isopure_pm.data import read_expression
from isopure_pm.prognosis import Settings, read_outcomes, train_signature
from isopure_pm.stats.splits import stratified_folds

SEEDS = 5
GLMNET = """
suppressPackageStartupMessages({library(glmnet); library(survival)})
d <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e7), nrow = as.integer(commandArgs(TRUE)[2]))
run <- function(x) cv.glmnet(x, Surv(d[, 1], d[, 2]), family = "cox", alpha = 0.1, foldid = d[, 3])
invisible(run(d[, 4:8]))  # R loads its methods on first use
x <- d[, -(1:3)]
spent <- system.time(fit <- run(x))
cat(spent[["elapsed"]], sum(spent[1:2]), fit$nzero[fit$index[1]])
"""


def main() -> None:
    if not shutil.which("Rscript"):
        sys.exit("Skipped: Rscript is not installed.")
    folder = data_set("beer")
    tumors = read_expression(folder / "tumors.tsv.gz")
    outcomes = read_outcomes(folder / "samples.tsv", tumors.columns, time="os_months", event="os_event")
    rows = []
    for seed in range(SEEDS):
        with threadpool_limits(1):
            wall, cpu = time.perf_counter(), time.process_time()
            signature = train_signature(tumors, outcomes, Settings(seed=seed), jobs=1)
            ours = time.perf_counter() - wall, time.process_time() - cpu, len(signature.coefficients)
        z = signature.scaling.standardize(tumors[outcomes.patients.index])
        folds = stratified_folds(~outcomes.event, 5, np.random.default_rng(seed)) + 1
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "beer.bin"
            np.vstack([outcomes.time, outcomes.event, folds, z]).tofile(path)
            printed = subprocess.check_output(["Rscript", "-e", GLMNET, path, str(z.shape[1])], text=True)
        rows.append((*ours, *map(float, printed.split())))
    table = pd.DataFrame(rows, columns=["wall", "cpu", "genes", "r_wall", "r_cpu", "r_genes"])
    print(table.rename_axis("seed").round(2).to_string())
    for clock in ("wall", "cpu"):
        print(f"Median {clock} time, ours over R's: {(table[clock] / table[f'r_{clock}']).median():.2f}")


if __name__ == "__main__":
    main()
