"""How far the default model's purities move when the input changes in ways that should not matter.

python benchmarks/stability.py
"""

import numpy as np
import pandas as pd
from harness import SHARED, tables
from left_out import Solved, training

from isopure_pm.data.atlas import shipped_atlas

COHORTS = (
    "beer",
    "tcga-lusc",
    "tcga-luad",
    "tcga-brca",
    "tcga-coad",
    "tcga-kirc",
    "tcga-lihc",
    "tcga-prad",
    "tcga-prad-all",
)
MOST_TUMORS, ALONE, WHOLE_GENOME = 120, 10, 15_000
PAIRS = (
    ("lusc", "prad"),
    ("lusc", "gbm"),
    ("brca", "kirc"),
    ("lihc", "brca"),
    ("prad", "coad"),
    ("kirc", "lihc"),
)


def purity(tumors: pd.DataFrame, normals: pd.DataFrame) -> pd.Series:
    return Solved.of(tumors, normals, shipped_atlas()).table["purity"]


def changes(name: str) -> dict[str, float]:
    tumors, normals = (table.rename(str) for table in tables(name))
    tumors, normals = tumors.iloc[:, :MOST_TUMORS], normals.iloc[:, :40]
    plain = purity(tumors, normals)

    def change(other: pd.Series) -> float:
        return float((other - plain).abs().mean())

    # A fifth of the panel at a time, so that every normal is hidden once.
    hidden = pd.concat(
        purity(tumors.iloc[:, :50].join(normals[names]), normals.drop(columns=names))[names]
        for names in np.array_split(normals.columns.to_numpy(), 5)
    )
    found = {
        "a fifth of the genes dropped": change(purity(tumors.sample(frac=0.8, random_state=0), normals)),
        "alone": change(pd.concat(purity(tumors[[each]], normals) for each in tumors.columns[:ALONE])),
        "hidden normals, median": hidden.median(),
        "hidden normals, largest": hidden.max(),
        "hidden normals over 0.15": (hidden > 0.15).mean(),
    }
    if len(tumors) > WHOLE_GENOME:
        levels = tumors / tumors.sum() * 1e6
        filters = {
            "the 6,000 most expressed": levels.mean(axis=1).nlargest(6000),
            "the 5,000 most variable": np.log(levels + 1).var(axis=1).nlargest(5000),
        }
        found |= {kept: change(purity(tumors.loc[genes.index], normals)) for kept, genes in filters.items()}
    if name == "beer":
        found["one normal dropped"] = max(change(purity(tumors, normals.drop(columns=n))) for n in normals)
    if name == "tcga-lusc":
        genes = pd.read_csv(SHARED / "data" / "references" / "genes.tsv.gz", sep="\t", index_col="ensembl")
        lengths = genes["length"].reindex(tumors.index).fillna(genes["length"].median())
        found["as TPM"] = change(purity(tumors.div(lengths, axis=0), normals.div(lengths, axis=0)))
    return found


def beside(first: str, second: str) -> dict[str, float]:
    """Each cancer with its own normals, against both in one file with both panels."""
    cohorts = [training()[0][name] for name in (first, second)]
    genes = cohorts[0].tumors.index.intersection(cohorts[1].tumors.index)
    tumors = [each.tumors.loc[genes].iloc[:, :60] for each in cohorts]
    normals = [each.normals.loc[genes].iloc[:, :20] for each in cohorts]
    apart, found = list(map(purity, tumors, normals)), {}
    for size in (60, 10, 2):
        together = purity(tumors[0].join(tumors[1].iloc[:, :size]), pd.concat(normals, axis=1))
        for which, plain in zip(("first", "second"), apart, strict=True):
            found[f"{which}, 60 and {size}"] = (together - plain).abs().mean()
    batch = tumors[0].copy()
    batch.iloc[:, ::2] = batch.iloc[:, ::2].mul(
        np.random.default_rng(0).lognormal(0, 0.3, len(genes)), axis=0
    )
    alone = purity(batch.iloc[:, ::2], normals[0])
    return found | {"first, beside another batch": (purity(batch, normals[0]) - alone).abs().mean()}


if __name__ == "__main__":
    print(pd.DataFrame({" ".join(pair): beside(*pair) for pair in PAIRS}).round(3).to_string())
    print(pd.DataFrame({name: changes(name) for name in COHORTS}).round(3).to_string(na_rep=""))
