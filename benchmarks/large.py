"""The default `fit` of simulated cohorts: python benchmarks/large.py [GENES TUMORS ...] [--dask].

By default, 60,000 genes with 1,000 tumours and then 10,000, which needs 60 GB of disk. With --dask, each
is fitted again on two local workers, and the two results are compared.
"""

import argparse
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import run

import isopure_pm as iso
from isopure_pm.runtime.spill import blocks
from isopure_pm.storage.tables import append_rows, write_table

_NORMALS, _PATIENTS, _DEPTH = 20, 100, 5e6


def write_cohort(genes: int, tumors: int, inputs: list[Path]) -> pd.Series:
    """Each tumour mixes one simulated patient's cancer with another's tissue, and is counted anew."""
    base, rng = iso.simulate(_PATIENTS, _NORMALS, genes), np.random.default_rng(0)
    cancer, normal = ((each / each.sum()).to_numpy() for each in (base.cancer_profiles, base.normal_profiles))
    purity = pd.Series(rng.uniform(0.15, 0.95, tumors), [f"T{number:05d}" for number in range(tumors)])
    (first, second), share = rng.integers(_PATIENTS, size=(2, tumors)), purity.to_numpy()
    with pa.output_stream(str(inputs[0])) as file:
        for rows in blocks(genes, tumors):
            mixed = share * cancer[rows].take(first, axis=1) + (1 - share) * normal[rows].take(second, axis=1)
            counts = pd.DataFrame(rng.poisson(_DEPTH * mixed), base.tumors.index[rows], purity.index, float)
            append_rows(counts, file, header=rows.start == 0)
    write_table(base.normals, inputs[1])
    return purity


def measure(genes: int, tumors: int, scratch: Path, dask: bool) -> tuple[float, float]:
    inputs, out = [scratch / "tumors.tsv", scratch / "normals.tsv"], scratch / "fit"
    # A child starts from its parent's peak memory, so the simulation's must stay out of this process.
    with ProcessPoolExecutor(1) as pool:
        truth = pool.submit(write_cohort, genes, tumors, inputs).result()
    done = run("fit", *inputs, "--out", out)
    table = pd.read_csv(out / "purity.tsv", sep="\t", index_col=0)
    print(
        f"{genes:,} genes × {tumors:,} tumours: {done}; converged {done.run['converged']}, error "
        f"{(table['purity'] - truth).abs().mean():.3f}, {table['purity'].isna().sum()} withheld; result "
        f"{sum(path.stat().st_size for path in out.iterdir()) / 1e9:.1f} GB, report "
        f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB",
        {stage: round(seconds) for stage, seconds in done.run["seconds"].items()},
        flush=True,
    )
    if dask:
        compare_with_dask(inputs, out)
    return done.seconds, done.cpu_seconds


def compare_with_dask(inputs: list[Path], out: Path) -> None:
    from distributed import LocalCluster

    def some_results() -> list[pd.DataFrame]:
        purity = pd.read_csv(out / "purity.tsv", sep="\t", index_col=0)[["purity", "lower", "upper"]]
        names = list(purity.index[:: len(purity) // 100])
        return [purity, pd.read_parquet(out / "cancer_profiles.parquet", columns=names)]

    here = some_results()
    shutil.rmtree(out)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        done = run("fit", *inputs, "--out", out, "--no-report", "--scheduler", cluster.scheduler_address)
    purity, profiles = ((a - b).abs() / np.maximum(a, 1) for a, b in zip(here, some_results(), strict=True))
    print(
        f"    On Dask: {done}. Purities and intervals differ by at most {purity.max(axis=None):.1e}, and 100 "
        f"tumours' profiles by {profiles.max(axis=None):.1e} of their level",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genes", type=int, nargs="?", default=60_000)
    parser.add_argument("tumors", type=int, nargs="*", default=[1_000, 10_000])
    parser.add_argument("--scratch", help="a folder on a disk with room; by default, the temporary one")
    parser.add_argument("--dask", action="store_true")
    options, times = parser.parse_args(), []
    for count in options.tumors:
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            times.append(measure(options.genes, count, Path(folder), options.dask))
    print(
        "The last took {:.1f} times as long as the first, and {:.1f} times the CPU.".format(
            *np.divide(times[-1], times[0])
        )
    )
