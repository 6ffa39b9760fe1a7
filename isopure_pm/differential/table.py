"""differential.tsv: the test in the cancer beside the test on the bulk, and what each gene is called."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from isopure_pm.data import symbols
from isopure_pm.differential.gene_tests import Groups, compare_genes
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress, silent

LEAST_FROM_CANCER = 0.25
_FEWEST_GENES = 20
# The floor is this share of the mean gene, which is 0.5 CPM among 20,000; for counts, within these.
_FLOOR_SHARE, _FLOOR_COUNTS = 0.01, (2, 5)
_TESTED = ["log2_fold_change", "lower", "upper", "p", "t"]
_COLUMNS = ["symbol", "log2_fold_change", "lower", "upper", "p", "fdr", "bulk_log2_fold_change", "bulk_fdr"]
_COLUMNS += ["call", "determined", "composition_effect", "from_cancer", "mean_cpm", "t", "bulk_p"]


def gene_table(
    mixtures: Mixtures, groups: Groups, *, is_counts: bool, fdr: float, progress: Progress = silent
) -> tuple[pd.DataFrame, int]:
    """A row for each gene, the smallest p first; and the number of hidden factors that were adjusted for."""
    totals = mixtures.tumors.sum(axis=1)
    floor = _FLOOR_SHARE / len(mixtures.genes)
    if is_counts:
        floor = float(np.clip(floor, *np.divide(_FLOOR_COUNTS, np.quantile(totals, 0.1))))
    smaller = min(groups.positive.sum(), (1 - groups.positive).sum())
    seen = (mixtures.tumors > 2 * floor * totals[:, None]).sum(axis=0)
    genes = np.flatnonzero(seen >= max(3, smaller / 5))
    if len(genes) < _FEWEST_GENES:
        raise InputError(f"Only {len(genes)} genes are expressed; the test needs at least {_FEWEST_GENES}.")

    def compared(values: Mixtures, groups: Groups, stage: str) -> tuple[pd.DataFrame, int]:
        progress(stage, 0, len(genes))
        found, factors = compare_genes(
            values, groups, genes, floor, lambda done: progress(stage, done, len(genes))
        )
        return found.reindex(range(len(mixtures.genes))).set_axis(mixtures.genes.rename("gene")), factors

    table, factors = compared(mixtures, groups, "Testing the cancer")
    # Hidden factors would stand in for composition, and the bulk is there to show what ignoring it gives.
    bulk, _ = compared(mixtures.as_bulk(), replace(groups, hidden_factors=False), "Testing the bulk")
    determined = table["from_cancer"] >= LEAST_FROM_CANCER
    table.loc[~determined, _TESTED] = np.nan
    table = table.assign(
        symbol=symbols(mixtures.genes),
        fdr=_adjusted(table["p"]),
        bulk_log2_fold_change=bulk["log2_fold_change"],
        bulk_p=bulk["p"],
        bulk_fdr=_adjusted(bulk["p"]),
        determined=determined,
        mean_cpm=1e6 * (1 / totals) @ mixtures.tumors / len(totals),
    )
    found = table["fdr"] <= fdr
    calls = {
        "not expressed": table["from_cancer"].isna(),
        "undetermined": ~determined,
        "up": found & (table["t"] > 0),
        "down": found,
    }
    explained = table["by_composition"] / table["bulk_log2_fold_change"] > 0.5
    table["call"] = np.select(list(calls.values()), list(calls), "not significant")
    table["composition_effect"] = (table["bulk_fdr"] <= fdr) & ~found & explained
    return table[_COLUMNS].sort_values("p", kind="stable"), factors


def _adjusted(p: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's, among the genes that were tested."""
    tested = p.dropna()
    return pd.Series(false_discovery_control(tested.to_numpy()), tested.index).reindex(p.index)
