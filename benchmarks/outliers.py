"""Whether real amplifications reach a patient's first sheet, and what else is listed. See docs/patient.md.

    python benchmarks/outliers.py

It reads ../shared/data. No tumour is in the reference that it is set against, and the pooled ranges are made
again without lung cancers.
"""

import logging
from unittest.mock import patch

import pandas as pd
from left_out import DATA, by_symbol

# isort: split
from fit_ranges import COHORTS, pooled, purified

import isopure_pm as iso
from isopure_pm.purify import ranges

LUNG = ("luad", "lusc")
AMPLIFIED = ("ERBB2", "EGFR", "MET", "CDK4")
REFERENCE_SIZES, NEW_TUMORS = (150, 20), 60


def microenvironment_genes(tumors: pd.DataFrame, from_dna: pd.Series) -> set[str]:
    """Genes that xenografts lack, and that fall with purity from DNA."""
    xenografts = by_symbol(DATA / "pure" / "xenografts" / "tumors.tsv.gz")
    bulk, pure = (1e6 * table / table.sum() for table in (tumors[from_dna.index], xenografts))
    bulk = bulk[(bulk.quantile(0.75, axis=1) > 10) & (pure.quantile(0.9, axis=1).reindex(bulk.index) < 1)]
    return set(bulk.index[bulk.rank(axis=1).corrwith(from_dna.rank(), axis=1) < -0.2])


def score(name: str) -> None:
    folder = DATA / "cohorts" / f"tcga-{name}"
    tumors, normals = (by_symbol(folder / f"{table}.tsv.gz") for table in ("tumors", "normals"))
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
    of_others = microenvironment_genes(tumors, samples["purity_absolute"].reindex(tumors.columns).dropna())
    highest = (tumors / tumors.sum()).loc[list(AMPLIFIED)].idxmax(axis=1)
    rest = tumors.drop(columns=highest).sample(frac=1, axis=1, random_state=0)
    new = tumors[[*highest.unique(), *rest.columns[-NEW_TUMORS:]]]

    results = {
        f"a cohort of {size}": [
            iso.fit(rest.iloc[:, :size], normals, intervals=False).apply(new, intervals=False)
        ]
        for size in REFERENCE_SIZES
    }
    for title, panel in {"alone, with normals": normals, "alone, without": None}.items():
        results[title] = [
            iso.fit(tumors[[tumor]], panel, no_normals=panel is None, intervals=False)
            for tumor in highest.unique()
        ]
    for title, fits in results.items():
        fit_of = {tumor: fit for fit in fits for tumor in fit.data.samples}
        table = pd.concat(fit.outliers for fit in fits)
        sizes = table["sample"].value_counts().reindex(list(fit_of), fill_value=0)
        shown = sum(
            f'class="over" data-gene="{gene}"' in fit_of[tumor].report(tumor).partition('class="second"')[0]
            for gene, tumor in highest.items()
        )
        print(
            f"{name}, {title}: {shown} of {len(highest)} on the first sheet; a median of "
            f"{sizes.median():.0f} genes in {len(sizes)} tumours; of {len(of_others)} other cells' genes, "
            f"{sorted(of_others & set(table['symbol']))}",
            flush=True,
        )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    without_lung = pooled([purified(DATA, cohort) for cohort in COHORTS if cohort not in LUNG])
    with patch.object(ranges, "shipped_ranges", lambda: without_lung):
        for cohort in LUNG:
            score(cohort)
