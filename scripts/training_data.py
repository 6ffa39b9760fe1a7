"""The public data that the shipped atlas is fitted to, by gene symbol."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from isopure_pm.data.genes.catalogue import symbols

CANCER_TYPES = ("brca", "coad", "gbm", "kirc", "lihc", "luad", "lusc", "paad", "prad")
LARGER_SETS = {"coad": "coadread", "prad": "prad-all"}


@dataclass(frozen=True)
class TrainingCohort:
    """Genes × samples, and each tumour's purity from DNA where there is one."""

    tumors: pd.DataFrame
    normals: pd.DataFrame
    from_dna: pd.Series


@dataclass(frozen=True)
class References:
    cell_types: pd.DataFrame
    tissues: pd.DataFrame
    lengths: pd.Series
    lung_counts: pd.DataFrame
    lung_fpkm: pd.DataFrame
    """Normal lung in both units. Beside its single cells, it shows how platforms differ."""
    arms: pd.Series
    copy_number: pd.DataFrame
    """By TCGA sample: each chromosome arm's loss or gain."""


def by_symbol(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep="\t", index_col=0).astype(float)
    return table.groupby(symbols(table.index).to_numpy()).sum()


def read_cohorts(data: Path) -> dict[str, TrainingCohort]:
    def read(folder: Path) -> TrainingCohort:
        tumors = by_symbol(folder / "tumors.tsv.gz")
        samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
        panel = folder / "normals.tsv.gz"
        normals = by_symbol(panel).loc[tumors.index] if panel.exists() else tumors.iloc[:, :0]
        return TrainingCohort(tumors, normals, samples["purity_absolute"].reindex(tumors.columns))

    return {name: read(data / "cohorts" / f"tcga-{LARGER_SETS.get(name, name)}") for name in CANCER_TYPES}


def read_references(data: Path) -> References:
    folder = data / "references"
    genes = pd.read_csv(folder / "genes.tsv.gz", sep="\t").drop_duplicates("symbol")
    return References(
        by_symbol(folder / "lung_cell_types.tsv.gz"),
        by_symbol(folder / "gtex_tissues.tsv.gz"),
        genes.set_index("symbol")["length"],
        *(by_symbol(data / "cohorts" / f"tcga-{name}" / "normals.tsv.gz") for name in ("lusc", "luad")),
        pd.read_csv(folder / "gene_arms.tsv.gz", sep="\t")
        .drop_duplicates("symbol")
        .set_index("symbol")["arm"],
        pd.read_csv(folder / "tcga_dna.tsv.gz", sep="\t", index_col=0),
    )
