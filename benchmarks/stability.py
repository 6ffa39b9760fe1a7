"""How far the default model's purities move when the input changes in ways that should not matter.

python benchmarks/stability.py
"""

import numpy as np
import pandas as pd
from harness import SHARED, tables
from real_tumors import purities

from isopure_pm.data.atlas import shipped_atlas

COHORTS = ("beer", "tcga-lusc", "tcga-luad", "tcga-brca", "tcga-coad", "tcga-kirc", "tcga-lihc", "tcga-prad")
MOST_TUMORS, ALONE = 120, 10


def purity(tumors: pd.DataFrame, normals: pd.DataFrame) -> pd.Series:
    return purities(tumors, normals, shipped_atlas())["purity"]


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
    if name == "beer":
        found["one normal dropped"] = max(change(purity(tumors, normals.drop(columns=n))) for n in normals)
    if name == "tcga-lusc":
        genes = pd.read_csv(SHARED / "data" / "references" / "genes.tsv.gz", sep="\t", index_col="ensembl")
        lengths = genes["length"].reindex(tumors.index).fillna(genes["length"].median())
        found["as TPM"] = change(purity(tumors.div(lengths, axis=0), normals.div(lengths, axis=0)))
    return found


if __name__ == "__main__":
    print(pd.DataFrame({name: changes(name) for name in COHORTS}).round(3).to_string(na_rep=""))
