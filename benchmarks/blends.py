"""Purities and 90% intervals on further blends of real profiles: python benchmarks/blends.py [MODEL].

Each sample is one real profile, standing for the cancer, plus one real normal that is not in the panel.
"""

import logging
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from harness import SHARED, tables

import isopure_pm as iso

_MOST_GENES = 6000


@dataclass(frozen=True)
class Design:
    tumors: int = 30
    normals: int = 15
    purity: tuple[float, float] = (0.15, 0.95)
    depth: int = 10_000_000


DESIGNS = {
    "plain": Design(),
    "8 tumours": Design(tumors=8),
    "3 normals": Design(normals=3),
    "purity 0.05 to 0.4": Design(purity=(0.05, 0.4)),
    "purity 0.6 to 0.9": Design(purity=(0.6, 0.9)),
    "300,000 counts": Design(depth=300_000),
}


def pairs() -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """What stands for the cancer, and the normal tissue, by gene symbol."""
    lung, prostate = tables("tcga-luad")[1], tables("tcga-prad")[1]
    lines, samples, genes = (
        pd.read_csv(SHARED / "data" / "counts" / name, sep="\t", index_col=0)
        for name in (
            "montgomery-pickrell/counts.tsv.gz",
            "montgomery-pickrell/samples.tsv",
            "pickrell/genes.tsv.gz",
        )
    )
    # Pickrell's half of these lines is in lymphoblast-in-lung already.
    lines = lines.loc[:, samples["study"].str.lower() == "montgomery"]
    lines, lung = (table.groupby(genes["symbol"]).sum() for table in (lines, lung))
    return {
        "lymphoblasts in lung": (lines, lung),
        "lymphoblasts in prostate": (lines, prostate),
        "prostate in lung": (prostate, lung),
        "lung in prostate": (lung, prostate),
    }


def blend(
    cancers: pd.DataFrame, normals: pd.DataFrame, design: Design, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    genes = rng.permutation(cancers.index.intersection(normals.index))[:_MOST_GENES]
    cancer, normal = (rng.permutation(table.loc[genes].to_numpy(float).T) for table in (cancers, normals))
    cancer, normal = (rows / rows.sum(axis=1, keepdims=True) for rows in (cancer, normal))
    purity = rng.uniform(*design.purity, (design.tumors, 1))
    mixed = purity * cancer[: design.tumors] + (1 - purity) * normal[: design.tumors]
    tumors, panel = (
        pd.DataFrame(rng.multinomial(design.depth, rows).T, genes).add_prefix(prefix)
        for rows, prefix in ((mixed, "T"), (normal[-design.normals :], "N"))
    )
    return tumors, panel, purity[:, 0]


def measure(pair: str, model: str, tumors: pd.DataFrame, panel: pd.DataFrame, truth: np.ndarray) -> dict:
    lineage = "b_plasma" if pair.startswith("lymphoblasts") and model == "tissue" else None
    try:
        fit = iso.fit(tumors, panel, model=model, cancer_lineage=lineage)
    except iso.InputError as error:
        print(f"{pair}: {error}", file=sys.stderr)
        return {"error": np.nan}
    error = fit.purity.to_numpy() - truth
    lower, upper = np.quantile(fit.sample()["posterior"]["purity"].values[0], [0.05, 0.95], axis=0)
    return {
        "converged": fit.converged,
        "error": np.abs(error).mean(),
        "bias": error.mean(),
        "r": np.corrcoef(fit.purity, truth)[0, 1],
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
        "width": np.mean(upper - lower),
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    rng, model = np.random.default_rng(0), sys.argv[1] if sys.argv[1:] else "tissue"
    rows = {
        (pair, name): measure(pair, model, *blend(*profiles, design, rng))
        for pair, profiles in pairs().items()
        for name, design in DESIGNS.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["pair", "design"])
    print(table.round(3).to_string())
    for level in table.index.names:
        means = table[["error", "bias", "coverage", "width"]].groupby(level=level, sort=False).mean()
        print(f"\n{means.round(3).to_string()}")
