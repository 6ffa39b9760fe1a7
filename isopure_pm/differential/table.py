"""The tables of genes: the test in the cancer beside the test on the bulk, and what each gene is called."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from isopure_pm.arrays import Ints
from isopure_pm.data import symbols
from isopure_pm.differential.design import Comparison, DifferentialSettings
from isopure_pm.differential.gene_tests import compare_genes
from isopure_pm.differential.mixtures import Mixtures
from isopure_pm.errors import InputError
from isopure_pm.progress import Progress

LEAST_FROM_CANCER = 0.25
_FEWEST_GENES = 20
# The floor is this share of the mean gene, which is 0.5 CPM among 20,000; for counts, within these.
_FLOOR_SHARE, _FLOOR_COUNTS = 0.01, (2, 5)
_TESTED = ["log2_fold_change", "lower", "upper", "p", "t"]
_COLUMNS = ["symbol", "log2_fold_change", "lower", "upper", "p", "fdr", "bulk_log2_fold_change", "bulk_fdr"]
_COLUMNS += ["call", "determined", "composition_effect", "from_cancer", "mean_cpm", "t", "bulk_p", "is_bound"]


class GeneTables(NamedTuple):
    """Each has a row for each gene, the smallest p first."""

    overall: pd.DataFrame
    """That of the contrast, if there is only one."""
    contrasts: list[pd.DataFrame]
    hidden_factors: int


def gene_tables(
    mixtures: Mixtures,
    comparison: Comparison,
    settings: DifferentialSettings,
    is_counts: bool,
    progress: Progress,
) -> GeneTables:
    genes, floor = _expressed(mixtures, comparison, is_counts)
    test = partial(compare_genes, comparison=comparison, genes=genes, floor=floor, progress=progress)
    cancer = test(mixtures, hidden_factors=settings.hidden_factors, stage="Testing the cancer")
    # Hidden factors would stand in for composition, and the bulk is there to show what ignoring it gives.
    bulk = test(mixtures.as_bulk(), hidden_factors=False, stage="Testing the bulk")
    mean_cpm = 1e6 / mixtures.tumors.sum(axis=1) @ mixtures.tumors / len(mixtures.tumors)
    described = pd.DataFrame({"symbol": np.asarray(symbols(mixtures.genes), object), "mean_cpm": mean_cpm})

    tables = []
    for found, on_bulk in zip(cancer.contrasts, bulk.contrasts, strict=True):
        table = described.join(found).join(on_bulk[["log2_fold_change", "p"]].add_prefix("bulk_"))
        table["determined"] = table["from_cancer"] >= LEAST_FROM_CANCER
        table.loc[~table["determined"], _TESTED] = np.nan
        table["is_bound"] = table["is_bound"].eq(True) & table["determined"]
        table["explained"] = table["by_composition"] / table["bulk_log2_fold_change"] > 0.5
        tables.append(table)

    def finished(table: pd.DataFrame, *more: str) -> pd.DataFrame:
        table = _called(table, settings.fdr, is_overall=bool(more))[[*_COLUMNS, *more]]
        return table.set_axis(mixtures.genes.rename("gene")).sort_values("p", kind="stable")

    contrasts = [finished(table) for table in tables]
    if len(tables) == 1:
        return GeneTables(contrasts[0], contrasts, cancer.hidden_factors)
    overall = _overall(tables, comparison, cancer.overall, bulk.overall)
    return GeneTables(finished(overall, "group", "against"), contrasts, cancer.hidden_factors)


def adjusted(p: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's FDR, among those that were tested."""
    found = p.copy()
    found[p.notna()] = false_discovery_control(p.dropna().to_numpy())
    return found


def _expressed(mixtures: Mixtures, comparison: Comparison, is_counts: bool) -> tuple[Ints, float]:
    """The genes to test, and the floor as a share."""
    totals, floor = mixtures.tumors.sum(axis=1), _FLOOR_SHARE / len(mixtures.genes)
    if is_counts:
        floor = float(np.clip(floor, *np.divide(_FLOOR_COUNTS, np.quantile(totals, 0.1))))
    seen = (mixtures.tumors > 2 * floor * totals[:, None]).sum(axis=0)
    genes = np.flatnonzero(seen >= max(3, comparison.smallest_group / 5))
    if len(genes) < _FEWEST_GENES:
        raise InputError(f"Only {len(genes)} genes are expressed; the test needs at least {_FEWEST_GENES}.")
    return genes, floor


def _overall(
    tables: list[pd.DataFrame], comparison: Comparison, p: pd.Series, bulk_p: pd.Series
) -> pd.DataFrame:
    """The p values of the label as a whole, with the rest of each gene's row from its strongest contrast."""
    names = np.array([contrast.groups for contrast in comparison.contrasts], object)
    stacked = pd.concat(
        table.assign(group=group, against=against)
        for table, (group, against) in zip(tables, names, strict=True)
    )

    def first_by(*columns: str) -> pd.DataFrame:
        ordered = stacked.sort_values(list(columns), kind="stable")
        return ordered[~ordered.index.duplicated()].sort_index()

    table = first_by("p", "bulk_p").assign(bulk_p=bulk_p, explained=first_by("bulk_p")["explained"])
    # A contrast in which the gene is undetermined must not count, so the others do, by Bonferroni's rule.
    determined = sum(each["determined"].astype(int) for each in tables)
    table["p"] = (table["p"] * determined).clip(upper=1).mask(determined == len(tables), p)
    table.loc[table["from_cancer"].isna(), ["group", "against"]] = np.nan
    return table


def _called(table: pd.DataFrame, fdr: float, *, is_overall: bool) -> pd.DataFrame:
    table = table.assign(fdr=adjusted(table["p"]), bulk_fdr=adjusted(table["bulk_p"]))
    found = table["fdr"] <= fdr
    calls = {
        "not expressed": table["from_cancer"].isna(),
        "undetermined": ~table["determined"],
        "differs": found & is_overall,
        "up": found & (table["t"] > 0),
        "down": found,
    }
    return table.assign(
        call=np.select(list(calls.values()), list(calls), "not significant"),
        composition_effect=(table["bulk_fdr"] <= fdr) & ~found & table["explained"],
    )
