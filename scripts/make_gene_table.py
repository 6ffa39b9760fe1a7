"""Write the table of human gene IDs that the package ships.

    python scripts/make_gene_table.py ../shared/data

Ensembl IDs, symbols and Entrez IDs are those of the Python package oncoref 1.20.0 (Apache 2.0).
Former symbols are GENCODE 36's, as the GDC names TCGA's genes, and those of former_symbols.txt.
"""

import sys
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
TARGET = HERE.parent / "isopure_pm" / "data" / "genes" / "human.tsv.gz"


def former_symbols(data: Path, genes: pd.DataFrame) -> pd.Series:
    """The former symbols of each current one, without any that could mean two genes."""
    lines = (HERE / "former_symbols.txt").read_text().splitlines()
    pairs = [pair.split(":") for line in lines if not line.startswith("#") for pair in line.split()]
    gencode = pd.read_csv(data / "cohorts" / "tcga-lusc" / "genes.tsv.gz", sep="\t", dtype=str)
    gencode = gencode.merge(genes, left_on="gene", right_on="ensembl", suffixes=("_then", ""))
    pairs += gencode[["symbol_then", "symbol"]].dropna().to_numpy().tolist()
    table = pd.DataFrame(pairs, columns=["former", "symbol"]).drop_duplicates()
    current = genes["symbol"].dropna()
    table = table[table["symbol"].isin(current) & ~table["former"].str.upper().isin(current.str.upper())]
    table = table[~table["former"].str.upper().duplicated(keep=False)]
    return table.groupby("symbol")["former"].agg(" ".join)


def main(data: Path) -> None:
    genes = pd.read_csv(data / "references" / "genes.tsv.gz", sep="\t", dtype=str)
    genes = genes[["ensembl", "symbol", "entrez"]].dropna(subset="symbol")
    genes["former"] = genes["symbol"].map(former_symbols(data, genes))
    genes.to_csv(TARGET, sep="\t", index=False, compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
