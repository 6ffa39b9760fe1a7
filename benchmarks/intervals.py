"""Coverage and width of the default 90% intervals: python benchmarks/intervals.py [DATA_SET ...] [--model M].

With --apply, every other tumour is fitted, and the intervals are those of the rest as new tumours.
"""

import argparse
import resource
import time

import numpy as np
import pandas as pd
from harness import data_set, suits, tables

import isopure_pm as iso

MIXTURES = ["lymphoblast-in-lung", "lung-cell-lines", "rat-liver", "seqc", "rat-brain"]


def measure(name: str, model: str, as_new: bool) -> dict:
    tumors, normals = tables(name)
    lineage = "b_plasma" if name == "lymphoblast-in-lung" and model in ("auto", "tissue") else None
    fit = iso.fit(tumors.iloc[:, ::2] if as_new else tumors, normals, model=model, cancer_lineage=lineage)
    if as_new:
        fit = fit.apply(tumors.iloc[:, 1::2])
    started, cpu = time.perf_counter(), time.process_time()
    table = fit.purity_table
    row = {"model": fit.model, "seconds": time.perf_counter() - started, "CPU s": time.process_time() - cpu}
    lower, upper = table["lower"], table["upper"]
    row["width"] = np.mean(upper - lower)
    if (path := data_set(name) / "truth.tsv").exists():
        truth = pd.read_csv(path, sep="\t", index_col=0)["purity"][fit.purity.index]
        row |= {"coverage": truth.between(lower, upper).mean(), "bias": (fit.purity - truth).mean()}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MIXTURES)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--apply", action="store_true")
    options = parser.parse_args()
    names = [name for name in options.names if suits(name, options.model)]
    rows = {name: measure(name, options.model, options.apply) for name in names}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(na_rep=""))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"Peak memory, fits included: {peak:.1f} GB")


if __name__ == "__main__":
    main()
