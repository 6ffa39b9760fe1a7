"""Time reading tcga-lusc and writing tables of its size, beside pandas in the same run.

python benchmarks/files.py
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from isopure_pm.data import load_cohort
from isopure_pm.storage.staging import staged_folder
from isopure_pm.storage.tables import write_table

COHORT = Path(__file__).resolve().parents[2] / "shared/data/cohorts/tcga-lusc"
LIMIT_SECONDS = 15


def timed(work):
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def write_profiles(profiles, folder):
    with staged_folder(folder) as stage:
        write_table(profiles, stage / "cancer_profiles.tsv")
        write_table(profiles, stage / "normal_profiles.tsv")


def main():
    if not COHORT.is_dir():
        print("Skipped: tcga-lusc is not in ../shared/data.")
        return 0
    files = COHORT / "tumors.tsv.gz", COHORT / "normals.tsv.gz"
    started = time.process_time()
    cohort, read = timed(lambda: load_cohort(*files))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    # Purified profiles are fractional, which takes longer to write than counts do.
    profiles = (cohort.tumors + 1) * np.random.default_rng(0).uniform(0.5, 1.5, cohort.tumors.shape)
    with tempfile.TemporaryDirectory() as scratch:
        _, write = timed(lambda: write_profiles(profiles, Path(scratch, "out")))
        cpu = time.process_time() - started
        # pandas is slow at this, so it gets a twentieth of one table.
        part = profiles.iloc[::20]
        _, pandas_write = timed(lambda: part.to_csv(Path(scratch, "t.tsv"), sep="\t", float_format="%.9g"))
    _, pandas_read = timed(lambda: [pd.read_csv(file, sep="\t", index_col=0) for file in files])

    genes, tumors = cohort.tumors.shape
    print(f"tcga-lusc: {genes:,} genes, {tumors} tumours, {cohort.normals.shape[1]} normals")
    print(f"read, check and align  {read:5.1f} s  ({read / pandas_read:.2f} × read_csv; peak {peak:.2f} GB)")
    print(f"write two tables       {write:5.1f} s  ({write / (40 * pandas_write):.2f} × to_csv)")
    print(f"together               {read + write:5.1f} s  ({cpu:.1f} s of CPU; limit {LIMIT_SECONDS} s)")
    return int(read + write > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
