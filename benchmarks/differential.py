"""The test for differential expression: python benchmarks/differential.py blends [SEEDS] | shuffles | time.

`blends` has known changes; `shuffles` has none, on tcga-luad; `time` runs the command on tcga-luad. The last
two take the folder of a fit of tcga-luad, to spare fitting it again.
"""

import logging
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from differential_blends import CANCERS, blend
from harness import data_set, run_fit

import isopure_pm as iso

DESIGNS = {
    "confounded": {"confounded": True},
    "independent": {"confounded": False},
    "confounded pairs": {"confounded": True, "paired": True},
}


def measure(cancer: str, design: str, seed: int) -> dict[str, float]:
    mixed = blend(cancer, seed, **DESIGNS[design])
    # Lymphoblasts are B cells, and the fit asks to be told so.
    lineage = {"cancer_lineage": "b_plasma"} if "lymphoblast" in cancer else {}
    fit = iso.fit(mixed.tumors, mixed.normals, **lineage)
    table = iso.differential(fit, mixed.samples, "group").table.loc[mixed.effects.index]
    changed, found, on_bulk = mixed.effects != 0, table["fdr"] <= 0.05, table["bulk_fdr"] <= 0.05
    return {
        "true": (found & changed).sum(),
        "false": (found & ~changed).sum(),
        "bulk true": (on_bulk & changed).sum(),
        "bulk false": (on_bulk & ~changed).sum(),
        "effect": (table["log2_fold_change"] / mixed.effects)[changed].median(),
        "coverage": mixed.effects.between(table["lower"], table["upper"])[
            changed & table["determined"]
        ].mean(),
        "purity bias": (fit.purity - mixed.samples["purity"]).mean(),
    }


def blends(seeds: str = "2") -> None:
    runs = product(CANCERS, DESIGNS, range(10, 10 + int(seeds)))
    table = pd.DataFrame({run: measure(*run) for run in runs}).T
    print(table.round(2).to_string())
    means = table.groupby(level=[0, 1], sort=False).mean()
    print(means.assign(false_share=means["false"] / (means["true"] + means["false"])).round(3).to_string())


def shuffles(folder: str | Path) -> None:
    """Half of the shuffles are even, and half set one tumour in ten against the rest."""
    fit, rng = iso.load(folder), np.random.default_rng(0)
    finds = []
    for share in [0.5, 0.1] * 10:
        case = rng.permutation(len(fit.purity)) < share * len(fit.purity)
        result = iso.differential(fit, pd.DataFrame({"case": case}, fit.purity.index), "case")
        finds.append(len(result.significant))
        print(
            f"{share}: {finds[-1]} genes, {(result.table['p'].dropna() < 0.05).mean():.3f} of p < 0.05",
            flush=True,
        )
    print(f"{np.count_nonzero(finds)} of {len(finds)} shuffles found anything.")


def timed(folder: str | Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "isopure_pm",
            "differential",
            folder,
            data_set("tcga-luad") / "samples.tsv",
        ]
        started = time.perf_counter()
        subprocess.run([*command, "--label", "sex", "--covariate", "age", "--out", out], check=True)
        print(f"{time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    task, *given = sys.argv[1:] or ["blends"]
    with tempfile.TemporaryDirectory() as scratch:
        if task != "blends" and not given:
            run_fit("tcga-luad", Path(scratch))
            given = [scratch]
        {"blends": blends, "shuffles": shuffles, "time": timed}[task](*given)
