"""Users' mistakes, made on real cohorts: each must be refused, or leave the purities as they were.

python benchmarks/mistakes.py [--model NAME]... [--tumors N] [--only clean|mistakes]

Step 1 alone decides purity, so little else is run. The status is 1 if a mistake passes with a mean error
over 0.07, or if a clean set is refused or loses a sample.
"""

import argparse
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import harness
import numpy as np
import pandas as pd

import isopure_pm as iso
from isopure_pm.data import align_to_reference
from isopure_pm.data.genes.catalogue import symbols
from isopure_pm.errors import InputError
from isopure_pm.model.data import ModelData
from isopure_pm.progress import silent
from isopure_pm.purify.pipeline import quality_control
from isopure_pm.purify.reading import read_input
from isopure_pm.purify.registry import MODELS
from isopure_pm.purify.run import Run
from isopure_pm.purify.settings import Settings
from isopure_pm.qc.samples import QCReference

LARGEST_ERROR = 0.07
OTHER_TISSUES = {
    "tcga-brca": ("tcga-luad", "tcga-coad"),
    "beer": ("tcga-lihc", "tcga-coad"),
    "tcga-luad": ("tcga-kirc", "tcga-brca"),
}
LINEAGES = {"lymphoblast-in-lung": "b_plasma"}
Tables = tuple[pd.DataFrame, pd.DataFrame]

tables = cache(harness.tables)


@cache
def gene_lengths() -> pd.Series:
    genes = pd.read_csv(harness.SHARED / "data/references/genes.tsv.gz", sep="\t")
    return genes.drop_duplicates("symbol").set_index("symbol")["length"] / 1000


def in_other_units(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Counts for FPKM, and TPM for the rest."""
    length = gene_lengths().reindex(symbols(table.index.astype(str))).fillna(gene_lengths().median())
    return table.mul(length.to_numpy() ** (1 if name == "tcga-luad" else -1), axis=0)


def renamed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """Without the barcodes, from which the reader would put a mistake right."""
    return table.set_axis([f"{prefix}{number}" for number in range(table.shape[1])], axis=1)


def mistakes(name: str, tumors: pd.DataFrame, normals: pd.DataFrame) -> Iterator[tuple[str, Tables]]:
    rng = np.random.default_rng(0)
    yield "swapped", (normals, tumors)
    for other in OTHER_TISSUES[name]:
        yield f"normals of {other}", (tumors, renamed(tables(other)[1].iloc[:, :30], "N"))
    for number in (0, 1):
        yield f"a panel of one ({number + 1})", (tumors, normals.iloc[:, [number]])
    yield "normals in other units", (tumors, in_other_units(name, normals))
    for count in (1, max(3, normals.shape[1] // 4)):
        yield (
            f"{count} of the tumours in the panel",
            (tumors.iloc[:, count:], normals.join(tumors.iloc[:, :count])),
        )
    yield "square roots", (tumors**0.5, normals**0.5)
    yield "base-10 logs", (np.log10(tumors + 1), np.log10(normals + 1))
    yield "rounded logs", (np.log2(tumors + 1).round(), np.log2(normals + 1).round())
    copies = tumors.iloc[:, [0] * 20] * rng.lognormal(0, 0.03, (len(tumors), 20))
    yield "one tumour 20 times", (renamed(copies, "copy"), normals)
    panels = {
        "random": rng.choice(tumors.index, 400, replace=False),
        "highest": tumors.mean(axis=1).nlargest(400).index,
        "most variable": np.log(tumors + 1).var(axis=1).nlargest(400).index,
    }
    for kind, genes in panels.items():
        yield f"400 genes, {kind}", (tumors.loc[genes], normals.loc[genes])


def screened(given: Tables, model: str, **options: Any) -> tuple[ModelData, QCReference]:
    run = Run(Settings(tumors=given[0], normals=given[1], model=model, **options), None, silent)
    return quality_control(run, read_input(run)), run.qc_reference


def purities(data: ModelData, model: str) -> pd.Series:
    step1 = MODELS[model].solver.solve_step1(data, seed=0, restarts=1, progress=silent)
    return pd.Series(data.components.purity(step1.theta), data.samples)


def try_mistakes(name: str, model: str, most: int) -> Iterator[tuple[str, str, bool]]:
    tumors, normals = tables(name)
    tumors, normals = renamed(tumors.iloc[:, :most], "T"), renamed(normals, "N")
    data, qc_reference = screened((tumors, normals), model)
    clean = purities(data, model)
    for mistake, given in mistakes(name, tumors, normals):
        try:
            found = purities(screened(given, model)[0], model)
        except InputError as error:
            yield mistake, f"refused: {str(error)[:90]}", True
            continue
        expected = clean.reindex(found.index.str.replace(r"copy\d+", "T0", regex=True)).fillna(0)
        off = float(np.abs(found.to_numpy() - expected.to_numpy()).mean())
        yield mistake, f"off by {off:.3f}", off <= LARGEST_ERROR
    new = align_to_reference(in_other_units(name, normals), data.genes).tumors
    scored = new.columns[np.array(qc_reference.reasons(new.to_numpy().T)) == ""]
    outcome, off = f"{len(scored)} of {new.shape[1]} get a number", 0.0
    if len(scored):
        fit = iso.fit(tumors, normals.drop(columns=scored), model=model, intervals=False)
        found, expected = (fit.apply(each[scored], ignore_checks=True).purity for each in (new, normals))
        off = float((found - expected).abs().mean())
        outcome += f", off by {off:.3f}"
    yield "apply to normals in other units", outcome, off <= LARGEST_ERROR


def try_clean(name: str, model: str) -> tuple[str, bool]:
    options = {"cancer_lineage": LINEAGES[name]} if name in LINEAGES and model == "tissue" else {}
    try:
        data, qc_reference = screened(tables(name), model, **options)
    except InputError as error:
        return f"refused: {error}", False
    if withheld := tables(name)[0].shape[1] - len(data.tumors):
        return f"{withheld} withheld", False
    left_out = tables(name)[1].shape[1] - len(data.panel)
    nearest = qc_reference.limit_ratios(data.tumors).max(axis=None)
    return f"the oddest tumour is at {nearest:.2f} of a limit; {left_out} normals left out", True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--tumors", type=int, default=60, help="How many of each cohort the mistakes use.")
    parser.add_argument("--only", choices=["clean", "mistakes"])
    arguments, verdicts = parser.parse_args(), []

    def show(model: str, name: str, what: str, outcome: str, right: bool) -> None:
        verdicts.append(right)
        print(f"{'ok' if right else 'WRONG':6}{model:9}{name:21}{what:33}{outcome}", flush=True)

    for model in arguments.model or ["tissue", "robust", "isopure"]:
        for name in OTHER_TISSUES if arguments.only != "clean" else ():
            for row in try_mistakes(name, model, arguments.tumors):
                show(model, name, *row)
        for path in sorted(harness.SHARED.glob("data/*/*/tumors.tsv.gz")):
            usable = path.with_name("normals.tsv.gz").exists() and harness.suits(path.parent.name, model)
            if usable and arguments.only != "mistakes":
                show(model, path.parent.name, "clean", *try_clean(path.parent.name, model))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
