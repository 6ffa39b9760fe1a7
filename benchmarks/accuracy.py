"""Each model's purities on mixtures and blends of known shares: python benchmarks/accuracy.py [MODEL ...]."""

import logging
import sys

import pandas as pd
from harness import data_set, suits, tables

import isopure_pm as iso
from isopure_pm.benchmarking import Answer, read_known, score

DATA = ["lung-tissue", "lung-cell-lines", "seqc", "rat-liver", "rat-brain", "lymphoblast-in-lung"]


def measure(name: str, model: str) -> pd.Series:
    # As a user would, who knows that the cancer is of B cells.
    lineage = "b_plasma" if (name, model) == ("lymphoblast-in-lung", "tissue") else None
    fit = iso.fit(*tables(name), model=model, cancer_lineage=lineage)
    figures = pd.Series(score(read_known(data_set(name)), Answer.of(fit)))
    return figures.filter(regex="^(mae|bias|r|coverage|width)$|(?<!gene)_r$")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for model in sys.argv[1:] or ["tissue", "robust", "isopure"]:
        table = pd.DataFrame({name: measure(name, model) for name in DATA if suits(name, model)}).T
        print(f"\n{model}\n{table.round(3).to_string(na_rep='')}")
