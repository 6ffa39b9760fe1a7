"""Write the table of array probes that the package ships.

    python scripts/make_probe_table.py ../shared/data

The probes' genes are those of Bioconductor's chip annotations and of GEO, as the R packages idmap1 and
idmap2 have them (Artistic-2.0). Symbols are brought up to date, so run make_gene_table.py first.
"""

import sys
from pathlib import Path

import pandas as pd

from isopure_pm.data.genes.catalogue import PROBES_FILE, symbols
from isopure_pm.data.genes.keys import probe_key


def main(data: Path) -> None:
    platforms = {}
    for path in sorted((data / "references" / "probes").glob("GPL*.tsv.gz")):
        table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).sort_values("probe")
        table = table[~table["probe"].str.startswith("AFFX")]  # the maker's controls
        genes = pd.Series(symbols(table["gene"]), table.index).fillna(table["gene"])
        platforms[path.name.split(".")[0]] = table["probe"].map(probe_key).groupby(genes).agg(" ".join)
    # With a row a gene, the probes that platforms share lie side by side, and compress to nothing.
    pd.DataFrame(platforms).rename_axis("gene").sort_index().to_csv(PROBES_FILE, sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
