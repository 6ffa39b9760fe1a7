"""Sum up purified tumours of several types, for a patient who has no cohort. Run it after the other fits.

    python scripts/fit_ranges.py ../shared/data

benchmarks/outliers.py does it again without the type that it scores.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from training_data import by_symbol

import isopure_pm as iso
from isopure_pm.arrays import evenly_spaced
from isopure_pm.purify.ranges import RANGES_FILE, Ranges, gene_facts, percentiles, profile_unit

COHORTS = ("brca-50", "coadread", "gbm", "luad", "lusc", "paad", "prad-all")
"""The cancer types that the public data has with all their genes."""
TUMORS_OF_A_TYPE = 80

Purified = tuple[pd.DataFrame, pd.DataFrame]
"""Tumours × genes in the atlas's CPM, and tumours × shares."""


def purified(data: Path, cohort: str) -> Purified:
    tumors, panel = (data / "cohorts" / f"tcga-{cohort}" / f"{name}.tsv.gz" for name in ("tumors", "normals"))
    whole, normals = by_symbol(tumors), by_symbol(panel) if panel.exists() else None
    some = whole.iloc[:, evenly_spaced(np.arange(whole.shape[1]), TUMORS_OF_A_TYPE)]
    fit = iso.fit(some, normals, no_normals=normals is None, intervals=False).passing()
    profiles, facts = fit.step2["c"].values, gene_facts(fit.data)
    levels = pd.DataFrame(profiles / profile_unit(profiles, facts), fit.data.samples, facts["symbol"])
    seen = fit.purity_table["cancer_seen"]
    return levels.loc[seen, levels.columns.notna()], fit.shares[seen]


def pooled(cohorts: list[Purified]) -> Ranges:
    """A gene needs most of the types, and is then summed up over those that have it."""
    levels, shares = (pd.concat(tables) for tables in zip(*cohorts, strict=True))
    levels = levels.loc[:, levels.notna().mean() > 0.5]
    return Ranges(percentiles(levels), percentiles(shares))


def main(data: Path) -> None:
    logging.disable(logging.WARNING)
    ranges = pooled([purified(data, cohort) for cohort in COHORTS])
    tables = {"gene": ranges.genes.sort_index().round(1), "share": ranges.shares.round(5)}
    table = pd.concat(tables, names=["kind", "name"])
    table.to_csv(RANGES_FILE, sep="\t", float_format="%.2g", compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
