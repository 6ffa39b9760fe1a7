"""The test for differential expression: python benchmarks/differential.py TASK.

`blends [SEEDS] [FIRST]` has known changes under each kind of label, and `programme [SEEDS] [FIRST]` a
programme that only some cases have. On tcga-luad, `hot` compares tumours rich and poor in lymphocytes,
`shuffles` has no change, and `time` runs the command; these take the folder of a fit, to spare making it.
"""

import logging
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from differential_blends import CANCERS, Blend, blend, raised_in_real_tumors
from harness import data_set, run_fit

import isopure_pm as iso

DESIGNS = {
    "confounded": {"confounded": True},
    "independent": {"confounded": False},
    "confounded pairs": {"confounded": True, "paired": True},
    "three groups": {"confounded": True, "label": "three groups"},
    "number": {"confounded": True, "label": "number"},
}
# Model-labelled: genes of T and B cells, which no lung cancer cell expresses.
LYMPHOCYTE_GENES = [
    *["CD2", "CD3D", "CD3E", "CD3G", "CD8A", "CD247", "GZMA", "GZMK", "NKG7", "CCL5", "CXCR6", "SH2D1A"],
    *["TIGIT", "CXCL13", "MS4A1", "CD19", "CD79A", "CD79B", "MZB1", "TNFRSF17"],
]


def fitted(cancer: str, seed: int, **design: Any) -> tuple[Blend, iso.Fit]:
    mixed = (
        blend(cancer, seed, **design)
        if cancer in CANCERS
        else raised_in_real_tumors(seed, design["programme"])
    )
    # Lymphoblasts are B cells, and the fit asks to be told so.
    lineage = {"cancer_lineage": "b_plasma"} if "lymphoblast" in cancer else {}
    return mixed, iso.fit(mixed.tumors, mixed.normals, intervals=False, **lineage)


def measure(cancer: str, design: str, seed: int) -> dict[str, float]:
    """Finds are the overall test's, and effects those of each group against the controls."""
    mixed, fit = fitted(cancer, seed, **DESIGNS[design])
    result = iso.differential(fit, mixed.samples, "label")
    table, changed = result.table.loc[mixed.effects.index], mixed.effects.any(axis=1)
    found, on_bulk = table["fdr"] <= 0.05, table["bulk_fdr"] <= 0.05
    effects = pd.concat(
        result.contrasts.get((group, "control"), result)
        .table.assign(true=true)
        .query("true != 0 and determined")
        for group, true in mixed.effects.items()
    ).dropna(subset="true")
    return {
        "true": (found & changed).sum(),
        "false": (found & ~changed).sum(),
        "bulk true": (on_bulk & changed).sum(),
        "bulk false": (on_bulk & ~changed).sum(),
        "effect": (effects["log2_fold_change"] / effects["true"]).median(),
        "coverage": effects["true"].between(effects["lower"], effects["upper"]).mean(),
        "purity bias": (fit.purity - mixed.samples["purity"]).mean(),
    }


def blends(seeds: str = "2", first: str = "100") -> None:
    runs = product(DESIGNS, CANCERS, range(int(first), int(first) + int(seeds)))
    table = pd.DataFrame({run: measure(run[1], run[0], run[2]) for run in runs}).T
    totals = {name: "sum" if name.endswith(("true", "false")) else "mean" for name in table}
    for levels in ([0, 1], [0]):
        summed = table.groupby(level=levels, sort=False).agg(totals)
        print(
            summed.assign(false_share=summed["false"] / (summed["true"] + summed["false"]))
            .round(3)
            .to_string()
        )


def programme(seeds: str = "1", first: str = "100") -> None:
    """How many of the programme's genes are found, with hidden factors and without."""
    shares = (0.5, 0.65, 0.8)
    kinds = [*product(CANCERS, shares, (False, True)), *product(["tcga-luad"], shares, [False])]
    rows = {}
    for seed, (cancer, share, confounded) in enumerate(kinds * int(seeds), int(first)):
        mixed, fit = fitted(cancer, seed, confounded=confounded, programme=share)
        row = rows[cancer, share, confounded, seed] = {}
        for name, hidden in (("with", True), ("without", False)):
            found = iso.differential(fit, mixed.samples, "label", hidden_factors=hidden).significant.index
            raised = mixed.effects.loc[found, "case"] != 0
            row |= {name: raised.sum(), f"false {name}": (~raised).sum()}
    table = pd.DataFrame(rows).T
    print(table.to_string(), table.sum().to_string(), sep="\n")
    print(
        f"At worst {(table['with'] / table['without']).min():.2f} of the genes found without hidden factors."
    )


def hot(folder: str | Path) -> None:
    """The third of tumours with the most of these genes, as measured, against the third with the least."""
    fit = iso.load(folder).passing()
    logs = np.log1p(1e6 * fit.tumors / fit.tumors.sum())
    score = logs[fit.genes["symbol"].isin(LYMPHOCYTE_GENES)].mean()
    samples = pd.qcut(score, 3, ["cold", "between", "hot"]).to_frame("infiltrate")
    result = iso.differential(fit, samples, "infiltrate", positive="hot", negative="cold")
    table = result.table[result.table["symbol"].isin(LYMPHOCYTE_GENES)]
    print(table[["symbol", "call", "from_cancer", "log2_fold_change", "fdr"]].to_string(index=False))
    print(*result.sentences(), "First: " + ", ".join(result.significant["symbol"].dropna()[:30]), sep="\n")
    called = (table[["fdr", "bulk_fdr"]] <= 0.05).sum()
    print(f"{called['fdr']} of {len(table)} are called; {called['bulk_fdr']} on the bulk.")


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
        if task not in ("blends", "programme") and not given:
            run_fit("tcga-luad", Path(scratch))
            given = [scratch]
        {"blends": blends, "programme": programme, "hot": hot, "shuffles": shuffles, "time": timed}[task](
            *given
        )
